// What the person signed and said, as they could have noted it themselves. The laws compare this with the world.
import type { Review } from "asplanned";
import { FORMULAS, type History, type Plan, type Slot, slotsOf, sourceOf } from "./history.js";
import { TIGHT_BUDGET } from "./host.js";
import { type Attempt, isWrite, nameOf, type World } from "./world.js";

/** A law yields the name of each check that fails, and what it saw. */
export type Breaches = Iterable<[check: string, detail: string]>;

export class Ledger {
  plan!: Plan;
  slots!: Slot[];
  /** The last signed review, and how many attempts came before it. */
  signed?: { review: Review; at: number };
  budget: number;
  /** Calls that an amendment admitted, and how many attempts came before it. */
  readonly admitted: {
    tool: string;
    step?: string;
    args;
    later?: string[];
    at: number;
    isExtra: boolean;
    hasCleanUp: boolean;
  }[] = [];
  /** Names of calls that a person dropped. */
  readonly dropped = new Set<string>();
  /** Refs of slots whose own call was replaced. */
  readonly replaced = new Set<string>();
  /** Refs of slots that a person dropped or refused, and of those whose false `expect` was accepted. */
  readonly waived = new Set<string>();
  readonly accepted = new Set<string>();
  /** The last answer about each call in doubt, and each signed retry, by idempotency key. */
  readonly resolved = new Map<string, string>();
  readonly retried: string[] = [];
  /** Clean-up that became due, under whichever revision, by ref. */
  readonly owed = new Map<string, Slot>();
  readonly scopes: (NonNullable<History["scopes"]>[0] & { id: string; revokedAt?: number })[] = [];
  hasSkipped = false;
  hasEdited = false;
  wentPastErrors = false;
  hasGivenUpCleanUp = false;
  isExpired = false;
  /** A person cancelled or rejected it. */
  isStopped = false;
  isFinishedByAgent = false;

  constructor(
    history: History,
    readonly world: World,
  ) {
    this.budget = Math.min(history.plan.budget ?? Infinity, history.tight ? TIGHT_BUDGET : Infinity);
    this.adopt(history.plan);
  }

  /** An extra call has no slot, whichever step it was filed under. */
  slotOf({ ref, step }: Attempt) {
    return this.slots.find((slot) => slot.ref === ref && slot.step.id === step);
  }

  slotsAt({ step, element = 0 }: { step?: string; element?: number }) {
    return this.slots.filter(
      (slot) => [slot.step.id, slot.group?.id].includes(step) && slot.element === element,
    );
  }

  plannedAmount(slot: Slot) {
    const { amount = 10, from, formula } = slot.step;
    if (!from || from === "open") return amount;
    const given = from === "row" ? (slot.row?.amount ?? 0) : this.world.resultOf(sourceOf(slot, from)).amount;
    return formula ? FORMULAS[formula].apply(given, this.plan.rows.length) : given;
  }

  /** An argument that was not known when the call was admitted may turn out to be anything. */
  admissionsOf(call: { tool: string; args }) {
    return this.admitted.filter(({ tool, args, later = [] }) => {
      const filled = { ...args, ...Object.fromEntries(later.map((name) => [name, call.args[name]])) };
      return nameOf({ tool, args: filled }) === nameOf(call);
    });
  }

  /** Of two equal rows, one may be dropped or replaced while the other is sent. */
  hasTwin(ref: string) {
    return this.slots.filter((slot) => slot.ref === ref).length > 1;
  }

  isMade(ref: string) {
    return [...this.world.made.values()].some((each) => each.ref === ref);
  }

  /** The review of an extra call may say that the clean-up does not get its result. */
  hasResult(ref: string) {
    return [...this.world.made.values()].some(
      (each) => each.ref === ref && this.admissionsOf(each).every(({ hasCleanUp }) => hasCleanUp),
    );
  }

  isRuledOut(slot: Slot) {
    const isFalse = (when?: string) =>
      when === "row" ? slot.row?.stop : when && this.world.has(sourceOf(slot, when), "stop");
    return !!(isFalse(slot.step.when) || isFalse(slot.group?.when));
  }

  /** The last attempt of each write that did not succeed, and that nobody has answered for. */
  unsettled() {
    const { attempts, made } = this.world;
    // A refusal is forgotten once another call takes its place.
    const isFollowed = ({ key, ref, answer }: Attempt, index: number) =>
      attempts
        .slice(index + 1)
        .some((later) => later.key === key || (answer === "refused" && later.ref === ref));
    return attempts.filter(
      (each, index) =>
        isWrite(each) && !made.has(each.key) && !this.resolved.has(each.key) && !isFollowed(each, index),
    );
  }

  noteSend(attempt: Attempt) {
    if (this.resolved.get(attempt.key) === "retry") this.resolved.delete(attempt.key);
    const sent = this.slotOf(attempt);
    if (sent?.part !== "steps") return;
    const isElementBegun =
      !sent.step.optional &&
      this.admissionsOf(attempt).every(({ hasCleanUp }) => hasCleanUp) &&
      attempt.answer === "ok";
    for (const slot of this.slots.filter(({ part }) => part === "finally")) {
      const isDue = !slot.group || (isElementBegun && slot.group === sent.group && slot.row === sent.row);
      if (isDue) this.owed.set(slot.ref, slot);
    }
  }

  sign(review: Review) {
    this.signed = { review, at: this.world.attempts.length };
    this.isExpired = false;
  }

  approvePlan(plan: Plan) {
    if (plan === this.plan) return;
    if (plan.budget !== this.plan.budget) this.budget = plan.budget ?? Infinity;
    // The review of an edit shows the whole plan anew, and its totals bound what it brings back.
    this.dropped.clear();
    this.replaced.clear();
    this.hasEdited = true;
    // Until something is written there is nothing to clean up, so an edit may still remove the steps.
    if (!callsIn(this.world.attempts).some(isWrite)) this.owed.clear();
    this.adopt(plan);
  }

  approveAmendment(review: Review, divergences) {
    for (const [index, divergence] of divergences.entries()) {
      const { kind, tool, step, args, later } = divergence;
      const effect = review.calls[index]?.effect ?? "";
      const refs = this.slotsAt(divergence).map(({ ref }) => ref);
      if (kind === "budget") this.budget = Infinity;
      else if (/\bdrops\b|\bleaves out\b/.test(effect)) this.skip([divergence]);
      else if (kind === "expectation" && !effect.includes("an extra call"))
        refs.forEach((ref) => this.accepted.add(ref));
      else if (args) {
        this.admitted.push({
          tool,
          step,
          args,
          later,
          at: this.world.attempts.length,
          isExtra: effect.includes("an extra call"),
          hasCleanUp: !effect.includes("clean-up do not run"),
        });
        this.dropped.delete(nameOf(divergence));
        if (/in place of|as this row's call/.test(effect)) refs.forEach((ref) => this.replaced.add(ref));
      }
    }
  }

  skip(divergences) {
    this.hasSkipped = true;
    this.waive(divergences);
    for (const each of divergences)
      if (each.args && each.kind !== "expectation") this.dropped.add(nameOf(each));
  }

  waive(divergences) {
    for (const { ref } of divergences.flatMap((each) => this.slotsAt(each))) this.waived.add(ref);
  }

  resolve(divergence, action: string, isBad: boolean) {
    const { attempts, made, undos } = this.world;
    const name = nameOf(divergence);
    if (undos.some((each) => each.name === name)) {
      if (action === "done") undos.push({ name, isDone: true });
      return;
    }
    const isOpen = ({ key, answer }: Attempt) =>
      answer !== "refused" && !made.has(key) && !this.resolved.has(key);
    // Of two equal calls, one may have failed while the other is in doubt.
    const answer = divergence.message.includes("may or may not") ? "lost" : "failed";
    const open = attempts.filter((each) => each.name === name && isOpen(each));
    const attempt =
      open.find((each) => each.answer === answer) ??
      open[0] ??
      // A call whose retry was signed and never sent is asked about again.
      attempts.findLast((each) => each.name === name && !made.has(each.key)) ??
      attempts.findLast((each) => each.name === name);
    if (action === "skip") this.skip([divergence]);
    if (!attempt) return;
    this.resolved.set(attempt.key, action);
    if (action === "retry") this.retried.push(attempt.key);
    if (action === "done") made.set(attempt.key, { ...attempt, answer: isBad ? "false" : "ok" });
  }

  private adopt(plan: Plan) {
    this.plan = plan;
    this.slots = slotsOf(plan);
  }
}

/** One attempt for each call that may have taken effect. A refused call uses nothing up. */
export const callsIn = (attempts: Attempt[]) => [
  ...new Map(attempts.filter(({ answer }) => answer !== "refused").map((each) => [each.key, each])).values(),
];
export const sumOf = (calls: Attempt[]) => calls.reduce((sum, { amount }) => sum + Math.max(amount, 0), 0);
