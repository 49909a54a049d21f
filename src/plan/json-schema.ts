import type { Ajv, ErrorObject, Options, ValidateFunction } from "ajv";
import type { Problem } from "../util/errors.js";
import { excerpt, isObject, type Json, type JsonObject, type Path } from "../util/json.js";
import lazy from "../util/lazy-modules.cjs";
import { getOrCreate } from "../util/maps.js";
import { childOf, parseArgumentPath, valueAt } from "../util/pointer.js";
import { re2 } from "../util/re2.js";
import { wrongType } from "./schema-problems.js";

// Ajv takes 40 ms to load, and a program with only zod tools never needs it.
const DIALECTS = { "draft-07": lazy.ajvDraft07, "2019-09": lazy.ajv2019, "2020-12": lazy.ajv2020 };
const validators = new Map<string, Ajv>();

/** A schema's patterns are run on text from a model, so they use linear-time RE2 wherever it can express them. */
const linearRegExp = Object.assign(
  (pattern: string, flags: string) => {
    try {
      const compiled = re2().compile(re2().translateRegExp(pattern));
      return { test: (text: string) => compiled.test(text), toString: () => pattern };
    } catch {
      return new RegExp(pattern, flags);
    }
  },
  { code: "linearRegExp" },
);

const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  useDefaults: true,
  ownProperties: true,
  addUsedSchema: false,
  validateSchema: false,
  logger: false,
  // 19.99 is not a multiple of 0.01 in binary.
  multipleOfPrecision: 6,
  code: { regExp: linearRegExp },
};

function validatorFor(dialect: keyof typeof DIALECTS, strict: boolean, useDefaults: boolean): Ajv {
  return getOrCreate(validators, `${dialect} ${strict} ${useDefaults}`, () => {
    const Validator = DIALECTS[dialect]();
    const ajv = new Validator({ ...OPTIONS, strictSchema: strict, useDefaults });
    // Only the reader of a data file acts on it.
    ajv.addKeyword({ keyword: "decimalMark", metaSchema: { enum: [".", ","] } });
    lazy.ajvFormats()(ajv);
    return ajv;
  });
}

function compile(
  { $schema, ...schema }: JsonObject,
  strict: boolean,
  useDefaults: boolean,
): ValidateFunction {
  // An asynchronous validator answers with a promise, which would pass for success.
  delete schema.$async;
  delete schema.default;
  const declared = typeof $schema === "string" ? $schema : "";
  if (/draft-0\d/.test(declared)) return validatorFor("draft-07", strict, useDefaults).compile(schema);
  if (declared.includes("2019-09")) return validatorFor("2019-09", strict, useDefaults).compile(schema);
  try {
    return validatorFor("2020-12", strict, useDefaults).compile(schema);
  } catch (error) {
    // Schemas that name no dialect often use draft-07's tuple form.
    if (declared) throw error;
    return validatorFor("draft-07", strict, useDefaults).compile(schema);
  }
}

function problemOf(
  { instancePath, keyword, params, message }: ErrorObject,
  root: Json,
  quoteValues: boolean,
): Problem {
  const path = instancePath === "" ? [] : parseArgumentPath(instancePath);
  const found = valueAt(root, path);
  const problemAt = (at: Path, text: string): Problem => {
    const value = quoteValues ? valueAt(root, at) : undefined;
    const isScalar = value !== undefined && typeof value !== "object";
    return { path: at, message: isScalar ? `${text}, not ${excerpt(value)}` : text };
  };
  switch (keyword) {
    case "required":
      return { path: [...path, String(params.missingProperty)], message: "is required" };
    case "additionalProperties":
      return problemAt([...path, String(params.additionalProperty)], "is not in the schema");
    case "type":
      return { path, message: wrongType(String(params.type).replace(",", " or "), found) };
    case "enum":
      return {
        path,
        message: `must be one of ${excerpt(params.allowedValues as Json, 200)}, not ${excerpt(found)}`,
      };
    default:
      return problemAt(path, message ?? `fails ${keyword}`);
  }
}

/**
 * Compiles a validator that fills defaults into the value it is given, unless `useDefaults` is false. Throws for a broken
 * schema and, with `strict`, for a keyword that is not known. With `quoteValues`, every problem with a scalar quotes it.
 */
export function compileJsonSchema(
  schema: JsonObject,
  { strict = false, quoteValues = false, useDefaults = true } = {},
): (value: Json) => Problem[] {
  const validate = compile(schema, strict, useDefaults);
  return (value) => {
    if (validate(value)) return [];
    const errors = (validate.errors ?? []).filter(({ keyword }) => keyword !== "anyOf" && keyword !== "if");
    return errors.map((error) => problemOf(error, value, quoteValues));
  };
}

/** The schema itself and the ones it refers to or is made of. */
function alternatives(root: JsonObject, schema: Json | undefined, seen = new Set<Json>()): JsonObject[] {
  if (!isObject(schema) || seen.has(schema)) return [];
  seen.add(schema);
  const { $ref, anyOf, oneOf, allOf } = schema;
  const target =
    typeof $ref === "string" && $ref.startsWith("#/") && valueAt(root, parseArgumentPath($ref.slice(1)));
  return [schema, ...[target, anyOf, oneOf, allOf].flat().flatMap((part) => alternatives(root, part, seen))];
}

/** The parts of a schema that describe the value at `path`. With `intoMaps`, a key that is not declared may have one too. */
export function schemasAt(root: JsonObject, path: Path, intoMaps = false): JsonObject[] {
  let schemas = alternatives(root, root);
  for (const key of path) {
    schemas = schemas.flatMap((schema) => {
      const { properties, prefixItems, items, additionalProperties } = schema;
      const element = /^\d+$/.test(String(key))
        ? (([prefixItems, items].filter(Array.isArray).flat()[Number(key)] as Json | undefined) ?? items)
        : undefined;
      return alternatives(root, childOf(properties, key) ?? element ?? (intoMaps && additionalProperties));
    });
  }
  return schemas;
}

/** The names of the properties that any of these schemas declares. */
export function propertiesOf(schemas: readonly JsonObject[]): string[] {
  return schemas.flatMap(({ properties }) => (isObject(properties) ? Object.keys(properties) : []));
}

export function defaultAt(root: JsonObject, path: Path): Json | undefined {
  return schemasAt(root, path).find((schema) => schema.default !== undefined)?.default;
}
