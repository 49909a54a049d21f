import { isAuthentic } from "../approvals/signature.js";
import { claimedName } from "../approvals/trust.js";
import type { Deps } from "../deps.js";
import type { StoredEvent } from "../state/emitter.js";
import type { IntentEvent } from "../state/events.js";
import type { AnyState } from "../state/load.js";
import type { Grant } from "../state/signed-state.js";
import type { Signed, StopSignature } from "../state/statement.js";
import type { Head } from "../store/journal.js";
import { InfrastructureError, messageOf } from "../util/errors.js";
import { increment } from "../util/maps.js";
import { historyOf } from "./history.js";

export type AuditDeps = Pick<Deps, "journal" | "trust">;

export type KeptHead = Pick<Head, "id" | "seq" | "hash">;

/** The most faults reported for one journal. A forged one could have a fault in every event. */
const MOST_FAULTS = 20;

/** What one pass over a journal finds. */
class Inspection {
  readonly faults: string[] = [];
  signatures = 0;
  /** The time of the last event. */
  lastAt = 0;
  /** In a plan, the calls made under each scope. In a scope, the calls made by each plan. */
  readonly scopeUses = new Map<string, number>();
  readonly #grants: Grant[] = [];
  readonly #faulted = new Set<string>();
  #classes: string[] = [];

  constructor(
    private readonly deps: AuditDeps,
    readonly state: AnyState,
  ) {}

  report(fault: string): void {
    if (this.faults.length < MOST_FAULTS) this.faults.push(fault);
  }

  take(event: StoredEvent): void {
    this.lastAt = event.at;
    const fault = this.#faultOf(event);
    if (fault) this.report(`event ${event.seq}: ${fault}`);
  }

  #faultOf(event: StoredEvent): string | undefined {
    switch (event.type) {
      case "submitted":
        this.#classes = Object.values(event.sealed.classes);
        return undefined;
      case "approved":
        return event.by !== "scope" && this.#classes.includes("irreversible")
          ? "a plan with an irreversible step is approved by policy"
          : undefined;
      case "signed":
        return this.#signatureFault(event.signature, event.at);
      case "granted": {
        const grant = this.state.grants[this.#grants.length]!;
        this.#grants.push(grant);
        const isReported = grant.signatures.some(({ signature }) => this.#faulted.has(signature));
        const fault = isReported ? undefined : this.deps.trust.faultOf(grant, "record");
        return fault && `the approval does not count: ${fault}`;
      }
      case "stopping":
      case "ended":
        return event.signature && this.#stopFault(event.signature, event);
      case "used":
        return this.#count(event.plan);
      case "intent":
        return this.#authorityFault(event);
      default:
        return undefined;
    }
  }

  #signatureFault(signature: Signed, at: number): string | undefined {
    const fault = isAuthentic(signature)
      ? this.deps.trust.distrustOf(signature, at)
      : `the signature of ${claimedName(signature.statement)} is not valid`;
    this.signatures++;
    if (fault) this.#faulted.add(signature.signature);
    return fault;
  }

  #stopFault(
    signature: StopSignature,
    event: { at: number; by?: string; reason?: string },
  ): string | undefined {
    const { store, id, as: user, reason } = signature.statement;
    const { state } = this;
    const isAbout = store === state.storeId && id === state.id && user?.name === event.by;
    return isAbout && event.reason?.endsWith(reason)
      ? this.#signatureFault(signature, event.at)
      : "its signature is for another stop";
  }

  #authorityFault({ tool, authority, reversibility, undoes }: IntentEvent): string | undefined {
    if (authority.by === "scope") return this.#count(authority.scope);
    if (authority.by !== "signature")
      return reversibility === "irreversible"
        ? `an irreversible call of ${tool} has no signature or scope`
        : undefined;
    const types = undoes === undefined ? ["plan", "amendment"] : ["undo"];
    const isSigned = this.#grants.some(
      ({ type, revision }) => types.includes(type) && revision === authority.revision,
    );
    return isSigned
      ? undefined
      : `a call of ${tool} rests on revision ${authority.revision}, which nobody had signed`;
  }

  #count(other: string): undefined {
    increment(this.scopeUses, other);
  }
}

/** Inspects journals, and checks each plan's calls against the records of the scopes that it used. */
export function auditorOf(deps: AuditDeps): (head: Head, kept?: KeptHead) => Promise<Inspection> {
  const scopes = new Map<string, Inspection>();

  async function inspect(head: Head, kept?: KeptHead): Promise<Inspection> {
    const { state, events } = historyOf(deps, head);
    const inspection = new Inspection(deps, state);
    try {
      for await (const { event, entry } of events) {
        inspection.take(event);
        if (entry.seq === kept?.seq && entry.hash !== kept.hash)
          inspection.report(`it was rewritten: event ${kept.seq} is not the one in the earlier audit`);
      }
      if (kept && state.seq < kept.seq)
        inspection.report(`it ends at event ${state.seq}, and had ${kept.seq} in the earlier audit`);
    } catch (error) {
      if (error instanceof InfrastructureError) throw error;
      inspection.report(messageOf(error));
    }
    if (state.kind === "scope") scopes.set(state.id, inspection);
    else {
      for (const [scope, calls] of inspection.scopeUses) {
        const fault = await scopeFault(scope, state.id, calls);
        if (fault) inspection.report(`its calls rest on scope ${scope}, ${fault}`);
      }
    }
    return inspection;
  }

  async function scopeFault(id: string, plan: string, calls: number): Promise<string | undefined> {
    const recorded = (): number => scopes.get(id)?.scopeUses.get(plan) ?? 0;
    // A plan that is running may have used the scope since that was read.
    if (recorded() < calls && !scopes.get(id)?.faults.length) {
      const head = await deps.journal.head({ id: String(id) });
      if (head?.kind === "scope") await inspect(head);
    }
    const scope = scopes.get(id);
    if (!scope) return "which is not in the store";
    if (scope.faults.length > 0) return `which does not verify: ${scope.faults[0]}`;
    if (scope.state.grants.length === 0) return "which nobody signed";
    return recorded() < calls ? `which records ${recorded()} of those ${calls} calls` : undefined;
  }

  return inspect;
}
