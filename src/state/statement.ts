import { z } from "zod/v4";
import type { Json } from "../util/json.js";

const answerSchema = z.strictObject({
  /** `approve` and `skip` answer any request but one about an outcome, which takes `done`, `retry` or `skip`. */
  action: z.enum(["approve", "skip", "done", "retry"]),
  /** The one call that it resolves. Absent means each call in the request. */
  call: z.int().optional(),
  /** For a plan: the digest of what its review showed beside it, and what becomes of calls that other plans have sent. */
  preview: z.string().optional(),
  repeats: z.enum(["skip", "send"]).optional(),
  result: (z.unknown() as z.ZodType<Json>).optional(),
});

export const LONGEST_COMMENT = 1000;

const statementSchema = z.strictObject({
  store: z.string(),
  id: z.string(),
  revision: z.int(),
  digest: z.string(),
  answer: answerSchema,
  approver: z.string(),
  publicKey: z.string(),
  /** Who asked, so that the journal cannot later name someone else. */
  requester: z.strictObject({ name: z.string(), publicKey: z.string().optional() }),
  /** Milliseconds since 1970. */
  expiresAt: z.int(),
  comment: z.string().max(LONGEST_COMMENT).optional(),
});

export const signatureSchema = z.strictObject({ statement: statementSchema, signature: z.string() });

export type Answer = z.infer<typeof answerSchema>;
export type Statement = z.infer<typeof statementSchema>;
export type Signature = z.infer<typeof signatureSchema>;
export type Requester = Statement["requester"];
