import { ANY_SECRET_PLACEHOLDER, secretPlaceholder } from "../plan/secret-reference.js";
import type { ToolContract } from "../plan/tool-contract.js";
import { ANY_UNSTORED } from "../plan/unstored-text.js";
import { own, type Json, type JsonObject } from "../util/json.js";

const ANY_MASKED = /\[masked\]/i;

/** The first match of `pattern` in any string or key of a value. It is tried only on text that holds a bracket. */
function findStandIn(value: Json, pattern: RegExp): string | undefined {
  if (typeof value === "string") return value.includes("[") ? pattern.exec(value)?.[0] : undefined;
  if (typeof value !== "object" || value === null) return undefined;
  for (const key of Object.keys(value)) {
    const found = findStandIn(key, pattern) ?? findStandIn((value as JsonObject)[key]!, pattern);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Why a write would put a stand-in where the real value belongs. Only a sensitive argument gets its secret back. */
export function standInFault(
  tool: ToolContract,
  args: JsonObject,
  masksAnything: boolean,
): string | undefined {
  const mask = masksAnything && findStandIn(args, ANY_MASKED);
  if (mask) return `a value holds ${mask}, which only stands for what the policy hides`;
  const lost = findStandIn(args, ANY_UNSTORED);
  if (lost) return `a value holds ${lost}, which only stands for what JSON could not hold`;
  const isSecret = ([argument, value]: [string, Json]): boolean =>
    own(tool.sensitive, argument)?.some((name) => value === secretPlaceholder(name)) === true;
  const plain = tool.sensitive ? Object.entries(args).filter((entry) => !isSecret(entry)) : args;
  const placeholder = findStandIn(plain, ANY_SECRET_PLACEHOLDER);
  return placeholder && `a value holds ${placeholder}, which only stands for a secret`;
}
