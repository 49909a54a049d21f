import { NO_BINDINGS, type Expression } from "../../plan/expression.js";
import { messageOf, NothingHappenedError, OutcomeUnknownError } from "../../util/errors.js";
import { dataOrText } from "../../util/exact-json.js";
import { isObject, textOf, type Json } from "../../util/json.js";
import { childOf } from "../../util/pointer.js";
import type { Output } from "../output.js";
import { throttleOf } from "./statuses.js";

// What the body of a reply with a 2xx status says about its call.

/** Each is an expression over `result`, or true for every reply. */
export interface ReplyTests {
  success: Expression | true | undefined;
  /** Whether a failure shows that nothing happened. */
  refusal: Expression | true | undefined;
}

const MAY_SAY_NO = /"(?:ok|success)"\s*:\s*false/;
/** Slack's names for what other services answer with a 5xx, and with a 429. */
const SERVICE_FAULT = /internal.?(server.?)?error|fatal.?error|time.?out|service.?unavailable/i;
const THROTTLED = /^rate_?limited$/;

const saysNo = (result: Json): boolean => isObject(result) && (result.ok ?? result.success) === false;

/** Throws if the reply reports a failure. */
export function checkSuccess(
  { success, refusal }: ReplyTests,
  { body, headers }: { body: Output; headers: Headers },
  answered: string,
): void {
  if (success === true) return;
  const text = body.text.trim();
  if (!success && !MAY_SAY_NO.test(text)) return;
  const result = dataOrText(text);
  function holds(test: Expression): boolean {
    try {
      // `has()` finds no field in text, which would pass for a reply with no error.
      if (!body.isExact || (test.fields.size > 0 && typeof result === "string"))
        throw new Error(`\`${test.source}\` cannot be tested on its reply`);
      return test.test(NO_BINDINGS, result);
    } catch (cause) {
      throw new OutcomeUnknownError(`${answered}, and ${messageOf(cause)}: ${text}`);
    }
  }
  if (success ? holds(success) : !saysNo(result)) return;

  const message = `${answered} with a failure: ${text}`;
  const error = textOf(childOf(result, "error") ?? "");
  if (SERVICE_FAULT.test(error)) throw new OutcomeUnknownError(message);
  if (THROTTLED.test(error))
    throw new NothingHappenedError(message, { retryAfterMs: throttleOf(429, headers)!.afterMs ?? NaN });
  const isRefusal = refusal === true || (refusal && holds(refusal));
  throw isRefusal ? new NothingHappenedError(message, { retry: false }) : new Error(message);
}
