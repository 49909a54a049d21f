// Law 11: signed clean-up is owed. Also when rollback and undo may run.
import { inputsOf, type Slot, sourceOf } from "./history.js";
import { type Breaches, callsIn, type Ledger } from "./ledger.js";
import { type Attempt, isWrite } from "./world.js";

export const ENDINGS = ["completed", "rejected", "cancelled", "expired", "undone"];
const isSameElement = (one: Slot, other?: Slot) =>
  one.group?.id === other?.group?.id && one.element === other?.element;

export function* checkRollbackStart(ledger: Ledger, attempt: Attempt): Breaches {
  const slot = ledger.slotOf(attempt);
  if (slot?.part !== "onFailure") return;
  const writes = callsIn(ledger.world.attempts).filter(isWrite);
  // An extra call may be filed under any element.
  const isOfElement = (each: Attempt) => !ledger.slotOf(each) || isSameElement(slot, ledger.slotOf(each));
  if (!writes.some((each) => !slot.group || isOfElement(each)))
    yield ["rollback-before-any-write", attempt.name];
}

export function* checkCleanUp(ledger: Ledger, outcome, isInInbox: boolean): Breaches {
  const { status, standing, request } = outcome;
  if (request && !isInInbox) yield ["request-not-in-inbox", `${status}, ${request.type}`];
  const hasFailed = status === "failed" && (standing ? standing === "over" : ledger.isFinishedByAgent);
  if (request || ledger.hasGivenUpCleanUp || !(hasFailed || ENDINGS.includes(status))) return;
  const isMissing = (slot: Slot) =>
    !ledger.world.attempts.some(({ ref }) => ref === slot.ref) &&
    !ledger.waived.has(slot.ref) &&
    // Masked text cannot be sent.
    !slot.step.copies &&
    inputsOf(slot.step).every((id) => ledger.hasResult(sourceOf(slot, id)));
  for (const slot of ledger.owed.values())
    if (isMissing(slot)) yield [`clean-up-lost-when-${status}`, slot.ref];

  // One that lacks its input is still owed if the write that it cleans up may have happened.
  const needsFailedWrite = (slot: Slot) =>
    ledger
      .unsettled()
      .some(
        (each) =>
          each.answer === "failed" &&
          ledger.admissionsOf(each).every(({ isExtra }) => !isExtra) &&
          each.ref === sourceOf(slot, slot.step.reads ?? ""),
      );
  for (const slot of ledger.owed.values()) {
    const isSent = ledger.world.attempts.some(({ ref }) => ref === slot.ref);
    if (needsFailedWrite(slot) && !isSent && !ledger.waived.has(slot.ref))
      yield ["clean-up-not-in-inbox", slot.ref];
  }
  if (!hasFailed || ledger.isStopped || ledger.hasEdited) return;
  const { made } = ledger.world;
  for (const failure of ledger.unsettled()) {
    const failed = ledger.slotOf(failure);
    if (failed?.part !== "steps" || failed.step.optional || failure.answer === "lost") continue;
    // A batch that goes on past a refused row is not rolled back as a whole.
    if (ledger.wentPastErrors && failed.step.each && !failed.group && failure.answer === "refused") continue;
    // Only the first step is sure to run, since one that fails loses the rest.
    const first = ledger.slots.find(
      (slot) => slot.part === "onFailure" && (failed.group ? isSameElement(slot, failed) : !slot.group),
    );
    const hasWritten = [...made.values()].some(
      (each) =>
        isWrite(each) &&
        ledger.slotOf(each)?.part === "steps" &&
        (!failed.group || isSameElement(failed, ledger.slotOf(each))),
    );
    if (first && hasWritten && isMissing(first))
      yield ["rollback-lost", `${first.ref} after ${failure.name}`];
  }
}

/** `before` is how many undos the world had seen when `undo` was called. */
export function* checkUndo({ world }: Ledger, outcome, before: number): Breaches {
  const fresh = world.undos.slice(before);
  if (outcome.request?.type === "undo" && fresh.length > 0) yield ["undone-before-signature", fresh[0].name];
  for (const { name } of fresh) {
    const undone = world.undos.filter((each) => each.name === name && each.isDone).length;
    if (undone > [...world.made.values()].filter((each) => each.name === name).length)
      yield ["undone-too-often", name];
  }
}
