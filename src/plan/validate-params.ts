import { messageOf, type Problem } from "../util/errors.js";
import { copyJson, NotJsonError, own, type JsonObject } from "../util/json.js";
import { didYouMean } from "../util/suggest.js";
import { compileJsonSchema } from "./json-schema.js";

/** The values of a plan's parameters, with their defaults. Faults are added to `problems`. */
export function validateParams(
  declared: Record<string, JsonObject>,
  given: unknown,
  problems: Problem[],
): JsonObject {
  const report = (path: readonly (string | number)[], message: string): number =>
    problems.push({ path: ["params", ...path.slice(0, 1)], field: `parameter ${path.join(".")}`, message });
  let values: JsonObject;
  try {
    values = copyJson(given ?? {}) as JsonObject;
  } catch (error) {
    report(error instanceof NotJsonError ? error.path : [], messageOf(error));
    return {};
  }
  for (const name of Object.keys(values)) {
    if (!own(declared, name))
      report([name], `is not declared in the plan${didYouMean(name, Object.keys(declared))}`);
  }
  for (const [name, schema] of Object.entries(declared)) {
    const value = Object.hasOwn(values, name) ? values[name] : structuredClone(schema.default);
    if (value === undefined) {
      report([name], `needs a value, such as --param ${name}=…`);
      continue;
    }
    values[name] = value;
    try {
      for (const { path = [], message } of compileJsonSchema(schema, { strict: true })(value))
        report([name, ...path], message);
    } catch (error) {
      report([name], `has a faulty schema: ${messageOf(error)}`);
    }
  }
  return values;
}
