import type { Owner } from "../plan/owner.js";
import { Stream, type JournalEvent, type Timed } from "../store/stream.js";
import { jsonEqual, type JsonObject } from "../util/json.js";
import type { Covered } from "./covered.js";
import type { EventOf, SigningEvent } from "./events.js";
import { outlastsApproval, type Request } from "./request.js";
import type { Answer, Requester, Signature, Statement } from "./statement.js";

/** An answer that the journal says enough people signed. Trust decides whether it holds. */
export interface Grant {
  type: Request["type"];
  digest: string;
  revision: number;
  answer: Answer;
  signatures: Signature[];
  covered: Covered[];
  requester: Requester;
  /** The request's reasons, and the signers' reason for a skip. */
  askedBecause?: string[] | undefined;
  reason?: string | undefined;
  /** The plan that it approved was replaced, and needs approval anew. */
  isReplaced?: boolean;
  /** A write was sent under it. */
  hasWritten?: boolean;
  at: number;
  /** When the first of its signatures runs out. */
  expiresAt: number;
}

/** What plans and scopes have in common: requests, and the signatures that answer them. */
export abstract class SignedState<Event extends JournalEvent = JournalEvent> extends Stream<
  Event | SigningEvent
> {
  abstract readonly resolved: Owner;
  revision = 0;
  requester: Requester = { name: "" };
  /** Those who count as requesters too from the next request on. */
  readonly laterRequesters: string[] = [];
  createdAt = 0;
  request: Request | undefined;
  requestedAt = 0;
  /** Signatures on the open request. */
  signatures: Signature[] = [];
  readonly grants: Grant[] = [];

  /** The kinds of call that granting the open request would allow. */
  abstract covered(): Covered[];

  abstract isExpired(now: number): boolean;

  /** The digest that the request must have, worked out afresh. */
  protected abstract expectedDigest(request: Request): string;

  protected abstract applyGrant(grant: Grant, request: Request, event: EventOf<"granted">): void;

  get tenant(): string | undefined {
    return this.resolved.tenant;
  }

  /** The request, while it can be answered. */
  requestAt(now: number): Request | undefined {
    return outlastsApproval(this.request) || !this.isExpired(now) ? this.request : undefined;
  }

  /** The part of a statement that the open request fixes. */
  subject(): Pick<Statement, "store" | "id" | "revision" | "digest" | "requester"> {
    const { storeId: store, id, requester, request } = this;
    const revision = this.revision + (request!.type === "amendment" ? 1 : 0);
    return { store, id, revision, digest: request!.digest, requester };
  }

  isAbout({ store, tenant, id, revision, digest, requester }: Statement): boolean {
    return (
      this.request !== undefined &&
      tenant === this.tenant &&
      jsonEqual({ store, id, revision, digest, requester } as JsonObject, this.subject() as JsonObject)
    );
  }

  /** The signatures on the open request that give this answer and have not run out. */
  signaturesFor(answer: Answer, now: number): Signature[] {
    return this.signatures.filter(
      ({ statement }) =>
        statement.expiresAt > now && jsonEqual(statement.answer as JsonObject, answer as JsonObject),
    );
  }

  protected closeRequest(): void {
    this.request = undefined;
    this.signatures = [];
    for (const name of this.laterRequesters.splice(0)) this.addRequester(name);
  }

  /** An open request keeps its requester, whom its signatures name. */
  protected addRequester(name: string): void {
    if (this.request) this.laterRequesters.push(name);
    else this.requester = { ...this.requester, others: [...(this.requester.others ?? []), name] };
  }

  protected foldSigning(event: Timed<SigningEvent>): void {
    if (event.type === "requested") {
      if (event.request.digest !== this.expectedDigest(event.request))
        throw new Error("the request does not match its digest");
      this.closeRequest();
      this.request = event.request;
      this.requestedAt = event.at;
    } else if (event.type === "signed") {
      if (!this.isAbout(event.signature.statement)) throw new Error("the signature is for something else");
      const kept = this.signatures.filter(({ signature }) => !event.withdraws?.includes(signature));
      this.signatures = [...kept, event.signature];
    } else {
      const { request, requester } = this;
      const { answer, at } = event;
      const signatures = this.signaturesFor(answer, at);
      if (!request || signatures.length === 0) throw new Error("nobody signed this answer");
      const expiresAt = Math.min(...signatures.map(({ statement }) => statement.expiresAt));
      const { digest, revision } = this.subject();
      const [{ type }, covered] = [request, this.covered()];
      const why = { askedBecause: request.reasons, reason: event.reason };
      const grant = { type, digest, revision, answer, signatures, covered, requester, at, expiresAt, ...why };
      this.grants.push(grant);
      this.closeRequest();
      this.applyGrant(grant, request, event);
    }
  }
}
