import { checkTenant } from "../approvals/signatory.js";
import { userName } from "../approvals/trust.js";
import { parseUser, type User } from "../approvals/user.js";
import type { Deps } from "../deps.js";
import type { ReviewSigning } from "../review/review.js";
import { signingOf, type SigningContext } from "../review/signing.js";
import { loadState, type AnyState } from "../state/load.js";
import { RefusedError } from "../util/errors.js";

export interface ReaderOptions {
  /** Refuses a plan or scope that is not this tenant's, as if it did not exist. */
  tenant?: string | undefined;
  /** Has `signing` tell whether this one can sign: `local` for the local key, a public key, or an application's user. */
  signer?: string | User | undefined;
}

/** Throws InputError for a reader of another tenant. */
export function readerOf(
  { keyring, trust, config }: Deps,
  state: AnyState,
  options: ReaderOptions,
): SigningContext["reader"] {
  const { signer } = options;
  checkTenant(state, options);
  if (signer === undefined) return undefined;
  if (typeof signer !== "string") {
    const user = parseUser("signer", signer);
    checkTenant(state, user);
    return user;
  }
  const publicKey = signer === "local" ? keyring.info()?.publicKey : signer;
  // With no list of approvers, the local key is made when it first signs.
  if (publicKey === undefined)
    return config.approvers ? { refusal: "This machine has no approver's key." } : { name: userName() };
  try {
    trust.checkTrusted({ approver: "", publicKey, tenant: state.tenant });
    return trust.approverOf(publicKey);
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
    return { refusal: error.message };
  }
}

export async function signing(
  deps: Deps,
  id: string,
  options: ReaderOptions & { digest?: string | undefined },
): Promise<ReviewSigning | undefined> {
  const [state, now] = [await loadState(deps, id), deps.clock()];
  const reader = readerOf(deps, state, options);
  const request = state.requestAt(now);
  return request && signingOf(state, options.digest ?? request.digest, { trust: deps.trust, now, reader });
}
