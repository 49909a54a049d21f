import type { Attempt, Facts, Refusal } from "../../authorizer/decision.js";
import { missingTool } from "../../authorizer/definitions.js";
import { screen } from "../../authorizer/new-call.js";
import type { CompiledPlan, Slot } from "../../divergence/compiled-plan.js";
import type { Divergence } from "../../divergence/divergence.js";
import type { Miss } from "../../divergence/match/match.js";
import { matcherOf } from "../../divergence/match/matcher.js";
import type { Misfit } from "../../divergence/placement.js";
import { placementIn, plannedCall } from "../../divergence/planned-call.js";
import { identityOf } from "../../divergence/usage.js";
import { NO_ARGS, parseCall, type Call } from "../../plan/call.js";
import { describeProblems } from "../../plan/schema-problems.js";
import { secretOf, secretPlaceholder } from "../../plan/secret-reference.js";
import type { ToolContract } from "../../plan/tool-contract.js";
import { sha256 } from "../../util/digest.js";
import { copyJson, isObject, jsonEqual, own, type Json, type JsonObject } from "../../util/json.js";
import { toPointer } from "../../util/pointer.js";

// Turns a slot, or a live agent's call, into something to put to the authorizer.

type StepAttempt = Attempt & { kind: "step" };

/** The attempt at the plan's own call for a slot. */
export function plannedAttempt(slot: Slot, { state, tools }: Facts): StepAttempt | Misfit {
  const tool = tools.get(slot.step.tool);
  if (!tool) return { kind: "diverge", divergence: missingTool(slot.step.tool) };
  const planned = plannedCall(slot, tool, state.progress);
  if (planned.kind === "unbuildable") return { kind: "diverge", divergence: planned.divergence };
  return { kind: "step", call: planned.call, placement: placementIn(slot, planned.call, state.progress) };
}

/** The agent can put this right by itself, so no person is asked. */
export interface Malformed {
  kind: "malformed";
  message: string;
}

export function parseProposed(tool: ToolContract, given: unknown, secretArgs = NO_ARGS): Call | Malformed {
  const call = parseCall(tool, given, NO_ARGS, secretArgs);
  if (!("problems" in call)) return call;
  return {
    kind: "malformed",
    message: `The arguments do not fit ${tool.name}: ${describeProblems(call.problems)}.`,
  };
}

/** An agent never holds a secret. It leaves the argument out, or passes the placeholder. */
function parseWithSecrets(tool: ToolContract, given: JsonObject, plan: CompiledPlan): Call | Malformed {
  const args = { ...given };
  const leaves = (plan.byTool.get(tool.name) ?? []).flatMap((step) => step.envelope.leaves);
  const secretArgs = Object.keys(tool.sensitive!).filter((argument) => {
    const names = leaves.flatMap(
      ({ path, constraint }) => (path[0] === argument && secretOf(constraint)) || [],
    );
    const placeholders = [...new Set(names)].map(secretPlaceholder);
    if (own(args, argument) === undefined && placeholders.length === 1) args[argument] = placeholders[0]!;
    return placeholders.includes(args[argument] as string);
  });
  return parseProposed(tool, args, secretArgs);
}

function unknownTool(name: string, given: unknown): Misfit {
  let args: Json;
  try {
    args = copyJson(given ?? {});
  } catch {
    args = {};
  }
  const tool = String(name).slice(0, 200);
  const message = `there is no tool ${tool}, so no approval can admit this call`;
  return { kind: "diverge", divergence: { kind: "tool", tool, message, args: isObject(args) ? args : {} } };
}

/** A call that draws a new default each time could never match an approval, so the agent must give that value. */
function lacksGeneratedValue(
  tool: ToolContract,
  given: unknown,
  { mismatches }: Divergence,
): Malformed | undefined {
  const name = tool.input.generated.find((each) => !isObject(given) || own(given, each) === undefined);
  if (name === undefined) return undefined;
  const approved = mismatches?.find(({ path }) => path === toPointer([name]))?.approved;
  const hint = approved === undefined ? "" : `. The plan has ${JSON.stringify(approved)}`;
  return { kind: "malformed", message: `Give ${name} a value${hint}.` };
}

export type Proposed = { kind: "attempt"; attempt: Attempt } | Refusal | Miss | Malformed;

/** The attempt that a live agent's call amounts to, or why it has no place. `key` is the agent's own name for it. */
export function proposedAttempt(name: string, given: unknown, facts: Facts, key?: string): Proposed {
  const { state, tools, policy, now } = facts;
  const tool = tools.get(name);
  if (!tool) return unknownTool(name, given);
  const call =
    tool.sensitive && isObject(given)
      ? parseWithSecrets(tool, given, state.plan)
      : parseProposed(tool, given);
  if ("kind" in call) return call;
  // A call that may be sent again keeps its idempotency key, even if its step has room for a new one.
  const record = state.calls.retryable.find((each) => each.tool === name && jsonEqual(each.args, call.args));
  if (record) return { kind: "attempt", attempt: { kind: "retry", record } };
  if (key !== undefined && call.reversibility !== "reversible")
    call.attemptId = sha256(`${key}\n${identityOf(name, call.args)}`).slice(0, 32);

  const match = matcherOf(state.progress, tools).match(call);
  if (match.kind === "step")
    return { kind: "attempt", attempt: { kind: "step", call, placement: match.placement } };
  if (match.kind === "read") return { kind: "attempt", attempt: { kind: "read", call } };
  return (
    screen(call, policy.decide(call, now), facts) ??
    (match.kind === "diverge" ? lacksGeneratedValue(tool, given, match.divergence) : undefined) ??
    match
  );
}
