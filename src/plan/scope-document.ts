import { z } from "zod";
import { durationMs, durationSchema } from "../util/duration.js";
import { parseIsoTime } from "../util/iso-time.js";
import { callShape, limitsSchema } from "./document.js";

const entrySchema = z.strictObject({
  tool: z.string().min(1),
  ...callShape,
  limits: limitsSchema
    .extend({ per: durationSchema.describe("Makes the limits a rolling window.").optional() })
    .describe("Counted across all runs. Without calls, the entry allows one call.")
    .optional(),
});

export const scopeSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1).optional(),
  scope: z.string().min(1).max(128).describe("The scope's name."),
  purpose: z.string().describe("What the scope is for, for the reviewer.").optional(),
  expires: z
    .string({ error: "is required: a scope must expire. Give a length of time such as 30d, or an ISO date" })
    .describe("A length of time from the signature, such as 30d, or an ISO date or date-time."),
  runbook: z.string().describe("Limits the scope to this file's exact content.").optional(),
  allow: z.array(entrySchema).describe("The calls that need no further approval."),
});

export type ScopeDocument = z.infer<typeof scopeSchema>;
export type ScopeEntry = z.infer<typeof entrySchema>;

/** When a scope that is signed now runs out. Undefined if `expires` cannot be read. */
export function scopeExpiry({ expires }: ScopeDocument, now: number): number | undefined {
  return durationSchema.safeParse(expires).success ? now + durationMs(expires) : parseIsoTime(expires)?.end;
}
