import { isObject, type Json, type JsonObject } from "../../util/json.js";
import { mapValues } from "../source-support.js";
import { listAt, type ApiDocument } from "./document.js";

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
/** Defaults are dropped too: filling them in here would turn a partial update into a reset. */
const DROPPED = /^(?:x-.*|default|examples?|xml|externalDocs|discriminator|nullable|\$id|\$schema)$/;

/** Turns an operation's schemas into plain JSON Schema, collecting the ones that they refer to. */
export class SchemaConverter {
  readonly definitions: JsonObject = {};
  readonly #names = new Map<string, string>();
  readonly #document: ApiDocument;

  constructor(document: ApiDocument) {
    this.#document = document;
  }

  #define(reference: string): string {
    let name = this.#names.get(reference);
    if (name === undefined) {
      name = reference.replace(/^#\/components\/schemas\//, "").replace(/\W/g, "_");
      while (name in this.definitions) name += "_";
      this.#names.set(reference, name);
      this.definitions[name] = {};
      this.definitions[name] = this.convert(this.#document.target(reference));
    }
    return `#/$defs/${name}`;
  }

  convert(schema: Json): Json {
    if (Array.isArray(schema)) return schema.map((part) => this.convert(part));
    if (!isObject(schema)) return schema;
    const result = Object.fromEntries(Object.entries(schema).filter(([key]) => !DROPPED.test(key)));
    if (typeof schema.$ref === "string") result.$ref = this.#define(schema.$ref);
    for (const key of SUBSCHEMAS) if (key in result) result[key] = this.convert(result[key]!);
    if (isObject(schema.patternProperties)) {
      result.patternProperties = mapValues(schema.patternProperties, (part) => this.convert(part));
    }
    if (isObject(schema.properties)) {
      const entries = Object.entries(schema.properties);
      const readOnly = entries.filter(([, part]) => this.#document.follow(part).readOnly).map(([key]) => key);
      const writable = Object.fromEntries(entries.filter(([key]) => !readOnly.includes(key)));
      result.properties = mapValues(writable, (part) => this.convert(part));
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
    if (schema.nullable === true && typeof schema.type === "string") result.type = [schema.type, "null"];
    return result;
  }
}
