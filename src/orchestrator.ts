import type { SignOptions } from "./approvals/decide.js";
import type { Keyring } from "./approvals/keys.js";
import { checkTenant } from "./approvals/signatory.js";
import { stop, type StopOptions } from "./approvals/stop.js";
import type { Audit, AuditOptions, ExportedEntry } from "./audit/audit.js";
import { events } from "./audit/history.js";
import type { Log, LogOptions } from "./audit/log-entry.js";
import type { Report, ReportOptions } from "./audit/report.js";
import { startTelemetry } from "./audit/telemetry.js";
import type { Config } from "./config/config.js";
import { reviewUrlOf } from "./config/notify.js";
import { createDeps, type Deps } from "./deps.js";
import type { Preview } from "./divergence/preview.js";
import type { CheckedCall, RecordedCall } from "./executor/check-calls.js";
import type { Guard } from "./executor/guard.js";
import { Investigation } from "./executor/investigation.js";
import { loadToolsFor } from "./executor/needed-tools.js";
import { preflight } from "./executor/preflight.js";
import { recover } from "./executor/recovery.js";
import { Session } from "./executor/session.js";
import type { CaseResults } from "./inventory/cases.js";
import type { Inventory } from "./inventory/inventory.js";
import type { LockCheck, LockOptions, LockUpdate } from "./inventory/lock-file.js";
import type { Notifier } from "./notify/notifier.js";
import { answer, currentState, stopAndCleanUp } from "./operations/answers.js";
import type { ConsultOptions } from "./operations/consult.js";
import {
  parseActor,
  resolveContext,
  resolveInput,
  type DocumentOptions,
  type PlanInput,
  type ScopeInput,
} from "./operations/documents.js";
import type { Archived, ArchiveOptions } from "./operations/archiving.js";
import { editableDocument } from "./operations/editing.js";
import { list, raiseDueRequests, type Filter, type Listed } from "./operations/listing.js";
import { MaskedPlan } from "./operations/masked-plan.js";
import type { RequesterOptions } from "./operations/ownership.js";
import { plan, revise, type PlanOptions } from "./operations/planning.js";
import { acceptRestore, renew, type Restored } from "./operations/renewal.js";
import { exportRequest, importSignature, type RequestFile } from "./operations/request-file.js";
import { usableTools } from "./operations/resolve-plan.js";
import { resolve, type ResolveCallsOptions } from "./operations/resolving.js";
import type { ResultFileOptions, ResultOptions } from "./operations/results.js";
import type { Retirement } from "./operations/retirement.js";
import type { ReviewOptions } from "./operations/reviewing.js";
import {
  enqueue,
  run,
  undo,
  waitForDecision,
  type RunOptions,
  type UndoOptions,
  type WaitOptions,
} from "./operations/running.js";
import { requestScope, type ScopeOptions } from "./operations/scopes.js";
import { serversFor, type AgentServers } from "./operations/servers.js";
import { show } from "./operations/showing.js";
import type { ReaderOptions } from "./operations/signing.js";
import {
  edit,
  spentBefore,
  submit,
  type EditOptions,
  type SubmitOptions,
  type TaskOptions,
} from "./operations/submit.js";
import type { WorkOptions } from "./operations/worker.js";
import type { PlanDocument } from "./plan/document.js";
import type { ToolContract } from "./plan/tool-contract.js";
import { outcomeOf, scopeOutcomeOf, type Outcome, type ScopeOutcome } from "./review/outcome.js";
import type { RowResult } from "./review/results.js";
import type { Review, ReviewRows, ReviewSigning } from "./review/review.js";
import type { RowQuery } from "./review/rows.js";
import type { UndoOutcome } from "./review/undo-outcome.js";
import type { Listener, StoredEvent } from "./state/emitter.js";
import type { Finding } from "./state/finding.js";
import { loadPlan, loadScope, type AnyState } from "./state/load.js";
import type { PlanState } from "./state/plan-state.js";
import { InputError } from "./util/errors.js";

export interface RejectOptions extends Partial<SignOptions> {
  reason: string;
  /** Signs an amendment that drops only the diverging calls, instead of ending the run. Needs `digest`. */
  skip?: boolean;
}

/** Plans, approvals and runs in one store, under one configuration. What a run does not need loads on first use. */
export class Orchestrator {
  readonly #deps: Deps;
  readonly #notifier: Notifier | undefined;
  readonly #stopTelemetry: () => Promise<void>;
  readonly #guards = new Set<Guard>();
  readonly #running = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();
  #closed: Promise<void> | undefined;

  constructor(deps: Deps, stopTelemetry: () => Promise<void>, notifier?: Notifier) {
    this.#stopTelemetry = stopTelemetry;
    this.#deps = deps;
    this.#notifier = notifier;
  }

  /** The local user's keys. */
  get keyring(): Keyring {
    return this.#deps.keyring;
  }

  /** The time by the configuration's clock. */
  get now(): Date {
    return new Date(this.#deps.clock());
  }

  /** Has the model investigate, and write a plan or answer. Throws QuestionError if it has a question that nobody answers. */
  async plan(goal: string, options: PlanOptions = {}): Promise<Outcome> {
    return this.#outcomeAfter(plan(this.#deps, goal, options));
  }

  /** Has the model plan again, with a person's feedback. */
  async revise(
    id: string,
    feedback: string,
    options: ConsultOptions & RequesterOptions = {},
  ): Promise<Outcome> {
    return this.#outcomeAfter(revise(this.#deps, id, feedback, options));
  }

  /** Validates and stores a written plan. Throws InputError with all of its problems. */
  submit(document: PlanInput, options: SubmitOptions = {}): Promise<Outcome> {
    return this.#outcomeAfter(submit(this.#deps, document, options));
  }

  /** The plan in the form that `edit` takes or, with `masked`, in which a model may see it. */
  async document(id: string, options: { masked?: boolean } = {}): Promise<PlanDocument> {
    const state = await loadPlan(this.#deps, id);
    const document = editableDocument(state);
    return options.masked
      ? new MaskedPlan(document, (tool) => this.#deps.maskOf(tool, state.resolved.tools)).shown
      : document;
  }

  /** Replaces a plan that waits for approval. The result is validated and classed again, and is pending. */
  async edit(id: string, document: PlanInput, options: EditOptions): Promise<Outcome> {
    return this.#outcomeAfter(edit(this.#deps, id, document, options));
  }

  /** What a person reads before deciding, with the digest to sign. */
  async review(id: string, options: ReviewOptions = {}): Promise<Review> {
    return (await import("./operations/reviewing.js")).review(this.#deps, id, options);
  }

  /** The `signing` of the review with this digest, as it stands now. It makes no read. Undefined if nothing waits. */
  async signing(
    id: string,
    options: ReaderOptions & { digest?: string } = {},
  ): Promise<ReviewSigning | undefined> {
    return (await import("./operations/signing.js")).signing(this.#deps, id, options);
  }

  /** One page of a batch's rows. */
  async reviewRows(id: string, query: RowQuery = {}): Promise<ReviewRows> {
    return (await import("./operations/reviewing.js")).reviewRows(this.#deps, id, query);
  }

  /** The review that a document would get. It stores nothing. */
  async reviewDocument(
    document: PlanInput,
    options: Omit<ReviewOptions, "skip"> & DocumentOptions = {},
  ): Promise<Review> {
    return (await import("./operations/reviewing.js")).reviewDocument(this.#deps, document, options);
  }

  /** Signs what waits: a plan, an amendment, an undo or a scope. */
  approve(id: string, options: SignOptions): Promise<Outcome | ScopeOutcome> {
    return this.#outcomeAfter(this.#track(answer(this.#deps, id, { action: "approve" }, options)));
  }

  async reject(id: string, options: RejectOptions): Promise<Outcome | ScopeOutcome> {
    const { reason, skip } = options ?? {};
    if (typeof reason !== "string" || reason.trim() === "")
      throw new InputError("A rejection needs a reason, which reaches the agent.");
    if (!skip)
      return this.#outcomeAfter(this.#track(stopAndCleanUp(this.#deps, id, "rejected", reason, options)));
    const state = await currentState(this.#deps, id);
    checkTenant(state, options.as ?? {});
    if (state.request?.type === "outcome")
      throw new InputError(`Plan ${id} has a call whose outcome is in doubt. Resolve that instead.`);
    return this.#outcomeAfter(
      this.#track(answer(this.#deps, id, { action: "skip" }, options as SignOptions, reason)),
    );
  }

  /** Signs what became of a write that failed or whose outcome is unknown. */
  resolve(id: string, options: ResolveCallsOptions): Promise<Outcome> {
    return this.#outcomeAfter(this.#track(resolve(this.#deps, id, options)) as Promise<PlanState>);
  }

  /** Runs or resumes a plan until it ends or needs a person. Throws RefusedError if it has run, or is running. */
  run(id: string, options: RunOptions = {}): Promise<Outcome> {
    return this.#track(run(this.#deps, id, { ...options, signal: this.#signal(options.signal) }));
  }

  /** Makes the reads of a stored plan, or of a document, and shows the writes that would follow. It needs no approval and stores nothing. */
  async dryRun(plan: PlanInput, options: DocumentOptions = {}): Promise<Preview> {
    const deps = this.#deps;
    const source = typeof plan === "string" ? loadPlan(deps, plan) : resolveInput(deps, plan, options);
    const [loaded, { dryRun }] = await Promise.all([source, import("./executor/dry-run.js")]);
    return (await dryRun(deps, loaded)).preview;
  }

  /** Hands a plan to the workers, now and after each later approval. */
  enqueue(id: string): Promise<Outcome> {
    return enqueue(this.#deps, id);
  }

  /** Runs queued plans until the signal is aborted or the orchestrator is closed. Calls in flight finish first. */
  work(options: WorkOptions = {}): Promise<void> {
    const withSignal = { ...options, signal: this.#signal(options.signal) };
    return this.#track(import("./operations/worker.js").then(({ work }) => work(this.#deps, withSignal)));
  }

  /** Resolves once the plan no longer waits for a person, or the time is up. */
  waitForDecision(id: string, options: WaitOptions = {}): Promise<Outcome> {
    return waitForDecision(this.#deps, id, { ...options, signal: this.#signal(options.signal) });
  }

  /** Stops a run, in whichever process. Calls in flight finish, and the plan's clean-up runs. */
  async cancel(id: string, options: StopOptions = {}): Promise<Outcome> {
    await loadPlan(this.#deps, id);
    const stopped = stopAndCleanUp(
      this.#deps,
      id,
      "cancelled",
      options.reason ?? "it was cancelled",
      options,
    );
    return this.#outcomeAfter(this.#track(stopped) as Promise<PlanState>);
  }

  /** Asks for an expired plan again. Once it is approved, it goes on from where it stands. */
  renew(id: string, options: RequesterOptions = {}): Promise<Outcome> {
    return this.#outcomeAfter(renew(this.#deps, id, options));
  }

  /** For after the store was restored: expires every open plan and revokes every scope, since they may have been used. */
  restored(): Promise<Restored> {
    return acceptRestore(this.#deps);
  }

  /** Reverses the undoable calls, newest first. `digest` signs an undo that has asked for it. */
  undo(id: string, options: UndoOptions = {}): Promise<UndoOutcome> {
    return this.#track(undo(this.#deps, id, { ...options, signal: this.#signal(options.signal) }));
  }

  /** Lets a live agent make the plan's calls, in place of `run`. */
  async attach(id: string): Promise<Guard> {
    const session = await Session.open(this.#deps, id);
    // An agent may call any tool, and not only those of its plan.
    await Promise.all([loadToolsFor(this.#deps, session.state), this.#deps.toolbox.load()]);
    await recover(session, true);
    if (!session.state.ending) preflight(session);
    const { Guard } = await import("./executor/guard.js");
    const guard: Guard = new Guard(session, (isOpen) =>
      isOpen ? this.#guards.add(guard) : this.#guards.delete(guard),
    );
    return guard;
  }

  /** Adds a live agent's next steps to the plan that it wrote. `findings` are its reads, for the review to trace values to. */
  async addSteps(
    id: string,
    steps: PlanDocument["steps"],
    options: { findings?: Finding[] } = {},
  ): Promise<Outcome> {
    const { addSteps } = await import("./operations/agent-round.js");
    return this.#outcomeAfter(addSteps(this.#deps, id, steps, options.findings ?? []));
  }

  /** Lets a live agent read before it has a plan. Pass the result to `submit`. */
  async investigate(options: Omit<TaskOptions, "key"> & { request?: string } = {}): Promise<Investigation> {
    const deps = this.#deps;
    await deps.toolbox.load();
    const actor = parseActor(deps, options);
    const investigation = new Investigation(deps, actor, await spentBefore(deps, options.follows, actor));
    investigation.recall(options.request);
    return investigation;
  }

  /** Checks a transcript against a plan. It runs and stores nothing. */
  async check(
    document: PlanInput,
    calls: readonly RecordedCall[],
    options: DocumentOptions = {},
  ): Promise<CheckedCall[]> {
    if (!Array.isArray(calls)) throw new InputError("The calls must be a list of { tool, args, result? }.");
    const { resolved } = await resolveInput(this.#deps, document, options);
    return (await import("./executor/check-calls.js")).checkCalls(this.#deps, resolved, calls);
  }

  /** The tools that an agent may use, without their handlers. */
  async toolsFor(agent?: string): Promise<ToolContract[]> {
    return usableTools(await resolveContext(this.#deps, parseActor(this.#deps, { agent })));
  }

  /** What an agent gets of the MCP servers that `toolsFor` has started, beside their tools, and what it does not get. */
  serversFor(agent?: string): AgentServers {
    return serversFor(this.#deps, this.#deps.chooseAgent(agent));
  }

  /** The servers whose tools `toolsFor` last had to leave out. */
  get unavailableServers(): string[] {
    return this.#deps.toolbox.unavailable.map(({ source }) => source);
  }

  /** The names of the tools that are known without starting a server. */
  get loadedTools(): string[] {
    return [...this.#deps.tools().keys()];
  }

  /** Where the inbox shows a plan's or scope's request. It holds no token. */
  reviewUrl(id: string): string {
    return reviewUrlOf(this.#deps.config.notifications, id);
  }

  /** Whether the configuration has this tool, whatever any agent may use. */
  async hasTool(name: string): Promise<boolean> {
    await this.#deps.toolbox.require([name]);
    return this.#deps.tools().has(name);
  }

  /**
   * For serving an agent that may have a shell: from now on, a local key without a passphrase does not count,
   * unless `gateway.allowUnprotectedKey` is set. False if that leaves nobody who could approve.
   */
  requireProtectedKey(): boolean {
    const { trust, config } = this.#deps;
    if (!config.gateway?.allowUnprotectedKey) trust.pinProtectedKey();
    return trust.trustsAnyone;
  }

  /** Where a plan or scope stands. With `tenant`, any other tenant's is as if it did not exist. */
  show(id: string, options: { tenant?: string | undefined } = {}): Promise<Outcome | ScopeOutcome> {
    return show(this.#deps, id, options);
  }

  /** One page, newest first. */
  list(filter: Filter = {}): Promise<Listed[]> {
    return list(this.#deps, filter);
  }

  /** What happened to a plan or scope: each call, its outcome and what allowed it. */
  async log(id: string, options: LogOptions = {}): Promise<Log> {
    return (await import("./audit/log.js")).log(this.#deps, id, options);
  }

  /** Each row of a batch, with what became of it. */
  async results(id: string, options: ResultOptions = {}): Promise<RowResult[]> {
    return (await import("./operations/results.js")).results(this.#deps, id, options);
  }

  /** The same rows as CSV or JSON Lines, which `readDataFile` reads back as the rows that were submitted. */
  async exportResults(id: string, options: ResultFileOptions = {}): Promise<string> {
    return (await import("./operations/results.js")).exportResults(this.#deps, id, options);
  }

  /** Its stored events, oldest first, each checked against the chain. Arguments are not masked. */
  events(id: string): AsyncGenerator<StoredEvent> {
    return events(this.#deps, id);
  }

  /** Checks the chains and the signatures, of one plan or of the whole store. */
  async verifyAudit(options: AuditOptions = {}): Promise<Audit> {
    return (await import("./audit/audit.js")).verifyAudit(this.#deps, options);
  }

  async *exportAudit(options: Pick<AuditOptions, "id"> = {}): AsyncGenerator<ExportedEntry> {
    yield* (await import("./audit/audit.js")).exportAudit(this.#deps, options);
  }

  /** Moves the journals of old plans that are over to a new file. Lists, keys and `once` still know those plans. */
  async archive(options: ArchiveOptions): Promise<Archived> {
    return (await import("./operations/archiving.js")).archive(this.#deps, options);
  }

  /** Brings one plan, or all, back from an archive. Gives their ids. */
  async unarchive(file: string, id?: string): Promise<string[]> {
    return (await import("./operations/archiving.js")).unarchive(this.#deps, file, id);
  }

  /** How often people were asked, and what would ask them less. */
  async report(options: ReportOptions = {}): Promise<Report> {
    return (await import("./audit/report.js")).report(this.#deps, options);
  }

  /** Every tool, and what each agent can do with nobody watching. */
  async inventory(options: { agent?: string } = {}): Promise<Inventory> {
    return (await import("./inventory/inventory.js")).inventory(this.#deps, options);
  }

  /** Compares the tools and agents with the lock file. */
  async checkLock(options: LockOptions = {}): Promise<LockCheck> {
    return (await import("./inventory/lock-file.js")).checkLock(this.#deps, options);
  }

  /** Writes the lock file. More autonomy is accepted only for an agent whose cases pass. */
  async updateLock(options: LockOptions = {}): Promise<LockUpdate> {
    return (await import("./inventory/lock-file.js")).updateLock(this.#deps, options);
  }

  /** Runs the agents' cases. No tool is called. */
  async testAgents(options: { agent?: string } = {}): Promise<CaseResults> {
    return (await import("./inventory/cases.js")).testAgents(this.#deps, options);
  }

  /** What waits, as a file to review and sign on another machine. */
  exportRequest(id: string): Promise<RequestFile> {
    return exportRequest(this.#deps, id);
  }

  importSignature(file: unknown): Promise<Outcome | ScopeOutcome> {
    return this.#outcomeAfter(this.#track(importSignature(this.#deps, file)));
  }

  /** The entry for `approvers` that retires a key, and what the key has signed that is still open. It changes nothing. */
  async retirement(signer: string): Promise<Retirement> {
    return (await import("./operations/retirement.js")).retirementOf(this.#deps, signer);
  }

  /** Stores a standing approval, for `approve` to sign. */
  async requestScope(document: ScopeInput, options: ScopeOptions = {}): Promise<ScopeOutcome> {
    return scopeOutcomeOf(await requestScope(this.#deps, document, options), this.#deps.clock());
  }

  /** Ends a scope. A plan that runs under it halts at its next write. */
  async revokeScope(id: string, options: StopOptions = {}): Promise<ScopeOutcome> {
    const scope = await loadScope(this.#deps, id);
    await stop(this.#deps, scope, "cancelled", options.reason ?? "it was revoked", options);
    return scopeOutcomeOf(scope, this.#deps.clock());
  }

  /** Calls `listener` for each event that this orchestrator stores, once it is stored. Returns a function that stops it. */
  on(listener: Listener): () => void {
    return this.#deps.emitter.on(listener);
  }

  /** Lets calls in flight finish, leaves their runs resumable, and closes the tools and the store. */
  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#closing.abort(new InputError("The orchestrator was closed."));
    await Promise.allSettled([...this.#running, ...Array.from(this.#guards, (guard) => guard.close())]);
    await this.#stopTelemetry();
    await Promise.all([this.#notifier?.close(), this.#deps.toolbox.close()]);
    await this.#deps.witness.save();
    await this.#deps.journal.driver.close();
  }

  #signal(given: AbortSignal | undefined): AbortSignal {
    return AbortSignal.any(given ? [given, this.#closing.signal] : [this.#closing.signal]);
  }

  async #track<T>(work: Promise<T>): Promise<T> {
    this.#running.add(work);
    try {
      return await work;
    } finally {
      this.#running.delete(work);
    }
  }

  #outcomeAfter(work: Promise<PlanState>): Promise<Outcome>;
  #outcomeAfter(work: Promise<AnyState>): Promise<Outcome | ScopeOutcome>;
  async #outcomeAfter(work: Promise<AnyState>): Promise<Outcome | ScopeOutcome> {
    const [state, now] = [await work, this.#deps.clock()];
    return state.kind === "plan" ? outcomeOf(state, now) : scopeOutcomeOf(state, now);
  }
}

export async function createOrchestrator(config: Config = {}): Promise<Orchestrator> {
  const deps = await createDeps(config);
  const notifier =
    deps.config.notifications &&
    (await import("./notify/notifier.js")).startNotifier(deps, () => raiseDueRequests(deps));
  return new Orchestrator(deps, await startTelemetry(deps.emitter), notifier);
}
