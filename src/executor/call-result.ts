import type { Divergence } from "../divergence/divergence.js";
import type { Misfit } from "../divergence/placement.js";
import type { MaskLookup } from "../policy/tool-mask.js";
import { ACCOUNT_WORDS, accountOf, type CallAccount } from "../state/account.js";
import type { PlanState } from "../state/plan-state.js";
import type { Request } from "../state/request.js";
import type { Secrets } from "../tools/secrets.js";
import { messageOf } from "../util/errors.js";
import { copyJson, NotJsonError, type Json, type JsonObject } from "../util/json.js";
import { firstLines } from "../util/words.js";
import type { FinishedCall } from "./call-outcome.js";
import { ALREADY_MADE, HOW_TO_REPEAT } from "./refusal-words.js";

/** What a live agent is told. Each `message` is written for the agent, and none says how to approve. */
export type CallResult =
  /** `content` holds the MCP content blocks of a tool that has them. */
  | { status: "ok"; result: Json; content?: JsonObject[] }
  /** `account` is there if this call was sent. */
  | { status: "halted"; message: string; request: Request; account?: CallAccount }
  | { status: "denied"; message: string; rule?: string | undefined }
  /** `result` is the latest such call's, when this one repeated it. It `isStale` if other writes have been made since. */
  | { status: "invalid"; message: string; result?: Json | undefined; isStale?: true }
  /** With a `request`, a person must say what became of the call. */
  | { status: "failed"; message: string; request?: Request | undefined; account?: CallAccount };

const MOST_LISTED = 10;

export function haltedResult(request: Request): CallResult & { status: "halted" } {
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

/** An answer may be passed to a model whole, so its request holds no masked value. */
export function maskedResult(result: CallResult, maskOf: MaskLookup): CallResult {
  if (!("request" in result) || !result.request) return result;
  const { request } = result;
  for (const mask of new Set(request.divergences.map(({ tool }) => maskOf(tool))))
    request.patch = mask.value(request.patch as unknown as Json) as unknown as Request["patch"];
  request.divergences = request.divergences.map((each) =>
    maskOf(each.tool).isEmpty ? each : maskOf(each.tool).divergence(each),
  );
  return result;
}

export function deniedResult({ message, rule }: Divergence): CallResult {
  return { status: "denied", message: `The call is not allowed: ${message}.`, rule };
}

/** The answer to a repeat of the call with this number. */
export function resendResult(
  { call: number, isReplay }: Misfit & { kind: "resend" },
  { calls }: PlanState,
): CallResult {
  const first = calls.find(number);
  const account = first ? accountOf(first) : "made";
  if (account === "made") {
    const result = structuredClone(calls.answers.get(number));
    if (isReplay) return { status: "invalid", message: ALREADY_MADE, result };
    const isStale = calls.lastWrite > number;
    return {
      status: "invalid",
      message: `${ALREADY_MADE} ${HOW_TO_REPEAT}`,
      result,
      ...(isStale && { isStale }),
    };
  }
  const why = account !== "running" && first!.problem ? `: ${first!.problem}` : ".";
  return {
    status: "invalid",
    message: `This call was not sent again. The earlier one ${ACCOUNT_WORDS[account]}${why}`,
  };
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
  const { unexpected, error } = outcome;
  const account = accountOf(record);
  const wasMade = account === "made" ? "The call was made, but its result is not as expected. " : "";
  if (request && outcome.status !== "failed") {
    const halted = haltedResult(request);
    return { ...halted, message: wasMade + halted.message, account };
  }
  if (unexpected !== undefined || error !== undefined) {
    const message =
      unexpected === undefined
        ? error!
        : `${wasMade}${unexpected}.${state.ending ? " The run has stopped." : ""}`;
    return { status: "failed", message, account, ...(request && { request: structuredClone(request) }) };
  }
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
