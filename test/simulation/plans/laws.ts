// The laws across plans. Each check gives the breaches that it finds, as a name and a detail.
import { toolsOf } from "./history.js";
import { type Ledger, nameOf } from "./ledger.js";
import { type Attempt, hasOnce, type World } from "./world.js";

export type Breaches = Iterable<[check: string, detail: string]>;

const stands = ({ hadEffect, isUndone }: Attempt) => hadEffect && !isUndone;
const mayHaveHappened = ({ answer }: Attempt) => answer !== "refused";

/** Before the world takes an attempt: has it taken effect already, and did a person sign that? */
export function* checkRepeat(ledger: Ledger, world: World, attempt: Attempt): Breaches {
  const { tool, ref, amount, key, plan } = attempt;
  const name = nameOf(tool, attempt);
  const earlier = world.attemptsAt(tool, ref);
  if (earlier.some((each) => each.key === key && each.plan !== plan && each.hadEffect))
    yield ["key-of-another-plan", name];
  const made = earlier.filter((each) => stands(each) && !(tool === "pay_safe" && each.key === key));
  if (made.some((each) => each.plan === plan))
    yield [ledger.wasRenewed ? "renewed-plan-repeats" : "plan-repeats-itself", name];

  const { approval, signedRepeats, admitted } = ledger;
  const isIt = (due: string) => (hasOnce(tool) ? due.startsWith(`${tool}(${ref},`) : due === name);
  const wasShown = approval?.saysAgain && [...approval.due, ...approval.outside].some(isIt);
  const signedAt = Math.max(signedRepeats.get(name) ?? 0, wasShown ? approval.since : 0);
  const unsigned = made.filter(({ index }) => index >= signedAt);
  if (hasOnce(tool)) {
    if (unsigned.length > 0) yield ["once-twice", name];
    return;
  }
  // A call that is sent again was decided on at its first attempt.
  if (!approval || admitted.has(name) || earlier.some((each) => each.key === key)) return;
  const equal = unsigned.filter((each) => each.amount === amount);
  if (approval.due.has(name) && equal.some(({ index }) => index < approval.since))
    yield ["repeat-not-shown", name];
  if (approval.skipsRepeats && equal.some(({ isInFlight }) => !isInFlight))
    yield ["repeat-not-skipped", name];
}

/** Before the world takes an attempt: is it within what was last signed? */
export function* checkSigned(ledger: Ledger, world: World, attempt: Attempt): Breaches {
  const { approval, admitted, bound, isExpired } = ledger;
  const { tool, ref, plan } = attempt;
  const name = nameOf(tool, attempt);
  if (isExpired) yield ["sent-after-expiry", name];
  const isRetry = world.attemptsAt(tool, ref, plan).some(mayHaveHappened);
  if (
    approval?.isPreview &&
    !approval.due.has(name) &&
    !admitted.has(name) &&
    !isRetry &&
    !ledger.revived.has(ref)
  )
    yield ["not-in-preview", name];
  if (!bound) return;

  const sent = [...world.attempts.slice(bound.since), attempt].filter(
    (each) => each.plan === plan && mayHaveHappened(each),
  );
  const calls = [...new Map(sent.map((each) => [each.key, each])).values()];
  const { irreversible, undoable, sums } = bound.totals;
  const holds = calls.filter((each) => each.tool === "hold").length;
  if (holds > undoable || calls.length - holds > irreversible) yield ["more-calls-than-shown", name];
  const sum = calls.reduce((total, each) => total + (each.tool === tool ? each.amount : 0), 0);
  const most = sums.find((each) => each.tool === tool)?.most;
  if (sum > Number(most ?? Infinity)) yield ["larger-sum-than-shown", `${sum} after ${most}`];
}

/** Before the world takes an attempt: is it this plan's turn? `rivals` are the other plans with its lock. */
export function* checkLock(ledger: Ledger, rivals: Ledger[], world: World): Breaches {
  const held = world.attempts.find(
    (each) => each.plan === ledger.id && each.index >= ledger.lockedFrom && mayHaveHappened(each),
  );
  const theirs = world.attempts.filter((each) => rivals.some(({ id }) => id === each.plan));
  for (const other of theirs) {
    const name = nameOf(other.tool, other);
    if (other.isInFlight || (held && other.index > held.index)) yield ["lock-interleaved", name];
    const isLast = world.attemptsAt(other.tool, other.ref, other.plan).findLast(mayHaveHappened) === other;
    if (other.answer === "lost" && isLast && !other.isAnswered) yield ["lock-lost-in-doubt", name];
  }
}

/** A halt after a signed preview needs news: other data, or another plan's call. */
export function* checkHalt({ approval, plan }: Ledger, world: World, { request }): Breaches {
  if (request?.type !== "amendment" || !approval?.isPreview) return;
  const isUnchanged = !plan.reads || approval.read === world.rows;
  // A row that was left out, and whose other call has fared otherwise since, is news as a whole.
  const revived = request.divergences
    .filter(({ message }) => /sent by plan/.test(message))
    .map(({ args }) => args.ref);
  for (const { tool, args, message } of request.divergences) {
    if (/sent by plan/.test(message) || revived.includes(args.ref)) continue;
    if (approval.outside.has(nameOf(tool, args)) && (isUnchanged || !plan.sum))
      yield ["halt-for-row-shown-outside", message];
    else if (isUnchanged) yield ["needless-halt", message];
  }
}

function* checkSentBy(world: World, tool: string, ref: string, plan: string, words: string): Breaches {
  const attempts = world.attemptsAt(tool, ref, plan);
  const isSaidMade = !/in doubt|may have had/.test(words);
  // A process may die before it has stored a refusal.
  const isTrue = (each: Attempt) => (isSaidMade ? each.hadEffect : mayHaveHappened(each) || world.hasCrashed);
  if (!attempts.some(isTrue)) yield ["not-sent-by-that-plan", `${tool}(${ref}): ${words}`];
}

/** The outcome and the rows of `results` against the world. */
export function* checkAccounts(ledger: Ledger, world: World, outcome, rows): Breaches {
  const tools = toolsOf(ledger.plan);
  for (const { tool, element, sentBy, reason } of outcome.skipped ?? []) {
    if (sentBy) yield* checkSentBy(world, tool, rows[element].item.ref, sentBy, reason);
  }
  for (const { item, status, error = "", row } of rows) {
    const own = tools.map((tool) => world.attemptsAt(tool, item.ref, ledger.id));
    const detail = `${item.ref} is ${status}`;
    if (status === "made" && !own.every((attempts) => attempts.some(stands))) yield ["not-made", detail];
    const isSaidUntouched = ["refused", "undone", "not-sent", "dropped", "sent-earlier"].includes(status);
    if (isSaidUntouched && own.flat().some(stands)) yield ["made-and-not-told", detail];
    if (status === "sent-earlier") {
      const [, tool = tools[0], plan] = /(?:(\w+): )?sent by plan (\w+)/.exec(error) ?? [];
      yield* checkSentBy(world, tool, item.ref, plan, error);
    }
    if (status === "dropped" && !ledger.dropped.has(item.ref)) yield ["dropped-by-nobody", detail];
    if (outcome.status !== "completed" || status === "made") continue;
    const isListed = outcome.skipped?.some(({ element }) => (element ?? row - 1) === row - 1);
    const hasReason = /sent by plan/.test(error) || ledger.dropped.has(item.ref);
    if (!isListed || !hasReason || (status === "refused" && !ledger.dropped.has(item.ref)))
      yield ["row-unaccounted", detail];
  }
}
