import { isAuthentic } from "../approvals/signature.js";
import { claimedName } from "../approvals/trust.js";
import type { Deps } from "../deps.js";
import type { Divergence } from "../divergence/divergence.js";
import type { ToolMask } from "../policy/tool-mask.js";
import { accountOf } from "../state/account.js";
import { idempotencyKeyOf } from "../state/call-record.js";
import type { StoredEvent } from "../state/emitter.js";
import type { AuthorizedBy, IntentEvent, OutcomeEvent } from "../state/events.js";
import type { Finding } from "../state/finding.js";
import { findHead, loadScope, type AnyState } from "../state/load.js";
import type { Request } from "../state/request.js";
import { unbuildableIn, type Shown } from "../state/shown.js";
import type { Grant } from "../state/signed-state.js";
import type { Signature, Signed } from "../state/statement.js";
import { InputError, RefusedError } from "../util/errors.js";
import type { JsonObject } from "../util/json.js";
import { historyOf } from "./history.js";
import type { AllowedBy, Log, LogEntry, LogFact, LoggedCall, LogOptions, Vouched } from "./log-entry.js";

type LogDeps = Pick<Deps, "journal" | "trust" | "maskOf" | "clock">;

type EventOf<Type> = Extract<StoredEvent, { type: Type }>;

function titleOf({ document }: AnyState["resolved"]): string {
  return "goal" in document ? document.goal : document.scope;
}

/** Turns a journal's events into log entries, and updates each call's entry when its outcome arrives. */
class LogBuilder {
  readonly entries: LogEntry[] = [];
  readonly #calls = new Map<number, { entry: LoggedCall; args: JsonObject }>();
  /** Who signed each revision, and who signed the undo of each call. */
  readonly #signers = new Map<number, string[]>();
  readonly #undoSigners = new Map<number, string[]>();
  readonly #scopes = new Map<string, AllowedBy>();
  readonly #previews = new Map<string, Shown>();
  #grants = 0;
  #request: Request | undefined;

  constructor(
    private readonly deps: LogDeps,
    private readonly state: AnyState,
  ) {}

  async add(event: StoredEvent): Promise<void> {
    const { seq, at } = event;
    if (event.type === "intent") {
      const idempotencyKey = idempotencyKeyOf(this.state.id, { key: event.key, number: seq });
      const entry = { seq, at, ...(await this.#call(event)), idempotencyKey };
      this.entries.push(entry);
      this.#calls.set(seq, { entry, args: event.args });
    } else if (event.type === "outcome") this.#recordOutcome(event);
    else for (const fact of this.#factsOf(event)) this.entries.push({ seq, at, ...fact });
  }

  /** Once every event is in. The state keeps a call unless it is settled as made, or as having changed nothing. */
  closeAccounts(): void {
    const state = this.state;
    for (const [number, { entry }] of this.#calls) {
      const settled =
        entry.outcome === "done" ? "made" : entry.reversibility === "reversible" ? "failed" : "refused";
      const record = state.kind === "plan" && state.calls.find(number);
      entry.account = record ? accountOf(record) : settled;
      // A retry that changed nothing does not show that an earlier attempt had no effect.
      if (record && record.doubt && entry.outcome === "not-done") entry.outcome = record.doubt;
    }
  }

  #factsOf(event: StoredEvent): LogFact[] {
    const { type } = event;
    switch (type) {
      case "submitted":
        return this.#submission(event);
      case "approved":
        return [{ type, by: event.by, scopes: [...new Set(Object.values(event.scopes ?? {}))] }];
      case "requested": {
        const { type: request, digest, divergences, reasons = [] } = (this.#request = event.request);
        const shown = divergences.map((each) => ({
          ...this.#maskOf(each.tool).divergence(each),
          ...this.#rowOf(each),
        }));
        const masked = reasons.map((each) => this.#maskScopeReason(each));
        return [{ type, request, digest, divergences: shown, reasons: masked }];
      }
      case "signed": {
        const { signature, readMs, overBudget = false } = event;
        const { publicKey, answer, comment, reason } = signature.statement;
        const by = this.#nameOf(signature);
        const said = { action: answer.action, readMs, overBudget, ...(comment && { comment }) };
        return [{ type, by, ...this.#vouchedIn(signature), publicKey, ...said, ...(reason && { reason }) }];
      }
      case "granted":
        return [this.#decision(this.state.grants[this.#grants++]!, event.reason)];
      case "late":
        return [{ type, call: event.outcome.call }];
      case "checked": {
        const { check, findings } = event;
        const added = check.kind === "continued" ? check.added.steps.map(({ id }) => id).join(", ") : "";
        const text = "answer" in check ? check.answer : "reason" in check ? check.reason : added;
        return [...this.#reads(findings), { type, verdict: check.kind, text }];
      }
      case "investigated":
        return this.#reads(event.findings).map((read) => (event.isAside ? { ...read, isAside: true } : read));
      case "previewed":
        this.#previews.set(event.digest, event.shown);
        return [];
      case "leftOut":
        return [
          { type, calls: event.calls.length, plans: [...new Set(event.calls.map(({ plan }) => plan))] },
        ];
      case "renewed":
        return [{ type, by: event.requester.name }];
      case "archived":
        return [{ type, file: event.file, by: event.by }];
      case "restored":
      case "queued":
        return [{ type }];
      case "started":
        return [{ type, mode: event.mode }];
      case "paused":
        return event.reason === undefined ? [] : [{ type, reason: this.#maskStopReason(event.reason) }];
      case "retried": {
        const { entry, args } = this.#calls.get(event.call)!;
        Object.assign(entry, { outcome: "started", attempts: entry.attempts + 1, settledBy: undefined });
        return [{ type, call: event.call, reason: this.#maskOf(entry.tool).text(event.reason, args) }];
      }
      case "denied": {
        const { tool, args, step, rule, reason } = event;
        const mask = this.#maskOf(tool);
        return [{ type, tool, args: mask.value(args), step, rule, reason: mask.text(reason, args) }];
      }
      case "used": {
        const { document } = this.state.resolved;
        return "allow" in document
          ? [{ type, plan: event.plan, tool: document.allow[event.entry]!.tool }]
          : [];
      }
      case "released":
        return [{ type, plan: event.plan, call: event.call }];
      case "stopping":
      case "ended": {
        const { status, reason, by, signature } = event;
        const stopper = signature ? { by: this.#nameOf(signature), ...this.#vouchedIn(signature) } : { by };
        return [{ type, status, reason: reason && this.#maskStopReason(reason), ...stopper }];
      }
      default:
        return [];
    }
  }

  #submission(event: EventOf<"submitted">): LogFact[] {
    const { origin, feedback } =
      event.kind === "plan" ? event : ({} as Partial<EventOf<"submitted"> & { kind: "plan" }>);
    // A later revision carries the first one's findings along.
    const findings = event.seq === 1 || feedback !== undefined ? (origin?.findings ?? []) : [];
    return [
      ...this.#reads(findings),
      {
        type: "submitted",
        by: event.requester.name,
        author: origin && !origin.drafted ? origin.author : "person",
        title: titleOf(event.sealed),
        feedback,
      },
    ];
  }

  #reads(findings: readonly Finding[]): LogFact[] {
    return findings
      .filter(({ isLogged }) => !isLogged)
      .map(({ tool, args, error }) => {
        const mask = this.#maskOf(tool);
        return { type: "investigated", tool, args: mask.value(args), error: mask.text(error, args) };
      });
  }

  #decision({ type: request, revision, answer, signatures }: Grant, reason: string | undefined): LogFact {
    const signers = this.#namesOf(signatures);
    if (request === "plan" || request === "amendment") this.#signers.set(revision, signers);
    for (const { call } of this.#request!.divergences) {
      if (call === undefined || call !== (answer.call ?? call)) continue;
      if (request === "undo") this.#undoSigners.set(call, signers);
      if (answer.action !== "done") continue;
      this.#recordOutcome({ type: "outcome", call, status: "done", result: answer.result });
      this.#calls.get(call)!.entry.settledBy = "person";
    }
    const { action, call, repeats, preview = "" } = answer;
    const foreseen = this.#previews.get(preview)?.outside;
    const dropped = foreseen?.action === "admit" ? unbuildableIn(foreseen) : 0;
    const outside = foreseen && {
      calls: foreseen.calls.length - dropped,
      action: foreseen.action,
      ...(dropped > 0 && { dropped }),
    };
    return { type: "decided", request, action, call, repeats, outside, signers, reason };
  }

  async #call(intent: IntentEvent): Promise<LoggedCall> {
    const { tool, reversibility, step, element, undoes, rechecks } = intent;
    const args = this.#maskOf(tool).value(intent.args);
    const allowedBy = await this.#allowedBy(intent.authority, undoes);
    const call = { tool, args, reversibility, step, element, ...this.#rowOf(intent), undoes, rechecks };
    return { type: "call", ...call, allowedBy, account: "running", outcome: "started", attempts: 1 };
  }

  #rowOf({ step = "", element }: Pick<Divergence, "step" | "element"> | IntentEvent): { row?: number } {
    const hasList = this.state.kind === "plan" && this.state.plan.blockOf.get(step)?.forEach;
    return hasList && element !== undefined ? { row: element + 1 } : {};
  }

  #recordOutcome({ call, status, result, error, omitted, unexpected, reconciled }: OutcomeEvent): void {
    const { entry, args } = this.#calls.get(call)!;
    const mask = this.#maskOf(entry.tool);
    entry.outcome = status;
    entry.result = mask.value(result);
    entry.problem = mask.text(unexpected ?? error ?? omitted, args);
    if (reconciled) entry.settledBy = "tool";
    if (status === "done" && entry.undoes !== undefined) this.#calls.get(entry.undoes)!.entry.undoneBy = call;
  }

  async #allowedBy(authority: AuthorizedBy, undoes: number | undefined): Promise<AllowedBy> {
    if (authority.by === "policy") return authority;
    if (authority.by === "signature") {
      const signers =
        undoes === undefined ? this.#signers.get(authority.revision) : this.#undoSigners.get(undoes);
      return { ...authority, signers: signers ?? [] };
    }
    if (!this.#scopes.has(authority.scope)) {
      // A missing or broken scope is for the audit to report. The plan's log can be shown without it.
      const scope = await loadScope(this.deps, authority.scope).catch((error: unknown) => {
        if (!(error instanceof InputError || error instanceof RefusedError)) throw error;
      });
      const signers = this.#namesOf(scope?.grants[0]?.signatures ?? []);
      this.#scopes.set(authority.scope, { ...authority, name: scope?.resolved.document.scope, signers });
    }
    return this.#scopes.get(authority.scope)!;
  }

  /**
   * The reason why a step fits no scope may quote a masked argument. It is stored only as text, so the step's id
   * has to be read from that text.
   */
  #maskScopeReason(reason: string): string {
    const [, step] = /^step (\S+): /.exec(reason) ?? [];
    const tool =
      step !== undefined && this.state.kind === "plan" ? this.state.plan.steps.get(step)?.tool : undefined;
    return tool !== undefined && this.#maskOf(tool).isNamedIn(reason)
      ? `step ${step}: a value that is masked is outside a scope`
      : reason;
  }

  /** The reason why a run stopped may quote a call's error, and with it a masked argument. */
  #maskStopReason(reason: string): string {
    let shown = reason;
    for (const { entry, args } of this.#calls.values())
      if (entry.problem !== undefined) shown = this.#maskOf(entry.tool).text(shown, args);
    return shown;
  }

  #vouchedIn({ statement }: Signed): Vouched {
    const { as: user, ...key } = statement;
    return user ? { roles: user.roles, vouchedBy: this.deps.trust.nameOf(key) } : {};
  }

  #nameOf(signature: Signed): string {
    const { statement } = signature;
    return isAuthentic(signature)
      ? this.deps.trust.nameOf(statement)
      : `${claimedName(statement)} (signature not valid)`;
  }

  #namesOf(signatures: readonly Signature[]): string[] {
    return [...new Set(signatures.map((signature) => this.#nameOf(signature)))];
  }

  #maskOf(tool: string): ToolMask {
    return this.deps.maskOf(tool, this.state.resolved.tools);
  }
}

/** A plan or scope with its whole log, from one reading of its journal. */
export async function loggedState(
  deps: LogDeps,
  id: string,
): Promise<{ state: AnyState; entries: LogEntry[] }> {
  const { state, events } = historyOf(deps, await findHead(deps, id));
  const builder = new LogBuilder(deps, state);
  for await (const { event } of events) await builder.add(event);
  builder.closeAccounts();
  return { state, entries: builder.entries };
}

/** What happened to a plan or scope, from its journal alone. It loads no tool and changes nothing. */
export async function log(
  deps: LogDeps,
  id: string,
  { after = 0, last = Infinity }: LogOptions = {},
): Promise<Log> {
  const { state, entries: all } = await loggedState(deps, id);
  const { kind, resolved } = state;
  const status = state.statusAt(deps.clock());
  const { length } = all;
  const entries = all.filter(({ seq }, index) => seq > after && index >= length - last);
  const omitted = length - entries.length;
  return { id, kind, status, title: titleOf(resolved), agent: resolved.agent.name, entries, omitted };
}
