import { Envelope } from "../divergence/envelope.js";
import { loosenessOfEnvelope } from "../divergence/looseness.js";
import { Bounds, UsageCounter, type Usage } from "../divergence/usage.js";
import type { PlanDocument } from "../plan/document.js";
import type { Owner } from "../plan/owner.js";
import type { Setting } from "../plan/resolved-plan.js";
import { callingSteps, type ScopeDocument, type ScopeEntry } from "../plan/scope-document.js";
import type { Reversibility, ToolPin } from "../plan/tool-contract.js";
import type { Details, Listing, Stream, Timed } from "../store/stream.js";
import { digestOf } from "../util/digest.js";
import { durationMs } from "../util/duration.js";
import { own, type JsonObject } from "../util/json.js";
import { increment } from "../util/maps.js";
import type { ReadOnly } from "../util/read-only.js";
import type { Covered } from "./covered.js";
import { detailsOf } from "./details.js";
import type { SigningEvent, Stopper } from "./events.js";
import { RunbookTermsWriter, type RunbookTerms } from "./runbook-terms.js";
import { SignedState, type Grant } from "./signed-state.js";
import type { Requester } from "./statement.js";

/** Everything that a scope's signature covers. */
export interface ResolvedScope extends Setting, Owner {
  document: ScopeDocument;
  /** By entry, the highest class that its calls may have. */
  classes: Reversibility[];
  tools: Record<string, ToolPin>;
  /** The one plan that it is for, if it names a runbook. */
  runbook?: PlanDocument;
}

export type ScopeEvent =
  | SigningEvent
  | { type: "submitted"; sealed: ResolvedScope; requester: Requester }
  /** `args` holds only what the entry's limits count. */
  | { type: "used"; entry: number; args: JsonObject; plan: string; call?: number }
  /** Nothing happened in that call, so it gives its use back. */
  | { type: "released"; plan: string; call: number }
  | (Stopper & { type: "ended"; status: "revoked" | "rejected"; reason?: string });

type Used = Extract<ScopeEvent, { type: "used" }>;

export type ScopeStatus = "pending" | "approved" | "revoked" | "rejected" | "expired";

export interface ScopeSummary {
  name: string;
  purpose: string | undefined;
  agent: string;
}

/** One entry of a scope, and how much of it is used. */
class AllowanceWriter {
  readonly envelope: Envelope;
  readonly bounds: Bounds;
  readonly #usage = new UsageCounter();
  readonly #windowMs: number | undefined;
  readonly #uses: Timed<Used>[] = [];
  #oldest = 0;

  constructor(
    readonly index: number,
    readonly source: ScopeEntry,
    readonly reversibility: Reversibility,
    pin: ToolPin,
    /** The id of the runbook's step, if the entry was made from one. */
    readonly step: string | undefined,
  ) {
    this.envelope = new Envelope(source, pin.input);
    this.bounds = new Bounds(source.limits);
    this.#windowMs = source.limits?.per === undefined ? undefined : durationMs(source.limits.per);
  }

  /** What still counts at this time. Time must not go back between calls. */
  usageAt(now: number): Usage {
    for (; this.#windowMs !== undefined && this.#oldest < this.#uses.length; this.#oldest++) {
      const use = this.#uses[this.#oldest]!;
      if (use.at + this.#windowMs > now) break;
      this.#usage.add(this.bounds, use, -1);
    }
    return this.#usage;
  }

  /** Whether the window has moved on past the use that this call made. */
  hasLapsed(plan: string, call: number, now: number): boolean {
    const use = this.#uses.findLast((each) => each.call === call && each.plan === plan);
    return use !== undefined && use.at + (this.#windowMs ?? Infinity) <= now;
  }

  /** The arguments that its limits count, which are all that a use stores. */
  countedIn(args: JsonObject): JsonObject {
    const { sums, distinct } = this.bounds;
    const names = [...sums.map(({ path }) => path[0]!), ...distinct.map(([name]) => name!)];
    return Object.fromEntries(
      names.filter((name) => Object.hasOwn(args, name)).map((name) => [name, args[name]!]),
    );
  }

  use(used: Timed<Used>): void {
    this.#usage.add(this.bounds, used);
    this.#uses.push(used);
  }

  release(plan: string, call: number): void {
    const index = this.#uses.findLastIndex((use) => use.call === call && use.plan === plan);
    if (index >= this.#oldest) this.#usage.add(this.bounds, this.#uses.splice(index, 1)[0]!, -1);
  }
}

export type Allowance = ReadOnly<AllowanceWriter, "use" | "release">;

/** Everything known about one standing approval. */
class ScopeFold extends SignedState<ScopeEvent> {
  readonly kind = "scope";
  resolved!: ResolvedScope;
  digest = "";
  /** Narrowest first, so that a wide entry is left for the calls that only it takes. */
  byTightness: readonly Allowance[] = [];
  allowances: AllowanceWriter[] = [];
  /** By plan, how many calls it has made under the scope, in the order of their first. */
  readonly callsByPlan = new Map<string, number>();
  /** Set if it allows a runbook as a whole. */
  terms: RunbookTermsWriter | undefined;
  ended: Extract<ScopeEvent, { type: "ended" }> | undefined;

  get expiresAt(): number | undefined {
    return this.ended ? undefined : (this.grants[0]?.expiresAt ?? this.request?.expiresAt);
  }

  isExpired(now: number): boolean {
    return now >= (this.expiresAt ?? Infinity);
  }

  statusAt(now: number): ScopeStatus {
    if (this.ended) return this.ended.status;
    return this.isExpired(now) ? "expired" : this.grants.length > 0 ? "approved" : "pending";
  }

  covered(): Covered[] {
    return this.allowances.map(({ source, reversibility }) => ({
      name: source.tool,
      capability: own(this.resolved.tools, source.tool)?.capability,
      reversibility,
    }));
  }

  isRoutine(event: ScopeEvent): boolean {
    return event.type === "used" || event.type === "released";
  }

  listing(): Listing & { summary: ScopeSummary } {
    const { document, agent } = this.resolved;
    const summary = { name: document.scope, purpose: document.purpose, agent: agent.name };
    const details = (): Details => detailsOf(this, [document.scope, document.purpose ?? ""]);
    return {
      status: this.statusAt(0),
      waiting: this.request?.digest,
      expiresAt: this.expiresAt,
      summary,
      details,
    };
  }

  protected expectedDigest(): string {
    return this.digest;
  }

  protected applyGrant({ answer }: Grant): void {
    if (answer.action !== "approve") throw new Error("a scope can only be approved");
  }

  protected fold(event: Timed<ScopeEvent>): void {
    switch (event.type) {
      case "submitted": {
        const { sealed: resolved } = event;
        if (this.revision > 0 || resolved.store !== this.storeId)
          throw new Error("the scope belongs elsewhere");
        this.resolved = resolved;
        this.digest = digestOf(resolved);
        this.revision = 1;
        this.requester = event.requester;
        this.createdAt = event.at;
        const { allow, params = {}, limits } = resolved.document;
        const steps = limits && callingSteps(resolved.runbook!);
        this.terms = limits && new RunbookTermsWriter(params, limits);
        this.allowances = allow.map(
          (entry, index) =>
            new AllowanceWriter(
              index,
              entry,
              resolved.classes[index]!,
              own(resolved.tools, entry.tool)!,
              steps?.[index]!.step.id,
            ),
        );
        this.byTightness = this.allowances.toSorted(
          (one, other) => loosenessOfEnvelope(one.source) - loosenessOfEnvelope(other.source),
        );
        return;
      }
      case "used":
        increment(this.callsByPlan, event.plan);
        this.terms?.use(event);
        return this.allowances[event.entry]!.use(event);
      case "released":
        this.callsByPlan.set(event.plan, (this.callsByPlan.get(event.plan) ?? 1) - 1);
        this.terms?.release(event.plan, event.call);
        return this.allowances.forEach((allowance) => allowance.release(event.plan, event.call));
      case "ended":
        this.ended = event;
        return this.closeRequest();
      default:
        return this.foldSigning(event);
    }
  }
}

/** A scope's state, as all but the fold see it. */
export type ScopeState = ReadOnly<ScopeFold, "allowances" | "terms"> &
  Stream<ScopeEvent> & {
    readonly allowances: readonly Allowance[];
    readonly terms: RunbookTerms | undefined;
  };

export const ScopeState = { empty: (storeId: string, id: string): ScopeState => new ScopeFold(storeId, id) };
