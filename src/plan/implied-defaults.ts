import { isObject, type Json, type JsonObject } from "../util/json.js";
import { childOf, parseArgumentPath, setAt, toPointer } from "../util/pointer.js";
import type { Step } from "./document.js";
import { defaultAt, propertiesOf, schemasAt } from "./json-schema.js";

// The defaults that a step's own arguments lack: those beside a nested value that is not known yet, and those that
// parsing does not fill in. A call may carry them all the same, so a review shows and counts them.

type Shape = Pick<Step, "args" | "envelope">;

export interface ImpliedDefault {
  path: string[];
  value: Json;
}

export function impliedDefaults({ args = {}, envelope = {} }: Shape, schema: JsonObject): ImpliedDefault[] {
  const leaves = Object.keys(envelope).map(parseArgumentPath);
  const under = (path: string[], written: Json | undefined, within: string[][]): ImpliedDefault[] => {
    if (within.some(({ length }) => length === path.length)) return [];
    if (within.length === 0 && written === undefined) {
      const value = defaultAt(schema, path);
      return value == null ? [] : [{ path, value }];
    }
    if (within.length === 0 && !isObject(written) && !Array.isArray(written)) return [];
    const keys = new Set([
      ...(Array.isArray(written) ? [] : propertiesOf(schemasAt(schema, path))),
      ...Object.keys(written ?? {}),
      ...within.map((leaf) => leaf[path.length]!),
    ]);
    return [...keys].flatMap((key) =>
      under(
        [...path, key],
        childOf(written, key),
        within.filter((leaf) => leaf[path.length] === key),
      ),
    );
  };
  return under([], args, leaves);
}

export const nameOfPath = (path: readonly string[]): string =>
  path.length === 1 ? path[0]! : toPointer(path);

/** The values of a call that no constraint decides. */
export function fixedValues(step: Shape, schema: JsonObject): JsonObject {
  const fixed = { ...step.args };
  for (const name of Object.keys(step.envelope ?? {})) setAt(fixed, parseArgumentPath(name), null);
  for (const { path, value } of impliedDefaults(step, schema)) setAt(fixed, path, value);
  return fixed;
}
