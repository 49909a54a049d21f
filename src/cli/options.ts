// The options that several commands take.
import { InvalidArgumentError, Option } from "commander";
import { parseExactJson, type Json } from "../internal.js";

/** Parses an option's value as a whole number within bounds. */
export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };
}

/** Wrapped, since commander takes a bare null for a missing value. */
function parseResult(text: string): { value: Json } {
  try {
    return { value: parseExactJson(text) };
  } catch {
    throw new InvalidArgumentError(`It must be JSON, such as '{"id": "re_12"}'.`);
  }
}

export const ALL = new Option("--all", "show every row of a batch, and every read");

export const DIGEST = new Option(
  "--digest <digest>",
  "do not ask: the digest of what you reviewed, as show prints it",
);

export const KEY = new Option(
  "--key <key>",
  "pick up the plan that was stored with this key, if there is one",
);

export const PARAM = new Option(
  "--param <name=value>",
  "a value for one of the plan's params; name=@FILE reads it from a file (repeatable)",
).argParser((text, earlier: string[] | undefined) => [...(earlier ?? []), text]);

export const RESULT = new Option("--result <json>", "with --done: the result for later steps to use")
  .argParser(parseResult)
  .conflicts(["retry", "skip"]);

export const REPEATS = new Option(
  "--repeats <choice>",
  "what becomes of calls that another plan has sent",
).choices(["skip", "send"]);

export const ADMIT = new Option(
  "--admit",
  "admit the calls that are out of bounds, instead of dropping them",
);

export const PREVIEW = new Option(
  "--preview",
  "make the plan's reads, and show the writes that would follow (default at a terminal)",
);

export const NO_PREVIEW = new Option(
  "--no-preview",
  "make no read, and leave values open within their bounds",
);
