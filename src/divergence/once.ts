import type { Call } from "../plan/call.js";
import { excerpt, keyOf, type Json } from "../util/json.js";
import { parseArgumentPath, valueAt } from "../util/pointer.js";

// The values that identify the effect of a tool with `once`.

type Arguments = Pick<Call, "args"> & Partial<Pick<Call, "unknownArgs">>;

/** A reference is the same as a number and as text, and with spaces around it. */
function plain(value: Json | undefined): Json {
  return typeof value === "object" && value !== null ? value : String(value ?? "").trim();
}

/** Text that two calls of a tool share exactly when they have one effect. Undefined while a value is not known, or if all are blank. */
export function onceIdentityOf(
  tool: string,
  once: readonly string[] | undefined,
  { args, unknownArgs }: Arguments,
): string | undefined {
  const paths = once?.map(parseArgumentPath);
  if (!paths || paths.some(([name]) => unknownArgs?.includes(name!))) return undefined;
  const values = paths.map((path) => plain(valueAt(args, path)));
  return values.every((value) => value === "") ? undefined : `once ${tool} ${keyOf(values)}`;
}

/** Such as `ref "A-7"`. */
export function describeOnce(once: readonly string[], { args }: Arguments): string {
  return once.map((name) => `${name} ${excerpt(valueAt(args, parseArgumentPath(name)))}`).join(" with ");
}
