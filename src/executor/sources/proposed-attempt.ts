import { Permit } from "../../authorizer/authorize.js";
import type { Allowed, Facts, Refusal } from "../../authorizer/decision.js";
import { doubtBefore, screen } from "../../authorizer/new-call.js";
import { checkRepeats, watchedKeyOf } from "../../authorizer/repeats.js";
import { unspentAdmissions } from "../../divergence/admission.js";
import type { CompiledPlan } from "../../divergence/compiled-plan.js";
import type { Divergence } from "../../divergence/divergence.js";
import type { Miss } from "../../divergence/match/match.js";
import { matcherOf } from "../../divergence/match/matcher.js";
import type { Misfit } from "../../divergence/placement.js";
import { identityOf } from "../../divergence/usage.js";
import { callOf, NO_ARGS, parseCall, type Call, type Malformed } from "../../plan/call.js";
import type { Exception } from "../../plan/document.js";
import { secretOf, secretPlaceholder } from "../../plan/secret-reference.js";
import type { ToolContract } from "../../plan/tool-contract.js";
import type { CallRecord } from "../../state/call-record.js";
import type { PlanState } from "../../state/plan-state.js";
import { sha256 } from "../../util/digest.js";
import { copyJson, isObject, jsonEqual, own, type Json, type JsonObject } from "../../util/json.js";
import { toPointer } from "../../util/pointer.js";
import { needingSignature } from "../refusal-words.js";
import type { Ask } from "./planned-attempt.js";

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
  return parseCall(tool, args, NO_ARGS, secretArgs);
}

interface Proposed {
  tool: string;
  args?: unknown;
  options?: { isDue?: boolean };
}

/** Whether these are the arguments of a retry or an admitted call, which are stored as the schema has parsed them. */
function isParsed({ name }: ToolContract, args: JsonObject, { calls, plan, progress }: PlanState): boolean {
  const isShown = ({ args: shown, later = [] }: Exception): boolean =>
    Object.keys({ ...shown, ...args }).every(
      (key) => later.includes(key) || jsonEqual(own(shown, key), own(args, key)),
    );
  return (
    calls.retryable.some((each) => each.tool === name && jsonEqual(each.args, args)) ||
    (plan.byTool.get(name) ?? []).some(
      (step) => step.source.exceptions && unspentAdmissions(step, progress).some(isShown),
    )
  );
}

function parseProposed(
  tool: ToolContract,
  { args: given, options }: Proposed,
  state: PlanState,
): Call | Malformed {
  const { plan } = state;
  if (options?.isDue && isObject(given) && isParsed(tool, given, state)) return callOf(tool, given);
  return tool.sensitive && isObject(given) ? parseWithSecrets(tool, given, plan) : parseCall(tool, given);
}

/** The keys that must be looked up before these calls can be decided on. */
export function unreadKeys(proposals: readonly Proposed[], { state, tools, effects }: Facts): string[] {
  return proposals.flatMap((proposed) => {
    const { tool: name, args } = proposed;
    const tool = tools.get(name);
    if (!tool || (!tool.once && state.signedPreview?.choice !== "skip")) return [];
    const call = parseProposed(tool, proposed, state);
    const key = "kind" in call ? undefined : watchedKeyOf(call, state)?.key;
    // A value that the schema draws anew each time could be looked up for ever.
    const isDrawn = tool.input.generated.some((each) => !isObject(args) || own(args, each) === undefined);
    return key === undefined ||
      effects.get(key) ||
      (isDrawn && !tool.once?.every((each) => isObject(args) && own(args, each) !== undefined))
      ? []
      : key;
  });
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
  return { kind: "malformed", message: `Give ${name} a value${hint}.`, problems: [] };
}

/** The check that this read makes again, if writes still wait behind it. The new result must hold too. */
function repeatedCheck({ tool, args }: Call, { state: { calls } }: Facts): CallRecord | undefined {
  const guardsWrites = calls.checkTest();
  return [...calls.preconditions.values()].find(
    (read) => read.tool === tool.name && jsonEqual(read.args, args) && guardsWrites(read),
  );
}

/** A call that may be sent again only once a person has signed the retry. */
interface UnsignedRetry {
  kind: "unsigned-retry";
  record: CallRecord;
}

/** Finds the attempt that a live agent's call amounts to, and puts it to `ask`. `key` is the agent's own name for it. */
export function decideProposed<Granted extends Permit | Allowed>(
  proposed: Proposed,
  facts: Facts,
  ask: Ask<Granted>,
  key?: string,
): Granted | Refusal | Miss | Malformed | UnsignedRetry {
  const { state, tools, policy, now } = facts;
  const { tool: name, args: given } = proposed;
  const tool = tools.get(name);
  if (!tool) return unknownTool(name, given);
  const call = parseProposed(tool, proposed, state);
  if ("kind" in call) return call;
  if (key !== undefined && call.reversibility !== "reversible")
    call.attemptId = sha256(`${key}\n${identityOf(name, call.args)}`).slice(0, 32);
  // A call that may be sent again keeps its idempotency key, even if its step has room for a new one.
  const record = state.calls.retryable.find((each) => each.tool === name && jsonEqual(each.args, call.args));
  if (record) {
    const decision = ask({ kind: "retry", record, attemptId: call.attemptId }, facts);
    return decision.kind === "unsigned"
      ? { kind: "unsigned-retry", record: needingSignature(record, decision) }
      : decision;
  }

  const matcher = matcherOf(state.progress, tools);
  const placement = matcher.guess(call);
  const guessed = placement && ask({ kind: "step", call, placement }, facts);
  if (guessed?.kind === "permit" || guessed?.kind === "allow") return guessed;
  const match = matcher.match(call);
  if (match.kind === "step") return ask({ kind: "step", call, placement: match.placement }, facts);
  if (match.kind !== "early" && own(state.resolved.reads, name) && facts.fetches?.allows(call))
    return ask({ kind: "read", call }, facts);
  if (match.kind === "read") {
    const check = repeatedCheck(call, facts);
    return ask(check ? { kind: "recheck", record: check } : { kind: "read", call }, facts);
  }
  // Nobody need be asked about a call that another plan has sent.
  const repeat = match.kind === "diverge" ? checkRepeats(call, undefined, facts, true) : undefined;
  return (
    screen(call, policy.decide(call, now), facts) ??
    (repeat?.kind === "repeat" ? repeat : undefined) ??
    doubtBefore(call, facts) ??
    (match.kind === "diverge" ? lacksGeneratedValue(tool, given, match.divergence) : undefined) ??
    match
  );
}
