import { userInfo } from "node:os";
import { z } from "zod/v4";
import { tenantWords } from "../plan/owner.js";
import { selectorShape } from "../policy/rule.js";
import { compileSelector } from "../policy/selector.js";
import type { Covered } from "../state/covered.js";
import type { AnyState } from "../state/load.js";
import type { Grant } from "../state/signed-state.js";
import type { Requester, Signatory, Signature, Signed } from "../state/statement.js";
import { InputError, RefusedError } from "../util/errors.js";
import { parseIsoTime } from "../util/iso-time.js";
import { didYouMean } from "../util/suggest.js";
import { PUBLIC_KEY, type Keyring } from "./keys.js";
import { fingerprintOf, isAuthentic } from "./signature.js";

const NOT_A_TIME = "must be an ISO date or date-time, such as 2027-01-31";

export const approverSchema = z.strictObject({
  name: z.string().min(1),
  publicKey: z.string().regex(PUBLIC_KEY, "must be a key as `asplanned keys show` prints it"),
  roles: z.array(z.string().min(1)).optional(),
  vouches: z
    .boolean()
    .describe("The key is an application's, and may sign for the users whom that has signed in.")
    .optional(),
  tenant: z.string().min(1).describe("The key signs only for this tenant.").optional(),
  retired: z
    .string({ error: NOT_A_TIME })
    .refine(parseIsoTime, NOT_A_TIME)
    .describe("The key signs nothing more. What it signed up to this ISO date or date-time still verifies.")
    .optional(),
  keeps: z
    .array(z.string())
    .describe(
      "With retired: the signatures that may still allow calls, as `asplanned keys retire` prints them.",
    )
    .optional(),
});

export const quorumSchema = z.strictObject({
  ...selectorShape,
  approvals: z.int().min(1).describe("How many people must sign, not counting the requester."),
  role: z.string().min(1).describe("Only approvers with this role count.").optional(),
});

export type Approver = z.infer<typeof approverSchema>;
export type QuorumRule = z.infer<typeof quorumSchema>;

/** Somebody as a quorum counts them. A key that `vouches` is no person itself. */
export type Counted = Pick<Approver, "name" | "roles" | "vouches">;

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

export const claimedName = ({ approver, as: user }: Signatory): string => user?.name ?? approver;

function overreachOf({ vouches, tenant }: Approver, statement: Signatory): string | undefined {
  if (statement.as && !vouches) return "may not sign for a user: its entry in approvers lacks vouches: true";
  return tenant !== undefined && tenant !== statement.tenant
    ? `signs only for tenant ${tenant}, and this has ${tenantWords(statement.tenant)}`
    : undefined;
}

/** Whose signatures count, and how many are needed. */
export class Trust {
  #approvers: readonly Approver[] | undefined;
  readonly #verified = new WeakSet<Grant>();

  constructor(
    approvers: readonly Approver[] | undefined,
    private readonly quorum: readonly QuorumRule[],
    private readonly keyring: Keyring,
    private readonly clock: () => number,
  ) {
    this.#approvers = approvers;
  }

  /** From now on the local key counts only as it is now, and only if it has a passphrase. */
  pinProtectedKey(): void {
    const key = this.keyring.info();
    this.#approvers ??= key?.isProtected ? [{ name: userName(), publicKey: key.publicKey }] : [];
  }

  get trustsAnyone(): boolean {
    return this.#approvers?.some(({ retired }) => retired === undefined) ?? true;
  }

  /** Undefined for a key that is not listed. One that is listed twice is retired if either entry says so. */
  approverOf(publicKey: string | undefined): Approver | undefined {
    const entries = this.#approvers?.filter((approver) => approver.publicKey === publicKey);
    if (entries) return entries.find(({ retired }) => retired !== undefined) ?? entries[0];
    return publicKey !== undefined && publicKey === this.keyring.info()?.publicKey
      ? { name: userName(), publicKey }
      : undefined;
  }

  /** The key's holder, or the user whom it vouches for. Undefined if the configuration does not let it say that. */
  signerOf({ publicKey, as: user }: Signatory): Counted | undefined {
    const approver = this.approverOf(publicKey);
    return user && approver ? (approver.vouches ? user : undefined) : approver;
  }

  /** The name in a statement is the signer's own claim, so the configuration's is used where there is one. */
  nameOf(statement: Signatory): string {
    return this.signerOf(statement)?.name ?? `${claimedName(statement)} (key not trusted)`;
  }

  /** The public keys that a name stands for: none, for a user. A public key stands for itself, listed or not. Throws InputError. */
  keysOf(signer: string): string[] {
    if (PUBLIC_KEY.test(signer)) return [signer];
    const known = this.#approvers ?? [this.approverOf(this.keyring.info()?.publicKey) ?? []].flat();
    const keys = known.filter(({ name }) => name === signer).map(({ publicKey }) => publicKey);
    if (keys.length > 0 || known.some(({ vouches }) => vouches)) return keys;
    const hint = didYouMean(
      signer,
      known.map(({ name }) => name),
    );
    throw new InputError(
      `There is no approver ${JSON.stringify(signer)}${hint || ". For one who was removed, give the public key."}`,
    );
  }

  /** Throws RefusedError if the key is listed, and may not sign this. */
  checkMaySign(statement: Signatory): void {
    const approver = this.approverOf(statement.publicKey);
    const why =
      approver?.retired === undefined
        ? approver && overreachOf(approver, statement)
        : "is retired, and signs nothing new";
    if (why) throw new RefusedError("signature", `This key of ${approver!.name} ${why}.`);
  }

  /** As `checkMaySign`, and throws for a key that is not listed too. */
  checkTrusted(statement: Signatory): void {
    if (!this.approverOf(statement.publicKey))
      throw new RefusedError("signature", `The key ${statement.publicKey} is not one of the approvers'.`);
    this.checkMaySign(statement);
  }

  /**
   * Why the key's signature does not count, if it does not. `recordedAt` is the journal's word, which a retired key's
   * holder could back-date. So it is given only to judge the past, and a call needs a signature that `keeps` lists.
   */
  distrustOf(signature: Signed, recordedAt = Infinity): string | undefined {
    const { publicKey, approver: claimed } = signature.statement;
    const approver = this.approverOf(publicKey);
    if (!approver) return `it is signed by a key that is not trusted (${publicKey}, named ${claimed})`;
    const { name, retired, keeps } = approver;
    const overreach = overreachOf(approver, signature.statement);
    if (overreach) return `it is signed by the key of ${name}, which ${overreach}`;
    if (retired === undefined || recordedAt <= parseIsoTime(retired)!.end) return undefined;
    if (keeps?.includes(fingerprintOf(signature))) return undefined;
    return recordedAt === Infinity
      ? `it is signed by a retired key of ${name}, whose keeps does not list ${fingerprintOf(signature)}`
      : `it is signed by a key of ${name} after that was retired (${retired})`;
  }

  /** The local user, as the author of a request. */
  localRequester(): Requester {
    const publicKey = this.keyring.info()?.publicKey;
    return {
      name: this.approverOf(publicKey)?.name ?? userName(),
      ...(publicKey !== undefined && { publicKey }),
    };
  }

  namesOfRequester({ publicKey, name, others = [] }: Requester): string[] {
    return [this.approverOf(publicKey)?.name ?? name, ...others];
  }

  /** The listed people who may sign for this tenant today. An application's users are not listed. */
  peopleFor(tenant: string | undefined): Counted[] {
    return (this.#approvers ?? []).filter(
      (each) =>
        !each.vouches &&
        this.approverOf(each.publicKey)!.retired === undefined &&
        (each.tenant ?? tenant) === tenant,
    );
  }

  /** Who is behind those of the signatures that count. */
  signersOf(signatures: readonly Signature[], recordedAt?: number): Counted[] {
    return signatures
      .filter((signature) => isAuthentic(signature) && !this.distrustOf(signature, recordedAt))
      .flatMap(({ statement }) => this.signerOf(statement) ?? []);
  }

  /** Each requirement that applies, and who has met it so far. */
  quorumOf(
    covered: readonly Covered[],
    signatures: readonly Signature[],
    requester: Requester,
    recordedAt?: number,
  ): QuorumStatus[] {
    return this.quorumAmong(covered, this.signersOf(signatures, recordedAt), requester);
  }

  /** As `quorumOf`, taking it as given that these have signed. Two keys of one person count once. */
  quorumAmong(
    covered: readonly Covered[],
    signers: readonly Counted[],
    requester: Requester,
  ): QuorumStatus[] {
    const namesOf = (people: readonly Counted[]): string[] => [...new Set(people.map(({ name }) => name))];
    const rules = this.quorum.filter((rule) => {
      const selector = compileSelector(rule);
      return covered.some((call) => selector.coversTool(call) && selector.coversClass(call.reversibility));
    });
    if (rules.length === 0) return [{ approvals: 1, excludesRequester: false, signedBy: namesOf(signers) }];
    const requesters = this.namesOfRequester(requester);
    return rules.map(({ approvals, role }) => {
      const counted = signers.filter(
        ({ name, roles, vouches }) =>
          !vouches && !requesters.includes(name) && (role === undefined || roles?.includes(role)),
      );
      return { approvals, role, excludesRequester: true, signedBy: namesOf(counted) };
    });
  }

  /** Why a recorded grant does not hold today, if it does not: as a record of the past, or to allow calls. */
  faultOf({ covered, signatures, requester, at }: Grant, use: "record" | "calls"): string | undefined {
    const recordedAt = use === "record" ? at : undefined;
    const forged = signatures.find((signature) => !isAuthentic(signature));
    if (forged) return `the signature of ${claimedName(forged.statement)} is not valid`;
    const unmet = this.quorumOf(covered, signatures, requester, recordedAt).find((status) => !isMet(status));
    if (!unmet) return undefined;
    const distrust = signatures.map((signature) => this.distrustOf(signature, recordedAt)).find(Boolean);
    return distrust ?? `it has ${unmet.signedBy.length} of the ${unmet.approvals} signatures that it needs`;
  }

  /** Throws RefusedError unless every grant that the state rests on holds. Each is checked once. */
  verify(state: AnyState): void {
    for (const grant of state.grants) {
      if (grant.isReplaced || this.#verified.has(grant)) continue;
      const isOver = state.ended !== undefined || (state.kind === "scope" && state.isExpired(this.clock()));
      const fault = this.faultOf(grant, isOver ? "record" : "calls");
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
