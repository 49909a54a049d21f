import { z } from "zod";
import { planSchema } from "../plan/document.js";
import { scopeSchema } from "../plan/scope-document.js";
import { configSchema } from "./config.js";

/** The files of schemas/, by name. Draft-07 is the dialect that editors know best. */
export function editorSchemas(): Record<string, object> {
  const schemas = { plan: planSchema, scope: scopeSchema, config: configSchema };
  return Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [
      `${name}.schema.json`,
      {
        title: `asplanned ${name}`,
        ...z.toJSONSchema(schema, { target: "draft-7", io: "input", unrepresentable: "any" }),
      },
    ]),
  );
}
