import { z } from "zod";
import { planSchema } from "../dist/plan/document.js";
import { scopeSchema } from "../dist/plan/scope-document.js";
import { configSchema } from "../dist/config/config.js";

/** The files of schemas/, by name. Draft-07 is the dialect that editors know best. */
export function editorSchemas() {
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
