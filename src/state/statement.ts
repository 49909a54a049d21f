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

const personSchema = z.strictObject({ name: z.string(), roles: z.array(z.string()) });

const statementSchema = z.strictObject({
  store: z.string(),
  tenant: z.string().optional(),
  id: z.string(),
  revision: z.int(),
  digest: z.string(),
  answer: answerSchema,
  approver: z.string(),
  publicKey: z.string(),
  /** The user whom the key vouches for. */
  as: personSchema.optional(),
  /** Who asked, so that the journal cannot later name someone else. `isUser` if an application named them. */
  requester: z.strictObject({
    name: z.string(),
    publicKey: z.string().optional(),
    isUser: z.literal(true).optional(),
    /** Further users who have directed the plan's agent. */
    others: z.array(z.string()).optional(),
  }),
  /** Milliseconds since 1970. */
  expiresAt: z.int(),
  comment: z.string().max(LONGEST_COMMENT).optional(),
  /** Why the calls are skipped. It is no part of the answer, so signatures with different reasons add up. */
  reason: z.string().optional(),
});

export const signatureSchema = z.strictObject({ statement: statementSchema, signature: z.string() });

export type Answer = z.infer<typeof answerSchema>;
export type Statement = z.infer<typeof statementSchema>;
export type Signature = z.infer<typeof signatureSchema>;
export type Requester = Statement["requester"];
export type Person = z.infer<typeof personSchema>;

/** What every signed statement says of who made it, and for which tenant. */
export type Signatory = Pick<Statement, "approver" | "publicKey" | "as" | "tenant">;

export interface Signed<Said extends Signatory = Signatory> {
  statement: Said;
  signature: string;
}

/** That a user stopped a plan or scope. A stop needs no signature, but the log's word on who made it does. */
export type StopSignature = Signed<Signatory & Pick<Statement, "store" | "id"> & { reason: string }>;

export const namesOf = ({ name, others = [] }: Requester): string[] => [name, ...others];
