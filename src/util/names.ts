import { InputError } from "./errors.js";
import { visibleText } from "./visible-text.js";

const LONGEST_NAME = 200;

/** A name that the application gives, as of a tenant or user. Two that look the same must be the same. Throws InputError. */
export function checkName(what: string, given: unknown): string {
  const isPlain =
    typeof given === "string" && given.isWellFormed() && given === visibleText(given).trim() && given !== "";
  if (isPlain && given.length <= LONGEST_NAME) return given.normalize();
  throw new InputError(
    `${what} must be text of 1 to ${LONGEST_NAME} characters, with no invisible ones and no space around it.`,
  );
}

export function optionalName(what: string, given: unknown): string | undefined {
  return given === undefined ? undefined : checkName(what, given);
}
