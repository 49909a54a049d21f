import { amendmentFor, type Patch } from "../divergence/amendment.js";
import { needsOwnStep, type Divergence } from "../divergence/divergence.js";
import type { Setting } from "../plan/resolved-plan.js";
import type { Contracts } from "../plan/tool-contract.js";
import type { CallRecord } from "../state/call-record.js";
import type { PlanState } from "../state/plan-state.js";
import type { Draft, Request } from "../state/request.js";
import type { Transaction } from "../store/commit.js";
import { keyOf, type Json } from "../util/json.js";

/** As it will read back from the journal. Text from tools may hold what RFC 8785 refuses. */
function stored<T>(value: T): T {
  return JSON.parse(
    JSON.stringify(value, (_, part: unknown) => (typeof part === "string" ? part.toWellFormed() : part)),
  ) as T;
}

/** Does nothing if the open request asks the same, since a new digest would void the one that somebody is reviewing. */
export function appendRequest(transaction: Transaction, state: PlanState, draft: Draft): void {
  const contentOf = ({ type, divergences, tools }: Draft): string =>
    keyOf(stored([type, divergences, tools ?? null]) as Json);
  if (state.request && contentOf(state.request) === contentOf(draft)) return;
  const request = stored(draft);
  transaction.append(state, {
    type: "requested",
    request: { ...request, digest: state.digestOfRequest(request) },
  });
}

function divergenceOfCall(call: CallRecord): Divergence {
  const { number, tool, args, step, element, reversibility, problem } = call;
  const common = { tool, step, element, args, reversibility, call: number };
  if (call.status === "unexpected")
    return { kind: "expectation", message: problem!, proposed: call.result, ...common };
  const subject = call.undoes === undefined ? "the call" : "the undo";
  const message =
    call.doubt === "unknown"
      ? `${subject} may or may not have happened: ${problem}`
      : `${subject} failed: ${problem}`;
  const { held } = call;
  return {
    kind: "unknown",
    message,
    ...common,
    ...(held && { isHeld: true }),
    ...(held?.seen && { repeats: true, seen: held.seen }),
  };
}

function patchFor({ plan }: PlanState, divergences: readonly Divergence[]): Patch {
  const admissible = divergences.filter(({ denied }) => !denied);
  return amendmentFor(plan, admissible, "admit");
}

/** The review shows a request's divergences, so what a signature applies must follow from those alone. */
export function isAsShown(
  state: PlanState,
  { type, divergences, patch, tools = {}, setting }: Request,
): boolean {
  const pinned = new Set(divergences.filter(needsPin).map(({ tool }) => tool));
  const expected = type === "amendment" ? patchFor(state, divergences) : [];
  return (
    keyOf(stored(expected) as unknown as Json) === keyOf(patch as unknown as Json) &&
    Object.keys(tools).every((name) => pinned.has(name)) &&
    (!setting || (pinned.has("") && setting.store === state.storeId))
  );
}

/** Whether approving it pins a definition: one that has changed, or that of a tool that gets a step. */
function needsPin(divergence: Divergence): boolean {
  return divergence.kind === "definition" || needsOwnStep(divergence);
}

type Halt = Pick<Draft, "divergences" | "tools" | "setting" | "expiresAt">;

/**
 * Stores the request for a halt, together with every call that needs a person. Unsettled writes come
 * first and alone, since what may run next depends on them. `exhausted` are idempotent calls whose
 * retries have run out. False if there is nothing to ask.
 */
export function raiseRequest(
  transaction: Transaction,
  state: PlanState,
  halt: Halt,
  exhausted: readonly CallRecord[] = [],
): boolean {
  const inDoubt = [...new Map([...state.inDoubt, ...exhausted].map((call) => [call.number, call])).values()];
  let draft: Draft;
  if (inDoubt.length > 0) draft = { type: "outcome", divergences: inDoubt.map(divergenceOfCall), patch: [] };
  else {
    const unexpected = state.ending
      ? []
      : state.calls.withStatus("unexpected").filter((call) => !call.isOutdated);
    const divergences = [...unexpected.map(divergenceOfCall), ...halt.divergences];
    if (divergences.length === 0) return false;
    draft = { type: "amendment", ...halt, divergences, patch: patchFor(state, divergences) };
  }
  appendRequest(transaction, state, draft);
  return true;
}

/** What approving these divergences would pin. */
export function pinsFor(
  divergences: readonly Divergence[],
  tools: Contracts,
  setting: Setting,
): Pick<Halt, "tools" | "setting"> {
  const pinned = divergences.filter(needsPin);
  const pins = pinned
    .flatMap(({ tool }) => tools.get(tool) ?? [])
    .map((tool) => [tool.name, tool.pin] as const);
  return {
    ...(pins.length > 0 && { tools: Object.fromEntries(pins) }),
    ...(pinned.some(({ tool }) => tool === "") && { setting }),
  };
}
