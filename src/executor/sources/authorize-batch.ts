import { authorize, type Permit } from "../../authorizer/authorize.js";
import type { Refusal } from "../../authorizer/decision.js";
import { replacementOf } from "../../divergence/admission.js";
import type { Slot } from "../../divergence/compiled-plan.js";
import type { Divergence } from "../../divergence/divergence.js";
import { isSlotsOwn } from "../../divergence/planned-call.js";
import { identityOf } from "../../divergence/usage.js";
import type { CallRecord } from "../../state/call-record.js";
import type { PlanState } from "../../state/plan-state.js";
import type { Transaction } from "../../store/commit.js";
import { jsonEqual } from "../../util/json.js";
import { deniedResult, haltedResult, resendResult, type CallResult } from "../call-result.js";
import { denialOf, endRun } from "../end-run.js";
import { applyForeseen } from "../foreseen.js";
import type { Caller } from "../invoker.js";
import { invalidMessage } from "../refusal-words.js";
import type { Session } from "../session.js";
import { decideProposed } from "./proposed-attempt.js";

export interface CallOptions extends Caller {
  /** For parallel calls of one turn: a call that is early waits for those in flight, instead of being invalid. */
  waitForSiblings?: boolean;
  /** Names this attempt, such as by a tool call's id, so that code that runs again makes a write once. */
  key?: string;
  /** Why the agent needs this call, shown to the person if it halts. */
  reason?: string;
  /** The call is one that `nextCalls` gave. The schema has parsed an admitted one, or a retry, already. */
  isDue?: boolean;
  /** Picks the tools whose read steps may be run for this call, if it waits for them. Default: all. */
  mayRead?: ((tool: string) => boolean) | undefined;
}

export interface Proposal {
  tool: string;
  args: unknown;
  options: CallOptions;
  /** It may raise a request, and is never sent. */
  asksOnly?: boolean;
  resolve(this: void, result: CallResult): void;
  reject(this: void, error: unknown): void;
}

/** What becomes of each of an agent's calls. */
export interface BatchTarget {
  /** Whether any of this agent's calls is in flight, those of this batch included. */
  hasCallsInFlight(): boolean;
  start(proposal: Proposal, permit: Permit): void;
  answer(proposal: Proposal, result: CallResult): void;
  /** It is decided again once a call in flight has finished. */
  wait(proposal: Proposal): void;
  /** It is decided again once these reads, and any rechecks, have run. Absent if they have just failed to run. */
  prepare: ((proposal: Proposal, reads: readonly Slot[]) => void) | undefined;
}

const LONGEST_NOTE = 1000;
const NOT_SENT: CallResult = { status: "invalid", message: "It was only asked about." };

/** To refuse a call must not drop the other one that a person has signed for its place. */
function besideReplacement(found: Divergence, { plan, progress }: PlanState): Divergence {
  const { step: id = "", element, args } = found;
  const step = plan.steps.get(id);
  const signed = step && element !== undefined && replacementOf({ step, element }, progress);
  if (!signed || !args || jsonEqual(signed.args, args)) return found;
  return {
    ...found,
    planned: false,
    message: `${found.message}; a person has signed another call in its place`,
  };
}

/** Decides on the calls of one turn. Those before the first that diverges start, and the rest make one request. */
export function authorizeBatch(
  batch: readonly Proposal[],
  transaction: Transaction,
  session: Session,
  target: BatchTarget,
): void {
  const { state, holder, deps } = session;
  const facts = session.facts(transaction.now);
  const divergences = new Map<string, Divergence>();
  const exhausted: CallRecord[] = [];
  const claimedSlots = new Set<string>();
  /** Answered with the halt. */
  const held: Proposal[] = [];
  /** Waiting for a call in flight, each with the answer that it gets if none is. */
  const waiting: [Proposal, CallResult][] = [];
  let isPreparing = false;
  const isHalting = (): boolean => divergences.size + exhausted.length > 0;

  function addDivergence(proposal: Proposal, found: Divergence): void {
    const { tool, args, kind, step, element } = found;
    const identity = args ? identityOf(tool, args) : `${kind} ${kind === "budget" ? "" : tool}`;
    const declined = state.declined.get(identity);
    if (declined !== undefined)
      return target.answer(proposal, {
        status: "denied",
        message: `A person declined this call: ${declined}`,
      });
    held.push(proposal);
    if (divergences.has(identity)) return;
    const { reason } = proposal.options;
    const divergence = {
      ...besideReplacement(found, state),
      note: reason && deps.secrets.hideIn(reason).slice(0, LONGEST_NOTE),
    };
    // Only one call can take an element's place. A second for it is an extra.
    const isTaken = element !== undefined && claimedSlots.has(`${step} ${element}`);
    claimedSlots.add(`${step} ${element}`);
    divergences.set(
      identity,
      isTaken ? { ...divergence, element: undefined, planned: false, replaces: undefined } : divergence,
    );
  }

  /** A slot that can take another call stays open for it. */
  function leaveOut(refusal: Refusal & { kind: "repeat" }): void {
    if (!refusal.placement) return;
    const {
      placement: { step, element },
      call,
      earlier,
    } = refusal;
    if (element === undefined || (!step.block.forEach && step.bounds.calls > 1)) return;
    const { progress } = state;
    if (progress.stateOf(step, element) === "ready" && isSlotsOwn({ step, element }, call, progress))
      transaction.append(state, { type: "leftOut", calls: [{ step: step.id, element, ...earlier }] });
  }

  for (const proposal of batch) {
    if (isPreparing) {
      target.prepare!(proposal, []);
      continue;
    }
    let decision = decideProposed(proposal, facts, authorize, proposal.options.key);
    if (decision.kind === "diverge" && applyForeseen(transaction, state, [decision.divergence]).size > 0)
      decision = decideProposed(proposal, facts, authorize, proposal.options.key);
    if (decision.kind === "repeat") leaveOut(decision);
    // An agent that gives a reason knows that it repeats a call, and asks for that.
    if (decision.kind === "resend" && !decision.isReplay && proposal.options.reason !== undefined)
      decision = { kind: "diverge", divergence: decision.divergence };
    const { mayRead = () => true } = proposal.options;
    const reads = (("reads" in decision && decision.reads) || []).filter(({ step }) => mayRead(step.tool));

    if ((reads.length > 0 || decision.kind === "stale") && target.prepare && !isHalting()) {
      isPreparing = true;
      target.prepare(proposal, reads);
    } else if (decision.kind === "permit") {
      if (isHalting()) held.push(proposal);
      else if (!proposal.asksOnly) target.start(proposal, decision);
      else {
        // Had it started, no later call could be taken for its replacement.
        const { placement } = decision.allowed;
        claimedSlots.add(`${placement?.step.id} ${placement?.element}`);
        target.answer(proposal, NOT_SENT);
      }
    } else if (decision.kind === "deny") {
      if (!proposal.asksOnly) transaction.append(state, denialOf(decision.divergence));
      target.answer(proposal, deniedResult(decision.divergence));
    } else if (decision.kind === "diverge") addDivergence(proposal, decision.divergence);
    else if (decision.kind === "unsigned-retry") {
      exhausted.push(decision.record);
      held.push(proposal);
    } else {
      const invalid: CallResult =
        decision.kind === "resend"
          ? resendResult(decision, state)
          : { status: "invalid", message: invalidMessage(decision) };
      const isEarly = ["early", "stale", "in-doubt"].includes(decision.kind);

      const repeatsOwnCall =
        decision.kind === "resend" && state.calls.unsettled.get(decision.call)?.holder === holder;
      if (isEarly && isHalting()) held.push(proposal);
      else if (isEarly ? proposal.options.waitForSiblings : repeatsOwnCall) waiting.push([proposal, invalid]);
      else target.answer(proposal, invalid);
    }
  }

  if (isHalting()) {
    endRun(transaction, session, { divergences: [...divergences.values()], exhausted });
    const halted = haltedResult(state.request!);
    for (const proposal of [...held, ...waiting.map(([each]) => each)]) target.answer(proposal, halted);
    return;
  }
  for (const [proposal, otherwise] of waiting) {
    if (target.hasCallsInFlight()) target.wait(proposal);
    else if (isPreparing) target.prepare!(proposal, []);
    else target.answer(proposal, otherwise);
  }
}
