import { z } from "zod/v4";
import { durationMs, durationSchema } from "../util/duration.js";
import { parseIsoTime } from "../util/iso-time.js";
import type { Json } from "../util/json.js";
import {
  callShape,
  constraintSchema,
  limitsSchema,
  walkSteps,
  type Constraint,
  type PlacedStep,
  type PlanDocument,
} from "./document.js";

const entrySchema = z.strictObject({
  tool: z.string().min(1),
  ...callShape,
  limits: limitsSchema
    .extend({ per: durationSchema.describe("Makes the limits a rolling window.").optional() })
    .describe("Counted across all runs. Without calls, the entry allows one call.")
    .optional(),
});

const valuesSchema = z.union(
  [
    z.union([z.string(), z.number(), z.boolean()]).transform((value): Constraint => ({ in: [value] })),
    z.array(z.unknown() as z.ZodType<Json>).transform((values): Constraint => ({ in: values })),
    constraintSchema,
  ],
  { error: "must be a value, a list of values or a constraint" },
);

export const scopeSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1).optional(),
  scope: z.string().min(1).max(128).describe("The scope's name."),
  purpose: z.string().describe("What the scope is for, for the reviewer.").optional(),
  expires: z
    .string({ error: "is required: a scope must expire. Give a length of time such as 30d, or an ISO date" })
    .describe("A length of time from the signature, such as 30d, or an ISO date or date-time."),
  runbook: z.string().describe("Limits the scope to this file's exact content.").optional(),
  allow: z
    .array(entrySchema)
    .describe("The calls that need no further approval. Left out: the runbook's steps.")
    .optional(),
  params: z
    .record(z.string(), valuesSchema)
    .describe("Without allow: each parameter of the runbook to its value, a list of values or a constraint.")
    .optional(),
  limits: z
    .strictObject({
      runs: z.int().min(1).max(1_000_000).describe("The most plans that may run under it."),
      per: durationSchema.describe("Makes the limit a rolling window.").optional(),
    })
    .describe("Without allow: how often the runbook may run. Default: once.")
    .optional(),
});

export type ParsedScope = z.infer<typeof scopeSchema>;
export type ScopeEntry = z.infer<typeof entrySchema>;

/** As it is stored. A scope that was written without `allow` has `params`, `limits` and an entry for each step. */
export type ScopeDocument = ParsedScope & { allow: ScopeEntry[] };

/** The steps that make calls, in the order of the entries that are made from them. */
export function callingSteps(runbook: PlanDocument): PlacedStep[] {
  return [...walkSteps(runbook)].filter(({ step }) => step.tool !== undefined);
}

/** When a scope that is signed now runs out. Undefined if `expires` cannot be read. */
export function scopeExpiry({ expires }: ParsedScope, now: number): number | undefined {
  return durationSchema.safeParse(expires).success ? now + durationMs(expires) : parseIsoTime(expires)?.end;
}
