import { inputSchemaOf } from "../plan/input-schema.js";
import { InputError, messageOf } from "../util/errors.js";
import type { JsonObject } from "../util/json.js";

const NO_ARGUMENTS = { type: "object", properties: {}, additionalProperties: false };

/** A declared tool's schema as it was given, and as JSON Schema. */
export function declaredInput(tool: { name: string; input?: object }): {
  input: object;
  described: JsonObject;
} {
  const input = tool.input ?? NO_ARGUMENTS;
  try {
    return { input, described: inputSchemaOf(input).jsonSchema };
  } catch (cause) {
    throw new InputError(`Tool ${tool.name}: input ${messageOf(cause)}`, [], { cause });
  }
}
