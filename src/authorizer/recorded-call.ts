import { admits } from "../divergence/admission.js";
import type { Divergence } from "../divergence/divergence.js";
import type { Placement } from "../divergence/placement.js";
import { callOf, NO_ARGS, type Call } from "../plan/call.js";
import { isAbove, type ToolContract } from "../plan/tool-contract.js";
import { awaitsUndo, type CallRecord } from "../state/call-record.js";
import type { PlanState } from "../state/plan-state.js";
import { DAY_MS } from "../util/duration.js";
import { signedRevision } from "./approval.js";
import type { Attempt, Decision, Facts } from "./decision.js";
import { definitionChange, missingTool, settingChange } from "./definitions.js";
import { asRead, screen } from "./new-call.js";
import { checkContent } from "./pinned-content.js";
import { checkResend } from "./repeats.js";
import { entryFor, scopeMismatch } from "./scope-fit.js";

// Decisions on calls that are in the journal: a retry, a recheck, an undo and a reconciliation.

type Repeat = Attempt & { kind: "retry" | "recheck" };

/** Stripe, for one, keeps a key for a day. */
const KEY_TOO_OLD = "it was first sent over a day ago, so its service may have forgotten its idempotency key";
const NOT_IN_PLAN = "it is not a call that the plan allows as it now stands";

function placementOf(record: CallRecord, { calls }: PlanState): Placement | undefined {
  const step = calls.stepOf(record);
  return step && { step, element: record.element, exception: record.exception };
}

/** Whether a journalled write is one that the approved plan allows. Being in the journal does not prove that. */
function isApproved(record: CallRecord, tool: ToolContract, facts: Facts): boolean {
  const call = recordedCall(record, tool);
  const { state, now } = facts;
  const { authority, exception, element = 0 } = record;
  const step = state.calls.stepOf(record);
  if (step?.tool !== record.tool) return false;
  const admission = step.source.exceptions?.[exception ?? -1];
  const fits =
    exception === undefined
      ? !isAbove(call.reversibility, step.reversibility) &&
        state.progress.faultsAt(step, element, call).length === 0
      : admission !== undefined && admits(admission, { step, element }, call, state.progress);
  if (!fits) return false;
  if (authority.by !== "scope") {
    const isSigned = signedRevision({ step, element, exception }, state) !== undefined;
    return isSigned || (authority.by === "policy" && call.reversibility !== "irreversible");
  }
  const scope = facts.scopes.get(authority.scope);
  if (!scope?.grants.length || scopeMismatch(scope, state, tool.name, facts.tools)) return false;
  return entryFor(scope, { plan: state, step, call }, now).kind === "fit";
}

function recordedCall({ args, reversibility }: CallRecord, tool: ToolContract): Call {
  return { tool, args, reversibility, unknownArgs: NO_ARGS };
}

function isSafeToRepeat(attempt: Repeat, tool: ToolContract, { state, holder }: Facts): boolean {
  const { record } = attempt;
  if (attempt.kind === "recheck") return state.calls.preconditions.get(record.number) === record;
  if (state.calls.unsettled.get(record.number) !== record || record.undoes !== undefined) return false;
  if (record.status !== "running") return record.status === "retryable";
  return (
    record.holder === holder &&
    (record.reversibility === "reversible" || tool.idempotent || !!attempt.hadNoEffect)
  );
}

/** The call has its place in the plan already, and is sent again as it is. */
export function decideRepeat(attempt: Repeat, facts: Facts): Decision {
  const { state, policy, scopes, now } = facts;
  const { record } = attempt;
  const { authority } = record;
  const tool = facts.tools.get(record.tool);
  if (!tool) return { kind: "diverge", divergence: missingTool(record.tool) };
  if (!isSafeToRepeat(attempt, tool, facts)) return { kind: "unsigned", reason: "it may have taken effect" };
  const given = callOf(tool, record.args);
  const call = record.step === undefined ? asRead(given, facts) : given;
  const result = policy.decide(call, now);
  const placement = placementOf(record, state);
  const refusal =
    screen(call, result, facts) ??
    checkResend(record, facts) ??
    (placement && checkContent(call, placement, facts));
  if (refusal) return refusal;
  const isAnew = record.status === "retryable" && !record.doubt && !placement?.step.isCompensation;
  if (isAnew && state.calls.stale.size > 0 && !state.ending) return { kind: "stale" };

  const scope = authority.by === "scope" ? scopes.get(authority.scope) : undefined;
  const scopeStatus = authority.by === "scope" ? scope?.statusAt(now) : "approved";
  const hasLapsed =
    record.status === "retryable" &&
    scope?.allowances.some((each) => each.hasLapsed(state.id, record.number, now));
  const reason =
    (record.reversibility !== "reversible" && !isApproved(record, tool, facts) && NOT_IN_PLAN) ||
    (isAbove(call.reversibility, record.reversibility) && `it is now ${call.reversibility}`) ||
    (scopeStatus !== "approved" && `its scope is ${scopeStatus}`) ||
    (record.doubt && record.reversibility !== "reversible" && now - record.at >= DAY_MS && KEY_TOO_OLD) ||
    (hasLapsed && "it was counted in a window of its scope that has passed") ||
    (authority.by === "policy" && result.effect === "require_approval" && result.reason);
  if (reason && !record.isSigned) return { kind: "unsigned", reason };
  return { kind: "allow", call, placement, authorizedBy: authority, masked: result.masked };
}

/** What a person must be shown before this call is undone, if anything. */
export function undoWarning(record: CallRecord, facts: Facts): Divergence | undefined {
  const { state, setting } = facts;
  const { number, step, element, args } = record;
  const tool = facts.tools.get(record.tool);
  const change = settingChange(state, setting) ?? definitionChange(state, record.tool, tool);
  const reasons = [
    number < state.calls.lastIrreversible &&
      "it came before a call that cannot be undone, which may rely on it",
    number > state.calls.firstIrreversible &&
      state.calls.stepOf(record)?.isCompensation &&
      "it is a rollback or clean-up, after a call that cannot be undone and would be left without it",
    change ? change.message : !(tool && isApproved(record, tool, facts)) && NOT_IN_PLAN,
  ];
  const message = reasons.filter(Boolean).join("; ");
  const kind = change ? "definition" : "reversibility";
  return message
    ? { kind, tool: record.tool, step, element, args, reversibility: "undoable", call: number, message }
    : undefined;
}

export function decideUndo({ record, hadNoEffect }: Attempt & { kind: "undo" }, facts: Facts): Decision {
  const { state, policy, now, holder } = facts;
  const isResent = hadNoEffect && record.undoneBy?.status === "running" && record.undoneBy.holder === holder;
  if (state.calls.undoable.get(record.number) !== record || !(awaitsUndo(record) || isResent))
    return { kind: "invalid", reason: `call ${record.number} is not one that can be undone now` };
  const tool = facts.tools.get(record.tool);
  const call = tool && recordedCall(record, tool);
  const result = call && policy.decide(call, now);
  if (!result || result.effect === "deny") {
    const message = result?.reason ?? `${record.tool} is no longer configured`;
    const { step, args } = record;
    const rule = result?.rule ?? "capabilities";
    return {
      kind: "deny",
      divergence: { kind: "policy", tool: record.tool, step, args, message, rule, denied: true },
    };
  }
  const warning = undoWarning(record, facts);
  if (warning && state.signedUndos.get(record.number) !== warning.message)
    return { kind: "unsigned", reason: warning.message };
  return {
    kind: "allow",
    call,
    placement: placementOf({ ...record, exception: undefined }, state),
    authorizedBy: warning
      ? { by: "signature", revision: state.revision }
      : { by: "policy", rule: result.rule },
    masked: result.masked,
  };
}

/** A tool is asked about a call in doubt only while it is the tool that was approved. */
export function decideReconcile(record: CallRecord, { state, tools, policy, now }: Facts): Decision {
  const tool = tools.get(record.tool);
  const isInDoubt =
    state.calls.unsettled.get(record.number) === record && record.doubt && record.undoes === undefined;
  if (!isInDoubt || !tool?.hasFingerprint(state.pinnedFingerprint(tool.name)))
    return { kind: "unsigned", reason: "its tool cannot be asked" };
  const call = recordedCall(record, tool);
  const { effect, reason, masked } = policy.decide(call, now);
  if (effect === "deny") return { kind: "unsigned", reason: reason! };
  const placement = placementOf(record, state);
  return { kind: "allow", call, placement, authorizedBy: record.authority, masked };
}
