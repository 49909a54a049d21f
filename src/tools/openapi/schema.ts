import { isObject, type Json, type JsonObject } from "../../util/json.js";
import { mapValues } from "../source-support.js";
import { follow, listAt, targetOf } from "./document.js";

const SUBSCHEMAS = [
  "items",
  "additionalProperties",
  "not",
  "allOf",
  "anyOf",
  "oneOf",
  "prefixItems",
  "if",
  "then",
  "else",
  "contains",
  "propertyNames",
];
const COMPOSING = ["$ref", "allOf", "anyOf", "oneOf"];
/** Defaults are dropped too: filling them in here would turn a partial update into a reset. */
const DROPPED = /^(?:x-.*|default|examples?|xml|externalDocs|discriminator|nullable|\$id|\$schema)$/;

/** Turns schemas into plain JSON Schema, collecting the ones that they refer to in `definitions`. */
export function schemaConverter(document: JsonObject, definitions: JsonObject): (schema: Json) => Json {
  const names = new Map<string, string>();

  function define(reference: string): string {
    let name = names.get(reference);
    if (name === undefined) {
      name = reference.replace(/^#\/components\/schemas\//, "").replace(/\W/g, "_");
      while (name in definitions) name += "_";
      names.set(reference, name);
      definitions[name] = {};
      definitions[name] = convert(targetOf(document, reference));
    }
    return `#/$defs/${name}`;
  }

  function convert(schema: Json): Json {
    if (Array.isArray(schema)) return schema.map(convert);
    if (!isObject(schema)) return schema;
    const result = Object.fromEntries(Object.entries(schema).filter(([key]) => !DROPPED.test(key)));
    if (typeof schema.$ref === "string") result.$ref = define(schema.$ref);
    for (const key of SUBSCHEMAS) if (key in result) result[key] = convert(result[key]!);
    if (isObject(schema.patternProperties)) {
      result.patternProperties = mapValues(schema.patternProperties, convert);
    }
    if (isObject(schema.properties)) {
      const entries = Object.entries(schema.properties);
      const readOnly = entries.filter(([, part]) => follow(document, part).readOnly).map(([key]) => key);
      const writable = Object.fromEntries(entries.filter(([key]) => !readOnly.includes(key)));
      result.properties = mapValues(writable, convert);
      if (schema.required)
        result.required = listAt(schema.required).filter((key) => !readOnly.includes(key as string));
    }
    // OpenAPI 3.0 writes these two things in its own way.
    for (const [flag, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ] as const) {
      if (typeof schema[flag] !== "boolean") continue;
      delete result[flag];
      if (schema[flag] && schema[bound] !== undefined) result[flag] = schema[bound];
    }
    if (schema.nullable !== true) return result;
    const refusesNull =
      COMPOSING.some((key) => key in result) || !listAt(result.enum ?? [null]).includes(null);
    if (typeof schema.type === "string" && !refusesNull) return { ...result, type: [schema.type, "null"] };
    const { description, ...rest } = result;
    return { anyOf: [rest, { type: "null" }], ...(description !== undefined && { description }) };
  }

  return convert;
}
