import { userInfo } from "node:os";
import { z } from "zod";
import { selectorShape } from "../policy/rule.js";
import { compileSelector } from "../policy/selector.js";
import type { Covered } from "../state/covered.js";
import type { AnyState } from "../state/load.js";
import type { Grant } from "../state/signed-state.js";
import type { Requester, Signature } from "../state/statement.js";
import { RefusedError } from "../util/errors.js";
import { PUBLIC_KEY, type Keyring } from "./keys.js";
import { isAuthentic } from "./signature.js";

export const approverSchema = z.strictObject({
  name: z.string().min(1),
  publicKey: z.string().regex(PUBLIC_KEY, "must be a key as `asplanned keys show` prints it"),
  roles: z.array(z.string().min(1)).optional(),
});

export const quorumSchema = z.strictObject({
  ...selectorShape,
  approvals: z.int().min(1).describe("How many people must sign, not counting the requester."),
  role: z.string().min(1).describe("Only approvers with this role count.").optional(),
});

export type Approver = z.infer<typeof approverSchema>;
export type QuorumRule = z.infer<typeof quorumSchema>;

export interface QuorumStatus {
  approvals: number;
  role?: string;
  /** False for the plain case of one signature by anyone trusted. */
  excludesRequester: boolean;
  signedBy: string[];
}

export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return "local";
  }
}

/** Whose signatures count, and how many are needed. */
export class Trust {
  #approvers: readonly Approver[] | undefined;
  readonly #verified = new WeakSet<Grant>();

  constructor(
    approvers: readonly Approver[] | undefined,
    private readonly quorum: readonly QuorumRule[],
    private readonly keyring: Keyring,
  ) {
    this.#approvers = approvers;
  }

  /** From now on the local key counts only as it is now, and only if it has a passphrase. */
  pinProtectedKey(): void {
    const key = this.keyring.info();
    this.#approvers ??= key?.isProtected ? [{ name: userName(), publicKey: key.publicKey }] : [];
  }

  get trustsAnyone(): boolean {
    return this.#approvers?.length !== 0;
  }

  /** Undefined for a key that is not trusted. */
  approverOf(publicKey: string | undefined): Approver | undefined {
    if (this.#approvers) return this.#approvers.find((approver) => approver.publicKey === publicKey);
    return publicKey !== undefined && publicKey === this.keyring.info()?.publicKey
      ? { name: userName(), publicKey }
      : undefined;
  }

  /** The local user, as the author of a request. */
  localRequester(): Requester {
    const publicKey = this.keyring.info()?.publicKey;
    return {
      name: this.approverOf(publicKey)?.name ?? userName(),
      ...(publicKey !== undefined && { publicKey }),
    };
  }

  /** Each requirement that applies, and who has met it so far. Two keys of one person count once. */
  quorumOf(
    covered: readonly Covered[],
    signatures: readonly Signature[],
    requester: Requester,
  ): QuorumStatus[] {
    const signers = signatures
      .filter(isAuthentic)
      .flatMap(({ statement }) => this.approverOf(statement.publicKey) ?? []);
    const namesOf = (approvers: Approver[]): string[] => [...new Set(approvers.map(({ name }) => name))];
    const rules = this.quorum.filter((rule) => {
      const selector = compileSelector(rule);
      return covered.some((call) => selector.coversTool(call) && selector.coversClass(call.reversibility));
    });
    if (rules.length === 0) return [{ approvals: 1, excludesRequester: false, signedBy: namesOf(signers) }];
    const requesterName = this.approverOf(requester.publicKey)?.name ?? requester.name;
    return rules.map(({ approvals, role }) => {
      const counted = signers.filter(
        ({ name, roles }) => name !== requesterName && (role === undefined || roles?.includes(role)),
      );
      return { approvals, role, excludesRequester: true, signedBy: namesOf(counted) };
    });
  }

  /** Why a recorded grant does not hold today, if it does not. */
  faultOf({ covered, signatures, requester }: Grant): string | undefined {
    const forged = signatures.find((signature) => !isAuthentic(signature));
    if (forged) return `the signature of ${forged.statement.approver} is not valid`;
    const unmet = this.quorumOf(covered, signatures, requester).find((status) => !isMet(status));
    if (!unmet) return undefined;
    const untrusted = signatures.find(({ statement }) => !this.approverOf(statement.publicKey));
    return untrusted
      ? `it is signed by a key that is not trusted (${untrusted.statement.publicKey}, named ${untrusted.statement.approver})`
      : `it has ${unmet.signedBy.length} of the ${unmet.approvals} signatures that it needs`;
  }

  /** Throws RefusedError unless every grant that the state rests on holds. Each is checked once. */
  verify(state: AnyState): void {
    for (const grant of state.grants) {
      if (grant.isReplaced || this.#verified.has(grant)) continue;
      const fault = this.faultOf(grant);
      if (fault)
        throw new RefusedError(
          "signature",
          `The approval of ${state.kind} ${state.id} does not count: ${fault}.`,
        );
      this.#verified.add(grant);
    }
  }
}

export function isMet({ approvals, signedBy }: QuorumStatus): boolean {
  return signedBy.length >= approvals;
}
