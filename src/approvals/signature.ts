import QuickLRU from "quick-lru";
import { LONGEST_COMMENT, type Signatory, type Signed } from "../state/statement.js";
import { sha256 } from "../util/digest.js";
import { InputError } from "../util/errors.js";
import { canonicalJson } from "../util/json.js";
import { isSignedBy, type Signer } from "./keys.js";

/** The prefix keeps a signature made for anything else from passing as an approval. */
function textOf(statement: Signatory): string {
  return `asplanned approval 1\n${canonicalJson(statement)}`;
}

/** A comment as it is signed, or undefined for an empty one. Throws InputError. */
export function commentOf(given: unknown = ""): string | undefined {
  if (typeof given === "string" && given.length <= LONGEST_COMMENT)
    return given.trim().toWellFormed() || undefined;
  throw new InputError(`A comment must be text of ${LONGEST_COMMENT} characters at most.`);
}

/** Names one signature in the configuration. Not even the key's holder can make another with the same. */
export function fingerprintOf({ statement }: Signed): string {
  return sha256(textOf(statement)).slice(0, 48);
}

export async function signStatement<Said extends Signatory>(
  statement: Said,
  signer: Signer,
): Promise<Signed<Said>> {
  return { statement, signature: await signer.sign(textOf(statement)) };
}

/** Signatures that have been verified. Every load of a plan checks all of its signatures, and each check is slow. */
const authentic = new QuickLRU<string, true>({ maxSize: 10_000 });

export function isAuthentic({ statement, signature }: Signed): boolean {
  const text = textOf(statement);
  const key = sha256(`${text}\n${signature}`);
  if (authentic.get(key)) return true;
  if (!isSignedBy(statement.publicKey, text, signature)) return false;
  authentic.set(key, true);
  return true;
}
