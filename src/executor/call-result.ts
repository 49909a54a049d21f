import type { Divergence } from "../divergence/divergence.js";
import type { PlanState } from "../state/plan-state.js";
import type { Request } from "../state/request.js";
import type { Secrets } from "../tools/secrets.js";
import { messageOf } from "../util/errors.js";
import { copyJson, NotJsonError, type Json, type JsonObject } from "../util/json.js";
import { firstLines } from "../util/words.js";
import type { FinishedCall } from "./call-outcome.js";

/** What a live agent is told. Each `message` is written for the agent, and none says how to approve. */
export type CallResult =
  /** `content` holds the MCP content blocks of a tool that has them. */
  | { status: "ok"; result: Json; content?: JsonObject[] }
  | { status: "halted"; message: string; request: Request }
  | { status: "denied"; message: string; rule?: string | undefined }
  /** `result` is the first call's, when this one repeated it. */
  | { status: "invalid"; message: string; result?: Json | undefined }
  /** With a `request`, a person must say what became of the call. */
  | { status: "failed"; message: string; request?: Request | undefined };

const MOST_LISTED = 10;

export function haltedResult(request: Request): CallResult {
  const { divergences, type } = request;
  const causes = firstLines(
    divergences.map(({ tool, message }) => `${tool && `${tool}: `}${message}`),
    MOST_LISTED,
  );
  const why =
    type === "plan" ? "The plan is not approved yet. " : `The run is halted.\n- ${causes.join("\n- ")}\n`;
  const next =
    "A person must decide. Do not look for another way to do it. After the decision, repeat any call that was not made.";
  return { status: "halted", message: why + next, request: structuredClone(request) };
}

/** Why no call at all may start, if none may. */
export function closedResult(state: PlanState, now: number): CallResult | undefined {
  const { request, ended, stopping } = state;
  if (state.ending || state.isExpired(now)) {
    const reason = ended?.reason ?? stopping?.reason;
    const status = ended?.status ?? stopping?.status ?? "expired";
    return {
      status: "denied",
      message: `The plan is ${status === "failed" ? "over, having failed" : status}${reason ? `: ${reason}` : "."}`,
    };
  }
  if (request) return haltedResult(request);
  return state.approval ? undefined : { status: "denied", message: "The plan is not approved." };
}

export function deniedResult({ message, rule }: Divergence): CallResult {
  return { status: "denied", message: `The call is not allowed: ${message}.`, rule };
}

/** What became of a call that was sent. It is not `isRecorded` if another process took it over. */
export function finishedResult(
  { record, outcome, content }: FinishedCall,
  isRecorded: boolean,
  state: PlanState,
  now: number,
): CallResult {
  if (!isRecorded)
    return closedResult(state, now) ?? { status: "failed", message: "Another process took this call over." };
  const request =
    state.request?.type !== "undo" && state.request?.divergences.some(({ call }) => call === record.number)
      ? state.request
      : undefined;
  if (request && outcome.status !== "failed") return haltedResult(request);
  const message = outcome.unexpected ?? outcome.error;
  if (message !== undefined)
    return { status: "failed", message, ...(request && { request: structuredClone(request) }) };
  return { status: "ok", result: structuredClone(outcome.result as Json), ...(content && { content }) };
}

/** Copies arguments at once, so that what the caller does to them afterwards changes nothing. */
export function snapshotArguments(args: unknown, secrets: Secrets): { args: Json } | CallResult {
  try {
    const copy = copyJson(args ?? {});
    return secrets.appearIn(copy)
      ? { status: "invalid", message: "The arguments hold the value of a secret. Leave it out." }
      : { args: copy };
  } catch (error) {
    const place = error instanceof NotJsonError ? error.path.slice(0, 8).join(".") : "";
    return {
      status: "invalid",
      message: `The arguments are not valid: ${place || "the value"} ${messageOf(error)}.`,
    };
  }
}
