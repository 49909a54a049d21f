import { z } from "zod/v4";
import { CLASSES, type Reversibility, type ToolFacts } from "../plan/tool-contract.js";
import type { Json } from "../util/json.js";
import { rateSchema } from "../util/rate.js";

export function functionSchema<Signature>(): z.ZodCustom<Signature, Signature> {
  return z.custom<Signature>((value) => typeof value === "function");
}

const classSchema = z.enum(CLASSES);

/** What an operator states about a tool that has no TypeScript of its own. */
export const factsShape = {
  description: z.string().optional().describe("What the tool does, for the planner and the reviewer."),
  reversibility: classSchema.optional().describe("A tool without a class is irreversible."),
  externallyVisible: z.boolean().optional().describe("A third party sees the call, so it is irreversible."),
  idempotent: z.boolean().optional().describe("Sending a call again has no further effect."),
  capability: z.string().min(1).optional().describe("What an agent must be granted to use the tool."),
  sensitive: z
    .record(z.string(), z.array(z.string()))
    .optional()
    .describe("Argument name to the secrets that a plan may pass in it."),
  code: z
    .array(z.string().min(1))
    .optional()
    .describe("The arguments that are run as code. A model's plan may not leave them open."),
  once: z
    .array(z.string().min(1))
    .optional()
    .describe("The arguments that identify its effect. No plan sends the same values again."),
  pinContent: z
    .array(z.string().min(1))
    .optional()
    .describe("The arguments that name files whose text is shown and signed."),
  fetches: z.string().min(1).optional().describe("The tool only reads the address in this argument."),
  timeoutMs: z.int().positive().optional().describe("How long one call may take."),
  rate: rateSchema.optional().describe("The most calls that one process sends in a time, such as 10/s."),
  statuses: z
    .strictObject({
      refused: z
        .array(z.int().min(400).max(599))
        .optional()
        .describe("The service did no work. Left out: 400, 401, 403, 404, 422 and 429."),
      unknown: z
        .array(
          z.union([z.int().min(300).max(599), z.literal("5xx")], { error: "must be 300 to 599, or 5xx" }),
        )
        .optional()
        .describe("A write may or may not have happened. Left out: 302 and 5xx."),
    })
    .optional()
    .describe("What the service's HTTP statuses mean."),
  escalate: z
    .union([z.string().min(1), functionSchema<NonNullable<ToolFacts["escalate"]>>()], {
      error: "must be a CEL expression over args, or a function",
    })
    .optional()
    .describe("A CEL expression over args. True makes that call irreversible."),
};

export type DeclaredFacts = z.infer<z.ZodObject<typeof factsShape>>;

/** A class alone, or an object of facts. */
export function classOrFacts<Facts extends z.ZodObject>(
  facts: Facts,
): z.ZodType<z.output<Facts> | Reversibility, z.input<Facts> | Reversibility> {
  return z.union([classSchema, facts], {
    error: ({ input }) =>
      typeof input === "object" && input !== null
        ? firstFault(facts, input)
        : `must be ${CLASSES.join(", ")} or an object of facts, not ${JSON.stringify(input)}`,
  });
}

/** A failed union says only "Invalid input", so its message is taken from the branch that was meant. */
function firstFault(schema: z.ZodType, input: unknown): string | undefined {
  const issue = schema.safeParse(input).error?.issues[0];
  return issue && [issue.path.join("."), issue.message].filter(Boolean).join(": ");
}

export function factsIn<Facts extends DeclaredFacts>(
  entry: Facts | Reversibility | undefined,
): Partial<Facts> {
  return typeof entry === "string" ? ({ reversibility: entry } as Partial<Facts>) : (entry ?? {});
}

export const secretSchema = z.strictObject({
  secret: z.string().min(1).describe("The name of the environment variable that holds it."),
  prefix: z.string().optional().describe('Text to put before it, such as "Bearer ".'),
});

const settingSchema = z.union([z.string(), z.number(), z.boolean(), secretSchema], {
  error: 'must be text or { secret: NAME }; in YAML, a "{placeholder}" needs its quotes',
});

export const settingsSchema = z.record(z.string(), settingSchema);
export type Setting = z.infer<typeof settingSchema>;
export type Settings = z.infer<typeof settingsSchema>;

export const jsonSchema = z.json() as z.ZodType<Json, Json>;

export const declaredToolShape = {
  name: z.string().min(1).describe("The name that plans use."),
  input: z
    .union(
      [z.record(z.string(), z.unknown()), z.custom<z.core.$ZodType>((value) => value instanceof z.ZodType)],
      { error: "must be a JSON Schema or a zod schema" },
    )
    .optional()
    .describe("The arguments, as a JSON Schema. Left out: none."),
  ...factsShape,
};

export const selectionShape = {
  prefix: z.string().optional().describe('Tools are named <prefix>_<tool>. "" leaves the names as they are.'),
  include: z.array(z.string().min(1)).optional().describe("Only these tools. * matches any text."),
  exclude: z.array(z.string().min(1)).optional().describe("Never these tools. * matches any text."),
};

export const httpUrlSchema = z.string().regex(/^https?:\/\//i, "must start with http:// or https://");
