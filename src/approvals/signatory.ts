import type { Deps } from "../deps.js";
import { notFound, type AnyState } from "../state/load.js";
import type { Signatory } from "../state/statement.js";
import { optionalName } from "../util/names.js";
import type { Signer } from "./keys.js";
import { parseUser, type User } from "./user.js";

export interface SignerOptions {
  /** Default: the local key. */
  signer?: Signer | undefined;
  /** Unlocks the local key. Default: ASPLANNED_PASSPHRASE. */
  passphrase?: string | undefined;
  /** The user for whom a key that `vouches` signs. */
  as?: User | undefined;
}

/** To a user of another tenant, a plan does not exist. Throws InputError. */
export function checkTenant(
  { id, tenant }: Pick<AnyState, "id" | "tenant">,
  asked: { tenant?: unknown },
): void {
  if ((optionalName("tenant", asked.tenant) ?? tenant) !== tenant) throw notFound(id);
}

/** The key that is to sign, and what its statement says of who signs. Throws if it may not. */
export function signatoryOf(
  { keyring, trust }: Pick<Deps, "keyring" | "trust">,
  state: AnyState,
  options: SignerOptions,
): { signer: Signer; signatory: Signatory } {
  const user = options.as === undefined ? undefined : parseUser("as", options.as);
  if (user) checkTenant(state, user);
  const signer = options.signer ?? keyring.signer(options.passphrase);
  const { publicKey } = signer;
  const signatory = {
    approver: trust.approverOf(publicKey)?.name ?? "",
    publicKey,
    ...(user && { as: { name: user.name, roles: user.roles } }),
    ...(state.tenant !== undefined && { tenant: state.tenant }),
  };
  trust.checkMaySign(signatory);
  return { signer, signatory };
}
