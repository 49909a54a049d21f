import { z } from "zod";
import { sha256 } from "../util/digest.js";
import { canonicalJson, type Json } from "../util/json.js";
import { isSignedBy, type Signer } from "./keys.js";

const answerSchema = z.strictObject({
  /** `approve` and `skip` answer any request but one about an outcome, which takes `done`, `retry` or `skip`. */
  action: z.enum(["approve", "skip", "done", "retry"]),
  /** The one call that it resolves. Absent means each call in the request. */
  call: z.int().optional(),
  result: (z.unknown() as z.ZodType<Json>).optional(),
});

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
});

export const signatureSchema = z.strictObject({ statement: statementSchema, signature: z.string() });

export type Answer = z.infer<typeof answerSchema>;
export type Statement = z.infer<typeof statementSchema>;
export type Signature = z.infer<typeof signatureSchema>;
export type Requester = Statement["requester"];

/** The prefix keeps a signature made for anything else from passing as an approval. */
function textOf(statement: Statement): string {
  return `asplanned approval 1\n${canonicalJson(statement)}`;
}

export async function signStatement(statement: Statement, signer: Signer): Promise<Signature> {
  return { statement, signature: await signer.sign(textOf(statement)) };
}

/** Each load of a plan meets all of its signatures again, and checking one takes longer than a commit. */
const authentic = new Set<string>();

export function isAuthentic({ statement, signature }: Signature): boolean {
  const text = textOf(statement);
  const key = sha256(`${text}\n${signature}`);
  if (authentic.has(key)) return true;
  if (!isSignedBy(statement.publicKey, text, signature)) return false;
  if (authentic.size >= 10_000) authentic.clear();
  authentic.add(key);
  return true;
}
