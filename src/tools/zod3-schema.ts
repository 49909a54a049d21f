import { z } from "zod/v4";
import type { z as z3 } from "zod/v3";
import type { JsonObject } from "../util/json.js";
import lazy from "../util/lazy-modules.cjs";
import { mapValues } from "./source-support.js";

export function isZod3(schema: unknown): schema is z3.ZodTypeAny {
  return typeof schema === "object" && schema !== null && "_def" in schema && !("_zod" in schema);
}

function parserOf(schema: z3.ZodTypeAny): (value: unknown, context: z.RefinementCtx) => unknown {
  return (value, context) => {
    const parsed = schema.safeParse(value);
    for (const { path, message } of parsed.error?.issues ?? []) {
      context.addIssue({ code: "custom", path, message });
    }
    return parsed.data;
  };
}

/** A zod 4 schema that parses as the zod 3 one does, with each transform applied once. */
export function fromZod3(schema: z3.ZodTypeAny): z.ZodType {
  // zod 3 has no JSON Schema export. LangChain, whose tools often use zod 3, has one.
  const { $schema: _, ...described } = lazy.langChainJsonSchema().toJsonSchema(schema) as JsonObject;
  // zod 3 has no public way to tell what an object does with unknown keys.
  const { shape, unknownKeys, catchall } = schema._def as Partial<z3.ZodObjectDef>;
  if (!shape || (catchall!._def as { typeName?: string }).typeName !== "ZodNever") {
    return z.looseObject({}).transform(parserOf(schema)).meta(described);
  }
  // Field by field, a plan's known arguments can be parsed while the others have no value yet.
  const fields = mapValues(shape(), (field) => z.unknown().optional().transform(parserOf(field)));
  const objectOf = { strip: z.object, strict: z.strictObject, passthrough: z.looseObject }[unknownKeys!];
  return objectOf(fields).meta(described);
}
