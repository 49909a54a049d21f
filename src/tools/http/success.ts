import { NO_BINDINGS, type Expression } from "../../plan/expression.js";
import { messageOf, OutcomeUnknownError } from "../../util/errors.js";
import { dataOrText } from "../../util/exact-json.js";
import { isObject } from "../../util/json.js";
import type { Output } from "../output.js";

/** An expression over `result`, or true for every reply. Without one, a reply fails if it says so in the usual way. */
export type SuccessTest = Expression | true | undefined;

const MAY_SAY_NO = /"(?:ok|success)"\s*:\s*false/;

function saysNo(text: string): boolean {
  const body = MAY_SAY_NO.test(text) && dataOrText(text);
  return isObject(body) && (body.ok ?? body.success) === false;
}

/** Throws if a reply with a 2xx status reports a failure. The service may have done part of its work by then. */
export function checkSuccess(test: SuccessTest, body: Output, answered: string): void {
  if (test === true) return;
  const text = body.text.trim();
  let isFailure: boolean;
  try {
    isFailure = test ? !test.test(NO_BINDINGS, dataOrText(text)) : saysNo(text);
  } catch (cause) {
    throw new OutcomeUnknownError(`${answered}, and its test of success ${messageOf(cause)}: ${text}`);
  }
  if (isFailure) throw new Error(`${answered} with a failure: ${text}`);
}
