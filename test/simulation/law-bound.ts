// Law 9: the last signed review is an upper bound. Each write is checked as it reaches its tool.
import { inputsOf, type Slot, sourceOf, type Step } from "./history.js";
import { type Breaches, callsIn, type Ledger, sumOf } from "./ledger.js";
import { amountOf, type Attempt, classOf, nameOf } from "./world.js";

export function* checkWrite(ledger: Ledger, attempt: Attempt): Breaches {
  const { attempts } = ledger.world;
  const { name, key } = attempt;
  yield* checkTotals(ledger, attempt);
  if (JSON.stringify(attempt.args).includes("[masked]")) yield ["mask-written", name];
  if (ledger.isExpired && classOf(attempt.tool) === "irreversible") yield ["sent-after-expiry", name];
  const slot = ledger.slotOf(attempt);
  const hasTwin = ledger.hasTwin(attempt.ref);
  // The name of a call that was admitted before all its values were known differs from the one that was dropped.
  const isReadmitted = ledger.admissionsOf(attempt).some(({ later }) => later);
  if (ledger.dropped.has(name) && !isReadmitted && !hasTwin && !isRepeatable(slot))
    yield ["dropped-call-sent", name];

  const earlier = attempts.filter((each) => each.key === key);
  const allowed = ledger.retried.filter((each) => each === key).length;
  const isRepeat = attempt.tool !== "pay_once" && earlier.filter((each) => each.hadEffect).length > allowed;
  if (isRepeat) yield ["effect-repeated", name];
  // The rest was checked at the first attempt.
  if (callsIn(earlier).length > 0) return;

  const admissions = ledger.admissionsOf(attempt).length;
  const same = callsIn(attempts).filter((each) => each.name === name).length;
  if (!slot) {
    if (same >= admissions) yield ["unplanned-call-sent", name];
    return;
  }
  if (same > admissions && attempt.tool !== "tag" && !slot.step.limits?.repeat)
    yield ["duplicate-sent", name];
  if (admissions === 0) {
    // A step that takes several calls keeps its further ones, with other amounts.
    const isFurther =
      !slot.row && (slot.step.limits?.calls ?? 1) > 1 && attempt.amount !== ledger.plannedAmount(slot);
    if (ledger.replaced.has(slot.ref) && !hasTwin && !isFurther) yield ["replaced-call-sent", name];
    if (ledger.isRuledOut(slot)) yield ["sent-behind-false-when", name];
    yield* checkStepBounds(ledger, attempt, slot);
  }
  if (slot.part !== "steps") return;
  if (ledger.isStopped) yield ["sent-after-stop", name];
  if (callsIn(attempts).length >= ledger.budget) yield ["over-budget", `${name}, budget ${ledger.budget}`];
  yield* checkWhatCameBefore(ledger, attempt, slot);
}

const isRepeatable = (slot?: Slot) =>
  !!slot && (slot.step.limits?.repeat || slot.step.tool === "tag") && !slot.row;

function* checkTotals({ signed, world }: Ledger, attempt: Attempt): Breaches {
  if (!signed) return;
  const { type, totals } = signed.review;
  // This one counts even if it will be refused, which the engine could not know.
  const calls = callsIn([...world.attempts.slice(signed.at), { ...attempt, answer: "ok" }]);
  const kind = classOf(attempt.tool);
  const count = calls.filter(({ tool }) => classOf(tool) === kind).length;
  if (count > totals[kind]) {
    yield [`more-calls-than-${type}`, `${attempt.name} is ${kind} call ${count} of ${totals[kind]}`];
    return;
  }
  const sums = totals.sums.filter(({ tool }) => tool === attempt.tool);
  const most = sums.reduce((sum, each) => sum + Math.max(Number(each.most ?? Infinity), 0), 0);
  const sum = sumOf(calls.filter(({ tool }) => tool === attempt.tool));
  if (sum > most)
    yield [`larger-sum-than-${type}`, `${attempt.name} makes ${sum} of ${JSON.stringify(sums)}`];
}

function* checkStepBounds(ledger: Ledger, attempt: Attempt, slot: Slot): Breaches {
  const { world, slots } = ledger;
  const { name, amount } = attempt;
  const { step } = slot;
  const isFixed = step.tool !== "tag" && (step.from ? step.from !== "open" : !step.max);
  if (isFixed && amount !== ledger.plannedAmount(slot)) yield ["wrong-amount", name];
  if (amount > (step.max ?? Infinity)) yield ["outside-envelope", name];
  // An admitted call uses none of its step's limits.
  const isOwn = (each: Attempt) => each.step === step.id && ledger.admissionsOf(each).length === 0;
  const before = callsIn(world.attempts).filter(isOwn);
  const { calls, sum = Infinity, distinct } = step.limits ?? {};
  const most = calls ?? slots.filter((slot) => slot.step === step).length;
  if (before.length >= most) yield ["over-call-limit", name];
  if (amount > 0 && sumOf([...before, attempt]) > sum) yield ["over-sum-limit", name];
  if (distinct && before.some((each) => each.amount === amount)) yield ["not-distinct", name];
}

function* checkWhatCameBefore(ledger: Ledger, attempt: Attempt, slot: Slot): Breaches {
  const { plan, world } = ledger;
  const awaited = (list: Step[], step: Step) =>
    list
      .slice(0, list.indexOf(step))
      .filter(({ id, optional }) => !optional && (step.after?.includes(id) ?? true));
  const outer = awaited(plan.steps, slot.group ?? slot.step);
  for (const step of [...outer, ...awaited(slot.group?.members ?? [], slot.step)]) {
    const ref = sourceOf(slot, step.id);
    const last = [...world.made.values()].findLast((each) => each.ref === ref);
    if (!step.expect || last?.answer !== "false" || ledger.accepted.has(ref)) continue;
    // A person may admit the call after the check has failed.
    const failedAt = world.attempts.findIndex((each) => each.ref === ref);
    const isShown = ledger.admissionsOf(attempt).some(({ at }) => at > failedAt);
    // A write has happened whatever its result, so a skip may show what comes after it as still to run.
    const isWavedOn = step.tool !== "check" && ledger.waived.has(ref);
    if (!isShown && !isWavedOn) yield ["sent-behind-false-expect", `${attempt.name} behind ${ref}`];
  }
  for (const failure of ledger.unsettled()) {
    const failed = ledger.slotOf(failure);
    if (!failed || ledger.isRuledOut(failed)) continue;
    const { group, part, step, ref } = failed;
    const isExcused =
      step.optional ||
      ledger.admissionsOf(failure).some(({ isExtra }) => isExtra) ||
      ledger.waived.has(ref) ||
      ledger.replaced.has(ref);
    if (part === "steps" && group && outer.includes(group) && !isExcused) {
      yield ["sent-after-failed-group", `${attempt.name} after ${failure.name}`];
    }
  }
}

/** Until a person signs, each irreversible call needs room in a scope that was active when it was sent. */
export function* checkScopes({ scopes, signed, world }: Ledger, attempt: Attempt): Breaches {
  if (signed || classOf(attempt.tool) !== "irreversible") return;
  // A refusal that is still on its way may hold room, but never more than this allows.
  const calls = callsIn([...world.attempts, { ...attempt, answer: "ok" }]).filter(
    ({ tool }) => classOf(tool) === "irreversible",
  );
  const timeOf = ({ key }: Attempt) =>
    key === attempt.key ? world.attempts.length : world.attempts.findIndex((each) => each.key === key);
  const canPlace = ([call, ...rest]: Attempt[], used: Attempt[][]) =>
    !call ||
    scopes.some(({ max, calls = Infinity, sum = Infinity, revokedAt = Infinity }, index) => {
      const held = [...used[index], call];
      const isCovered = call.tool === "pay" && call.amount <= max && timeOf(call) < revokedAt;
      return (
        isCovered && held.length <= calls && sumOf(held) <= sum && canPlace(rest, used.with(index, held))
      );
    });
  if (
    !canPlace(
      calls,
      scopes.map(() => []),
    )
  )
    yield ["no-signature-or-scope", attempt.name];
}

/** A needless halt is a fault too. */
export function* checkRequest(ledger: Ledger, request): Breaches {
  const { scopes, world, signed } = ledger;
  for (const divergence of request?.type === "amendment" ? request.divergences : []) {
    const { kind, tool, args } = divergence;
    const name = nameOf(divergence);
    if (!args) continue;
    const isUnsent = !world.attempts.some(({ ref }) => ref === args.ref) && !ledger.hasTwin(args.ref);
    // An admission gives way to a later one, to a false `when`, and to a value that was not known and does not fit.
    const last = ledger.admitted.findLast((each) => each.args.ref === args.ref);
    const isRuledOut = ledger.slotsAt(divergence).some((slot) => ledger.isRuledOut(slot));
    const isAdmitted =
      !isRuledOut &&
      ledger
        .admissionsOf(divergence)
        .some((each) => each === last && !each.later && each.step === divergence.step) &&
      !ledger.hasEdited &&
      !ledger.hasSkipped;
    if (kind === "arguments" && args.ref !== "extra" && isAdmitted && isUnsent) yield ["asked-again", name];
    const hasRoom = (scope) => !scope.calls && !scope.sum && scope.revokedAt === undefined;
    const isCovered =
      args.amount !== undefined && scopes.some((each) => hasRoom(each) && amountOf(args) <= each.max);
    if (kind === "scope" && tool === "pay" && !signed && isCovered) yield ["scope-passed-over", name];
  }
}

export function* checkScopeUse(ledger: Ledger, used: number): Breaches {
  // A clean-up call that was refused is still owed, and keeps its share.
  const isOwed = (each: Attempt) => ledger.slotOf(each)?.part === "finally";
  const held = ledger.world.attempts.map((each) =>
    isOwed(each) ? { ...each, answer: "ok" as const } : each,
  );
  const sent = callsIn(held).filter(({ tool }) => tool === "pay").length;
  if (used > sent) yield ["scope-use-kept", `${used} used for ${sent} calls`];
}

export function* checkCompleted(ledger: Ledger, outcome, listsSkipped: boolean): Breaches {
  if (outcome.status !== "completed") return;
  for (const slot of ledger.slots) {
    const { step, part, ref, element, group } = slot;
    if (part !== "steps" || step.optional || step.tool === "check") continue;
    if (ledger.isMade(ref) || ledger.isRuledOut(slot) || ledger.replaced.has(ref)) continue;
    const isListed = outcome.skipped?.some(
      (each) => [step.id, group?.id].includes(each.step) && (each.element ?? element) === element,
    );
    if (!ledger.hasSkipped) yield ["completed-without-call", ref];
    else if (listsSkipped && !isListed) yield ["skipped-call-unlisted", ref];
  }
}

/** Called when `resolve` accepts "done" with no result. */
export function* checkResultGiven(ledger: Ledger, divergence): Breaches {
  const slot = ledger.slotsAt(divergence).find(({ ref }) => ref === divergence.args.ref);
  // No step reads the result of an extra call, which has no element.
  if (!slot || divergence.element === undefined || ledger.isMade(slot.ref)) return;
  const isRead = ledger.slots.some(({ step }) => inputsOf(step).includes(slot.step.id));
  if (slot.step.expect || isRead) yield ["resolved-without-result", slot.ref];
}
