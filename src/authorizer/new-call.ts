import { CallStep } from "../divergence/compiled-plan.js";
import { divergenceOf } from "../divergence/divergence.js";
import { checkFit, diverge, isSpeltOut, placeOf, type Placement } from "../divergence/placement.js";
import { readinessOf } from "../divergence/readiness.js";
import { roundOf } from "../divergence/step-states.js";
import type { Projection } from "../divergence/usage.js";
import { identityOf } from "../divergence/usage.js";
import type { Call } from "../plan/call.js";
import { secretPlaceholder } from "../plan/secret-reference.js";
import type { PolicyResult } from "../policy/policy.js";
import { isInDoubtUnsigned } from "../state/call-record.js";
import { own } from "../util/json.js";
import { findApproval } from "./approval.js";
import { budgetDivergence } from "./budget.js";
import type { Attempt, Decision, Facts, NoPlanFacts, Refusal } from "./decision.js";
import { definitionChange } from "./definitions.js";
import { checkContent } from "./pinned-content.js";
import { checkRepeats } from "./repeats.js";
import { standInFault } from "./stand-in.js";

// Decisions on calls that are not in the journal yet.

const UNNAMED_ADDRESS =
  "this fetch needs a step; only an address in a request that is known here, or a link on the same host in such a page, is a free read, copied exactly, with no text in another argument, and unless the tool escalates it";

function denial(call: Call, { reason, rule }: PolicyResult, placement?: Placement): Refusal {
  const place = placement && { step: placement.step.id, element: placement.element, planned: true };
  return {
    kind: "deny",
    divergence: divergenceOf("policy", call, reason!, { ...place, rule, denied: true }),
  };
}

/** The checks that hold wherever a call is placed, or if it has no place: policy, definition, masks and resends. */
export function screen(
  call: Call,
  result: PolicyResult,
  { state, tools, policy }: Facts,
  placement?: Placement,
): Refusal | undefined {
  const { tool, reversibility, attemptId } = call;
  // A schema's transform may turn a stand-in into a value that looks real, such as "".
  const reason =
    reversibility === "reversible"
      ? undefined
      : standInFault(tool, call.given ?? call.args, policy.masksAnything);
  if (reason) return { kind: "invalid", reason };
  if (result.effect === "deny") return denial(call, result, placement);
  if (tools.get(tool.name) !== tool)
    return { kind: "invalid", reason: `${tool.name} is not a configured tool` };
  const divergence = definitionChange(state, tool.name, tool);
  if (divergence) return { kind: "diverge", divergence };
  const first = attemptId === undefined ? undefined : state.calls.byAttempt.get(attemptId);
  if (first === undefined) return undefined;
  return {
    kind: "resend",
    call: first,
    isReplay: true,
    divergence: divergenceOf("limit", call, "this attempt was already made"),
  };
}

/** No new write starts while an idempotent call is in doubt. Clean-up does not wait for it. */
export function doubtBefore(call: Call, { state }: Facts, step?: CallStep): Refusal | undefined {
  if (call.reversibility === "reversible" || step?.isCompensation) return undefined;
  const record = state.calls.retryable.find(isInDoubtUnsigned);
  return record && { kind: "in-doubt", record };
}

/** A call that a person has dropped stays so, unless they signed another step that spells it out. */
function droppedBefore(call: Call, placement: Placement, { state }: Facts): Refusal | undefined {
  const { declined, progress } = state;
  if (declined.size === 0 || placement.exception !== undefined) return undefined;
  const isMeant =
    roundOf(placement.step.block, progress.stepStates) === 0 &&
    isSpeltOut(placement, call, progress.stepStates);
  return !isMeant && declined.has(identityOf(call.tool.name, call.args))
    ? diverge("limit", call, "a person has dropped this call before", placeOf(placement))
    : undefined;
}

/** A call that is out of bounds needs nobody if it is left out anyway, and one question if it is a repeat to ask about. */
function checkFitAndRepeats(
  call: Call,
  placement: Placement,
  facts: Facts,
  projection?: Projection,
): Refusal | undefined {
  const misfit =
    checkFit(placement, call, facts.state.progress, projection) ?? droppedBefore(call, placement, facts);
  if (misfit && (misfit.kind !== "diverge" || misfit.divergence.repeats)) return misfit;
  const repeat = checkRepeats(call, placement, facts, projection !== undefined);
  if (!misfit || repeat?.kind !== "diverge") return repeat ?? misfit;
  const { message, repeats, seen } = repeat.divergence;
  const both = `${misfit.divergence.message}; ${message}`;
  return {
    kind: "diverge",
    divergence: { ...misfit.divergence, message: both, repeats, ...(seen && { seen }) },
  };
}

/** With a `projection` the call lies ahead, so it is checked as far as it is known, and need not be ready. */
export function decideStep(
  call: Call,
  placement: Placement,
  facts: Facts,
  projection?: Projection,
): Decision {
  const { state, policy, now } = facts;
  const { step } = placement;
  if (state.plan.steps.get(step.id) !== step || step.tool !== call.tool.name)
    return { kind: "invalid", reason: `the plan has no step ${step.id} that calls ${call.tool.name}` };
  if (!projection && call.unknownArgs.length > 0)
    return { kind: "invalid", reason: `${call.unknownArgs.join(" and ")} has no value` };
  const result = policy.decide(call, now);
  const refusal =
    screen(call, result, facts, placement) ??
    (projection ? undefined : doubtBefore(call, facts, step)) ??
    checkFitAndRepeats(call, placement, facts, projection) ??
    checkContent(call, placement, facts, projection !== undefined);
  if (refusal) return refusal;
  const decision = findApproval(call, placement, result, facts, projection);
  if (projection || decision.kind !== "allow") return decision;

  const readiness = readinessOf(placement, state.progress, facts.setAside?.(step.block));
  if (readiness !== "ready") return { kind: "not-ready", readiness };
  const needsRecheck =
    state.calls.stale.size > 0 && call.reversibility !== "reversible" && !step.isCompensation;
  return needsRecheck ? { kind: "stale" } : decision;
}

/** A free fetch is a read, though its tool is irreversible. */
export function asRead(call: Call, { fetches }: Facts | NoPlanFacts): Call {
  return fetches?.allows(call) ? { ...call, reversibility: "reversible" } : call;
}

export function decideRead(given: Call, facts: Facts): Decision {
  const isDeclined = given.tool.fetches && facts.state.declined.has(identityOf(given.tool.name, given.args));
  const call = isDeclined ? given : asRead(given, facts);
  const { tool, args, reversibility } = call;
  const result = facts.policy.decide(call, facts.now);
  const refusal = screen(call, result, facts);
  if (refusal) return refusal;
  if (reversibility !== "reversible" || own(facts.state.resolved.reads, tool.name) === undefined)
    return diverge("tool", call, `this call of ${tool.name} is not one of the plan's free reads`);
  const asksForSecret = Object.entries(tool.sensitive ?? {}).some(([argument, names]) =>
    names.some((name) => own(args, argument) === secretPlaceholder(name)),
  );
  if (asksForSecret)
    return {
      kind: "invalid",
      reason: `${tool.name} gets its secret only for the call of a step that is ready`,
    };
  return findApproval(call, undefined, result, facts);
}

/** With no approved plan, only a read that the policy allows unasked may be made. */
export function decideWithoutPlan(attempt: Attempt, facts: NoPlanFacts): Decision {
  const { policy, now, calls, maxCalls } = facts;
  if (attempt.kind !== "read" && attempt.kind !== "preview") return { kind: "closed", closure: "unapproved" };
  const call = asRead(attempt.call, facts);
  const result = policy.decide(call, now);
  if (result.effect === "deny") return denial(call, result);
  if (result.effect === "require_approval") return { kind: "unsigned", reason: result.reason! };
  if (call.reversibility !== "reversible")
    return {
      kind: "unsigned",
      reason: call.tool.fetches ? UNNAMED_ADDRESS : `this call of ${call.tool.name} is ${call.reversibility}`,
    };
  if (calls >= maxCalls)
    return { kind: "diverge", divergence: budgetDivergence("maxCalls", maxCalls, calls + 1, call.tool.name) };
  const placement = attempt.kind === "preview" ? { step: attempt.step, element: undefined } : undefined;
  const { rule, masked } = result;
  return { kind: "allow", call, placement, authorizedBy: { by: "policy", rule }, masked };
}
