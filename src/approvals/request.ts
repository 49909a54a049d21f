import { amendmentFor, type Patch } from "../divergence/amendment.js";
import type { Divergence } from "../divergence/divergence.js";
import { digestOf } from "../util/digest.js";
import { keyOf, type Json } from "../util/json.js";
import type { Setting } from "../plan/resolved-plan.js";
import type { ToolPin } from "../plan/tool-contract.js";
import type { Transaction } from "../store/journal.js";
import type { Answer } from "./signature.js";
import type { CallRecord } from "../state/call-table.js";
import type { PlanState } from "../state/plan-state.js";

/** What waits for a person. */
export interface Request {
  /** `outcome` asks what became of a write, and `undo` for leave to undo one. */
  type: "plan" | "scope" | "amendment" | "outcome" | "undo";
  /** What an answer must name. */
  digest: string;
  divergences: Divergence[];
  /** The amendment that `approve` would sign. */
  patch: Patch;
  /** Definitions that `approve` would pin. */
  tools?: Record<string, ToolPin>;
  /** The agent and environment that `approve` would move the plan to. */
  setting?: Setting;
  /** For a plan: the rules that require a person, and what did not fit a scope. */
  reasons?: string[];
  /** Milliseconds since 1970. */
  expiresAt?: number;
}

export const ANSWERS: Record<Request["type"], readonly Answer["action"][]> = {
  plan: ["approve"],
  scope: ["approve"],
  amendment: ["approve", "skip"],
  outcome: ["done", "retry", "skip"],
  undo: ["approve"],
};

export type Draft = Omit<Request, "digest">;

/** Ties a request to the plan as it stands and to its place in the journal, so that an old yes never answers it. */
export function requestDigest(state: PlanState, draft: Draft): string {
  return digestOf({ plan: state.digest, place: { seq: state.seq, hash: state.hash }, request: draft });
}

/** As it will read back from the journal. Text from tools may hold what RFC 8785 refuses. */
function stored<T>(value: T): T {
  return JSON.parse(
    JSON.stringify(value, (_, part: unknown) => (typeof part === "string" ? part.toWellFormed() : part)),
  ) as T;
}

export function appendRequest(transaction: Transaction, state: PlanState, draft: Draft): void {
  const request = stored(draft);
  transaction.append(state, {
    type: "requested",
    request: { ...request, digest: requestDigest(state, request) },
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
  return { kind: "unknown", message, ...common };
}

function patchFor({ plan }: PlanState, divergences: readonly Divergence[]): Patch {
  return amendmentFor(
    plan,
    divergences.filter(({ denied }) => !denied),
    "admit",
  );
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
export function needsPin({ kind, step, args }: Divergence): boolean {
  return kind === "definition" || (args !== undefined && step === undefined);
}

export interface Halt extends Pick<Request, "tools" | "setting"> {
  divergences: Divergence[];
  expiresAt: number;
}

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
  const troubled = [...state.calls.unsettled.values()];
  const inDoubt = [...state.calls.inDoubt(state.ending), ...exhausted];
  let draft: Draft;
  if (inDoubt.length > 0) draft = { type: "outcome", divergences: inDoubt.map(divergenceOfCall), patch: [] };
  else {
    const unexpected = state.ending ? [] : troubled.filter(({ status }) => status === "unexpected");
    const divergences = [...unexpected.map(divergenceOfCall), ...halt.divergences];
    if (divergences.length === 0) return false;
    draft = { type: "amendment", ...halt, divergences, patch: patchFor(state, divergences) };
  }
  // Asking the same thing again must not void the digest that somebody is reading.
  const sameness = ({ divergences, tools }: Draft): string =>
    keyOf(stored([divergences, tools ?? null]) as Json);
  if (!state.request || sameness(state.request) !== sameness(draft)) appendRequest(transaction, state, draft);
  return true;
}

/** Whether the request holds a call that no approval can lift. */
export function isDenied({ divergences }: Request): boolean {
  return divergences.some(({ denied }) => denied);
}
