import { amendmentFor } from "../divergence/amendment.js";
import { CompiledPlan, type Slot } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import { compensationIn } from "../divergence/placement.js";
import { onlyAddsReads } from "../divergence/rounds.js";
import type { Progress } from "../divergence/progress.js";
import type { StepStatesWriter } from "../divergence/step-states.js";
import { identityOf } from "../divergence/usage.js";
import { walkSteps, type PlanDocument } from "../plan/document.js";
import { fileKeyOf, type PinnedFile } from "../plan/pinned-file.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { Budget, BudgetKey, Spend } from "../policy/budget.js";
import type { Script } from "../store/driver.js";
import type { Entry, Listing, Stream, Timed } from "../store/stream.js";
import { digestOf } from "../util/digest.js";
import { own } from "../util/json.js";
import type { ReadOnly } from "../util/read-only.js";
import { amendedPlan, isSameCall } from "./amend.js";
import type { CallRecord } from "./call-record.js";
import { CallTableWriter, type CallTable } from "./call-table.js";
import { coveredBy, type Covered } from "./covered.js";
import { effectKeyIn } from "./effects.js";
import type { EndStatus, EventOf, GoalCheck, Origin, PlanEvent } from "./events.js";
import { extendedPlan, originAfter, withSteps } from "./goal-check.js";
import { listingOf } from "./listing.js";
import { ANSWERS, isDenied, wholeRequest, type Draft, type Request } from "./request.js";
import { SharedIndex } from "./shared-index.js";
import { digestOfShown, signedPreviewOf, type Shown, type SignedPreview } from "./shown.js";
import { SignedState, type Grant } from "./signed-state.js";
import type { Answer } from "./statement.js";
import type { Approval, PlanStatus } from "./status.js";

const ROUTINE = new Set<PlanEvent["type"]>([
  "intent",
  "outcome",
  "filled",
  "spent",
  "saved",
  "retried",
  "waiting",
  "sending",
  "leftOut",
]);

/** What an approval covers beside the plan. */
type Beside = Pick<PlanFold, "signedPreview" | "files"> & Pick<StepStatesWriter, "shown">;

/** Everything known about one plan and its run. Only events change it. */
class PlanFold extends SignedState<PlanEvent> {
  readonly kind = "plan";
  resolved!: ResolvedPlan;
  /** The document before any amendment. */
  submitted!: PlanDocument;
  /** The first revision. */
  original!: ResolvedPlan;
  /** The revision that was replaced by an edit or by planning again. */
  previous: PlanDocument | undefined;
  origin!: Origin;
  approval: Approval | undefined;
  /** Steps that a person has signed apart from the plan's own approval, with the revision. */
  readonly signedSteps = new Map<string, number>();
  /** By step, the revision that each of its exceptions was signed as. */
  readonly exceptionRevisions = new Map<string, number[]>();
  /** Budget limits that a person has raised. */
  readonly raised: Budget = {};
  /** By identity, the reasons for which a person dropped calls. */
  readonly declined = new Map<string, string>();
  /** Undoable calls whose undo a person has signed, each with the warning that they were shown. */
  readonly signedUndos = new Map<number, string>();
  readonly spend: Spend = { calls: 0, tokens: 0, costUsd: 0 };
  readonly calls = new CallTableWriter(() => this.plan);
  /** The holder that has the run to itself. Live agents share it instead. */
  runner: string | undefined;
  isQueued = false;
  /** It holds from the run that asked for it until one says otherwise. */
  continuesOnError = false;
  goalCheck: GoalCheck | undefined;
  /** By round, why its run had stopped. */
  readonly #roundStops: (string | undefined)[] = [];
  /** By digest, what reviews have shown beside the open request. */
  readonly previews = new Map<string, Shown>();
  previewsStored = 0;
  signedPreview: SignedPreview | undefined;
  /** By step and path, the files that were signed. */
  files: ReadonlyMap<string, PinnedFile> = new Map();
  /** It had expired, and waits to be approved anew. */
  isRenewed = false;
  /** The store went back in time while it was open. */
  wasRestored = false;
  /** Set once only rollback and clean-up may start. */
  stopping: EventOf<"stopping"> | undefined;
  ended: EventOf<"ended"> | undefined;
  /** A person has ended it, or answered for the clean-up that it could not make. */
  isCleanUpWaived = false;
  /** Why the executor last let go. */
  pause: EventOf<"paused"> | undefined;
  /** While an edit of a started plan is unsigned: what a stop goes back to, for its clean-up. */
  #signed:
    | { plan: CompiledPlan; approval: Approval; expiresAt: number | undefined; beside: Beside }
    | undefined;
  readonly #index = new SharedIndex();
  /** How many calls had been tried when it was stopped. */
  #callsAtStop = 0;
  #isAttached = false;
  #approvalExpiresAt: number | undefined;
  #plan: CompiledPlan | undefined;
  #digest: string | undefined;
  #fingerprints = new Map<string, string | undefined>();

  get plan(): CompiledPlan {
    return (this.#plan ??= new CompiledPlan(this.resolved));
  }

  get progress(): Progress {
    return this.calls.progress;
  }

  get digest(): string {
    return (this.#digest ??= digestOf(this.resolved));
  }

  get hasStarted(): boolean {
    return this.calls.stepStates.now !== undefined;
  }

  /** Whether it is stopping or has ended, so that no main step may start. */
  get ending(): boolean {
    return (this.stopping ?? this.ended) !== undefined;
  }

  /** The writes that only a person, or their tool's `reconcile`, can settle. */
  get inDoubt(): CallRecord[] {
    return this.calls.inDoubt(this.ending);
  }

  /** Whether a stop now would leave a rollback or clean-up to run, or to look at. */
  get mayOweCleanUp(): boolean {
    if (!this.hasStarted || this.ended || !(this.approval ?? this.#signed)) return false;
    const plan = this.#signed?.plan ?? this.plan;
    return this.stopping ? plan.hasCompensation : plan.hasCleanUp;
  }

  /** The stop that still fails the run, since neither a person nor the model has accepted it. */
  get unansweredStop(): string | undefined {
    return this.origin.checksGoal && this.goalCheck?.kind !== "met" ? this.unsignedStops.at(-1) : undefined;
  }

  /** Why the run had stopped, for each round since the last signature that went on all the same. */
  get unsignedStops(): string[] {
    const since = this.approval?.by === "signature" ? this.approval.round : 0;
    return this.#roundStops.slice(since).filter((cause) => cause !== undefined);
  }

  /** Whether it keeps other plans with its `lock` out: while it runs, and while its work is half done or in doubt. */
  get holdsLock(): boolean {
    const isAtWork = ({ status, doubt }: CallRecord): boolean =>
      status === "running" || status === "unknown" || (status === "retryable" && doubt === "unknown");
    if (this.runner !== undefined || [...this.calls.unsettled.values()].some(isAtWork)) return true;
    return !this.ended && (this.#isAttached || this.calls.stepStates.writes > 0);
  }

  /** Why an expired plan cannot go on under a new approval, if it cannot. */
  get whyNotRenewable(): string | undefined {
    const { stopping, ended } = this;
    if (
      ended?.by !== undefined ||
      this.isCleanUpWaived ||
      (stopping ?? ended ?? { status: "expired" }).status !== "expired"
    )
      return "it was stopped";
    if (this.hasBegunCleanUp || (stopping && this.spend.calls > this.#callsAtStop))
      return "its clean-up has begun";
    return [...this.calls.undoable.values()].some(({ undoneBy }) => undoneBy)
      ? "it has been undone"
      : undefined;
  }

  /** From then on, no step can be added before it. */
  get hasBegunCleanUp(): boolean {
    return this.plan.hasCompensation && this.progress.hasBegunCleanUp;
  }

  /** Whether a stop of this kind would be the first `cancel`, which never takes away the clean-up. */
  isFirstCancel(status: EndStatus): boolean {
    return status === "cancelled" && this.stopping?.status !== "cancelled";
  }

  /** The calls of the rollback or clean-up that a divergence holds up. Once the run has stopped, a changed tool holds up all of its own. */
  heldUpBy(divergence: Divergence): Slot[] {
    const { plan, progress, stopping } = this;
    if (divergence.kind !== "definition" || !stopping) return [compensationIn(divergence, plan) ?? []].flat();
    const steps = plan.byTool.get(divergence.tool)?.filter((step) => step.isCompensation) ?? [];
    return steps.flatMap((step) =>
      Array.from({ length: progress.knownSizeOf(step.block) }, (_, element) => ({ step, element })).filter(
        ({ element }) => {
          const state = progress.stateOf(step, element);
          return state === "ready" || (state === "waiting" && step.block.phase !== "steps");
        },
      ),
    );
  }

  /** The calls of the rollback or clean-up in the open request that a stop of this kind would give up. */
  refusedBy(status: EndStatus): Slot[] {
    const slots = (this.request?.divergences ?? []).flatMap((each) => this.heldUpBy(each));
    return slots.filter(({ step, element }) => {
      if (step.isCleanUp && this.isFirstCancel(status)) return false;
      // Such a no is to the rest of the plan. It does not take away the clean-up of what has been written.
      const isOnlyForeseen = !this.stopping && this.progress.stateOf(step, element) === "waiting";
      return !isOnlyForeseen || (step.isCleanUp && this.calls.stepStates.writes === 0);
    });
  }

  /** When the approval, or the request that waits, runs out. */
  get expiresAt(): number | undefined {
    const soonest = Math.min(this.#approvalExpiresAt ?? Infinity, this.request?.expiresAt ?? Infinity);
    return this.ended || soonest === Infinity ? undefined : soonest;
  }

  isExpired(now: number): boolean {
    return this.ended?.status === "expired" || now >= (this.expiresAt ?? Infinity);
  }

  statusAt(now: number): PlanStatus {
    const { request, stopping } = this;
    if (this.ended) return this.ended.status;
    if (stopping && stopping.status !== "failed") return stopping.status;
    if (this.isExpired(now)) return "expired";
    if (!request && (this.runner !== undefined || this.#isAttached)) return "running";
    if (!request) return this.pause?.failed ? "failed" : "approved";
    if (request.type === "plan") return this.goalCheck?.kind === "continued" ? "halted" : "pending";
    if (isDenied(request)) return "denied";
    if (request.type === "cleanup" && !stopping) return "halted";
    const isFailure = request.divergences.every(({ call }) => {
      const record = this.calls.unsettled.get(call ?? 0);
      return request.type === "outcome" && record !== undefined && record.doubt !== "unknown";
    });
    return isFailure ? "failed" : "halted";
  }

  /** The fingerprint that a tool was approved with. */
  pinnedFingerprint(tool: string): string | undefined {
    if (!this.#fingerprints.has(tool)) {
      const pin = own(this.resolved.tools, tool);
      this.#fingerprints.set(tool, pin ? digestOf(pin) : own(this.resolved.reads, tool));
    }
    return this.#fingerprints.get(tool);
  }

  /** Ties a request to this revision and this place in the journal, so that an old approval never answers it. */
  digestOfRequest(draft: Draft): string {
    return digestOf({ plan: this.digest, place: { seq: this.seq, hash: this.hash }, request: draft });
  }

  covered(): Covered[] {
    return coveredBy(this.request!, this.plan);
  }

  isRoutine(event: PlanEvent): boolean {
    return ROUTINE.has(event.type);
  }

  listing(now: number): Listing {
    return listingOf(this, now);
  }

  override extend(event: Timed<PlanEvent>): Entry {
    const { touched } = this.calls;
    this.calls.touched = this.#index.touched;
    try {
      return super.extend(event);
    } finally {
      this.calls.touched = touched;
      // After the end, the outcome of a call that was in flight frees the lock.
      if (this.ended || !this.isRoutine(event)) this.#index.noteChange(event.type === "started");
    }
  }

  /** Before it is loaded: has its next commit put all of its calls into the index of effects. */
  indexEveryCall(): void {
    this.calls.touched = this.#index.touched;
  }

  override indexWork(): Script<unknown>[] {
    return this.#index.take(this);
  }

  /** Folds an event that is stored nowhere, into a plan that is stored nowhere. */
  simulate(event: PlanEvent, at: number): void {
    if (this.number !== 0) throw new Error("a stored plan changes only through its journal");
    const timed = event as Timed<PlanEvent>;
    timed.at = at;
    this.fold(timed);
    this.seq++;
  }

  protected expectedDigest({ digest: _digest, ...draft }: Request): string {
    if (draft.type !== "plan") return this.digestOfRequest(draft);
    if (
      draft.divergences.length > 0 ||
      draft.patch.length > 0 ||
      (this.approval && this.goalCheck?.kind !== "continued")
    )
      throw new Error("the plan is not pending");
    return this.digest;
  }

  protected fold(event: Timed<PlanEvent>): void {
    const { calls, spend } = this;
    switch (event.type) {
      case "intent":
        if (event.undoes === undefined) spend.calls++;
        if (event.reversibility !== "reversible")
          for (const grant of this.grants) grant.hasWritten ||= !grant.isReplaced;
        // A live agent that goes on has taken its verdict back.
        if (
          this.goalCheck?.kind === "unmet" &&
          this.#isAttached &&
          event.reversibility !== "reversible" &&
          !calls.stepOf(event)?.isCompensation
        )
          this.goalCheck = undefined;
        return calls.start(this.seq + 1, event);
      case "outcome":
        if (event.reconciled && this.request?.type === "outcome") this.closeRequest();
        return calls.settle(event);
      case "late":
        return calls.noteLateSuccess(event.outcome);
      case "retried":
        spend.calls++;
        return calls.resend(event);
      case "waiting":
      case "sending": {
        // An attempt that was throttled, or has not been sent, uses none of the budget.
        const { isWaiting, undoes } = calls.setWaiting(event.call, event.type === "waiting");
        if (undoes === undefined) spend.calls += isWaiting ? -1 : 1;
        return;
      }
      case "saved":
        return calls.save(event.call, { data: event.data, vaulted: event.vaulted });
      case "filled":
        (calls.stepStates.of(event.step).filled ??= new Map()).set(event.element, event.values);
        return;
      case "spent":
        for (const key of ["calls", "tokens", "costUsd"] as const) spend[key] += event[key] ?? 0;
        return;
      case "submitted":
        return this.#submit(event);
      case "approved":
        return this.#approve(event);
      case "checked":
        return this.#check(event);
      case "investigated":
        this.origin = { ...this.origin, findings: [...(this.origin.findings ?? []), ...event.findings] };
        return;
      case "asked":
        return this.#noteTurn(event);
      case "previewed":
        if (this.request?.type !== "plan") throw new Error("no plan waits");
        this.previewsStored++;
        this.previews.set(event.digest, event.shown);
        return;
      case "foreseen":
        return this.#applyForeseen(event.places);
      case "leftOut":
        return calls.leaveOut(event.calls);
      case "renewed":
        return this.#renew(event);
      case "restored":
        this.wasRestored = true;
        this.#approvalExpiresAt = event.at;
        if (this.#signed) this.#signed.expiresAt = event.at;
        return;
      case "requested":
        this.previews.clear();
        this.#isAttached = false;
        calls.markPreconditionsStale();
        for (const { call } of event.request.type === "outcome" ? event.request.divergences : [])
          calls.reopen(call);
        return this.foldSigning(event);
      case "signed":
      case "granted":
        return this.foldSigning(event);
      case "started":
        return this.#start(event);
      case "paused":
        this.runner = undefined;
        this.#isAttached = false;
        this.pause = event;
        return calls.markPreconditionsStale();
      case "queued":
        this.isQueued = true;
        return;
      case "stopping":
        return this.#stop(event);
      case "ended":
        this.isCleanUpWaived ||= event.by !== undefined && this.request?.type !== "undo";
        this.ended = event;
        this.runner = undefined;
        return this.#dropRequest();
      case "denied":
      case "archived":
        return;
      default:
        throw new Error("its type is not known");
    }
  }

  protected applyGrant(
    { answer, revision, expiresAt, signatures }: Grant,
    request: Request,
    { reason, unexpected }: EventOf<"granted">,
  ): void {
    const { divergences, type } = request;
    if (!ANSWERS[type].includes(answer.action))
      throw new Error(`${answer.action} does not answer this request`);
    if (type === "undo") {
      for (const { call, message } of divergences) this.signedUndos.set(call!, message);
      return;
    }
    this.pause = undefined;
    // Only a yes from as many people as approved the plan gives it more time.
    const approvers = this.grants.findLast((grant) => grant.type === "plan")?.signatures.length ?? 1;
    const renews = answer.action === "approve" && (signatures.length >= approvers || type === "cleanup");
    if (type !== "outcome")
      this.#approvalExpiresAt = renews ? expiresAt : Math.min(expiresAt, this.#approvalExpiresAt ?? Infinity);
    if (type === "plan") {
      this.approval = { by: "signature", revision, round: this.calls.stepStates.round };
      this.#signed = undefined;
      this.signedSteps.clear();
      // An edit may lower a limit that a person had raised.
      for (const [key, limit] of Object.entries(this.resolved.document.budget ?? {}) as [BudgetKey, number][])
        if (limit < (this.raised[key] ?? 0)) this.raised[key] = limit;
      this.#signPreview(answer, request);
    }
    if (type === "cleanup" && this.ended) this.isCleanUpWaived = true;
    if (type === "amendment") this.#amend(request, answer.action === "approve" ? "approve" : "skip", reason);
    for (const { call, seen } of divergences) {
      if (call !== undefined && call === (answer.call ?? call))
        this.calls.resolve(call, answer, unexpected, seen);
    }
  }

  #signPreview({ preview, repeats }: Answer, { digest }: Request): void {
    const { stepStates } = this.calls;
    const shown = preview === undefined ? {} : this.previews.get(preview);
    if (!shown || (preview !== undefined && preview !== digestOfShown(digest, shown)))
      throw new Error("its preview does not match its digest");
    this.previews.clear();
    this.isRenewed = false;
    this.signedPreview = signedPreviewOf(shown, repeats);
    this.#signFiles(shown.files);
    const values = Object.entries(shown.values ?? {});
    stepStates.shown = new Map(
      values.map(([id, each]) => [id, { ...each, before: stepStates.of(id).usage.calls, sent: new Map() }]),
    );
    // Where a list comes from a read, its rows may have moved by the time of the run.
    const fixed = [...this.signedPreview.foreseen].filter(
      ([, { divergence }]) => !stepStates.shown.has(divergence.step!),
    );
    if (fixed.length > 0)
      this.#applyForeseen(fixed.map(([index, { divergence }]) => ({ index, element: divergence.element! })));
  }

  #signFiles(files: readonly PinnedFile[] = []): void {
    if (files.length > 0)
      this.files = new Map([...this.files, ...files.map((file) => [fileKeyOf(file), file] as const)]);
  }

  /** Amends the plan as its approval said, now that the calls have their places. */
  #applyForeseen(places: EventOf<"foreseen">["places"]): void {
    const { foreseen, action } = this.signedPreview!;
    const divergences = places.map(({ index, element }) => {
      const { divergence } = foreseen.get(index)!;
      foreseen.delete(index);
      return { ...divergence, element };
    });
    const patch = amendmentFor(this.plan, divergences, "admit");
    const { revision } = this.approval as Approval & { by: "signature" };
    const request: Request = { type: "amendment", digest: "", divergences, patch };
    this.#amend(request, action === "admit" ? "approve" : "skip", "it was out of bounds", revision);
  }

  #noteTurn({ request = this.origin.request, by }: EventOf<"asked">): void {
    if (by !== undefined) this.addRequester(by);
    this.origin = { ...this.origin, request };
  }

  #renew({ requester, at }: Timed<EventOf<"renewed">>): void {
    if (!this.isExpired(at) || this.whyNotRenewable) throw new Error("the plan cannot be renewed");
    this.ended = this.stopping = this.pause = this.calls.stepStates.stopped = undefined;
    this.requester = requester;
    this.isRenewed = true;
    this.#withdrawApproval(this.resolved);
  }

  #approve({ by, scopes }: EventOf<"approved">): void {
    const isNew = !this.hasStarted || (this.goalCheck?.kind === "continued" && this.grants.length === 0);
    if (this.request || !isNew || [...walkSteps(this.resolved.document)].some(({ step }) => step.exceptions))
      throw new Error("only a person can approve this plan");
    const earlier = this.approval?.by === "scope" ? this.approval.scopes : {};
    this.approval = by === "scope" ? { by, scopes: { ...earlier, ...scopes } } : { by: "policy" };
  }

  #check(event: EventOf<"checked">): void {
    const check = (this.goalCheck = event.check);
    this.origin = originAfter(this.origin, event);
    if (check.kind === "met" || check.kind === "continued") this.calls.closeRound();
    if (check.kind !== "continued") return;
    this.#roundStops.push(check.cause);
    this.previous = this.resolved.document;
    this.submitted = withSteps(this.submitted, check.added.steps);
    this.#signFiles(check.added.files);
    this.#rewrite(extendedPlan(this.plan, check.added));
  }

  #amend(request: Request, action: "approve" | "skip", reason: string | undefined, signedAs?: number): void {
    const before = this.plan;
    this.#replace(amendedPlan(before, request, action));
    for (const { step } of walkSteps(this.resolved.document)) {
      const known = this.exceptionRevisions.get(step.id) ?? [];
      const revisions = step.exceptions?.map((_, index) => known[index] ?? signedAs ?? this.revision);
      if (revisions) this.exceptionRevisions.set(step.id, revisions);
    }
    for (const divergence of request.divergences) {
      const { kind, tool, args, path, proposed, file } = divergence;
      if (action === "skip") {
        if (args) this.declined.set(identityOf(tool, args), reason ?? "no reason was given");
      } else if (divergence.repeats) this.#overrule(divergence);
      else if (file) this.#signFiles([file]);
      else if (kind === "budget") Object.assign(this.raised, { [path!.slice(1)]: proposed });
      else if (kind === "definition")
        for (const { id } of before.byTool.get(tool) ?? []) this.signedSteps.set(id, this.revision);
    }
  }

  /** A yes to a repeat replaces the earlier signature that left it out. */
  #overrule(divergence: Divergence): void {
    const key = effectKeyIn(divergence, this.resolved)?.key ?? "";
    if (this.signedPreview?.repeats.get(key)?.isSent === false) this.signedPreview.repeats.delete(key);
  }

  #replace(resolved: ResolvedPlan): void {
    this.resolved = resolved;
    this.revision++;
    this.#plan = this.#digest = undefined;
    this.#fingerprints = new Map();
    this.calls.forgetProgress();
  }

  /** Replaces the plan with one that has new or changed steps. */
  #rewrite(resolved: ResolvedPlan): void {
    const before = this.hasStarted ? this.plan.steps : undefined;
    this.#replace(resolved);
    for (const step of before ? this.plan.steps.values() : []) {
      if (isSameCall(step, before!.get(step.id))) continue;
      // What a model wrote for one call must not be sent with another.
      Object.assign(this.calls.stepStates.of(step.id), {
        filled: undefined,
        leftOut: undefined,
        writtenAfter: this.seq,
      });
    }
  }

  #submit({ sealed: resolved, requester, origin, at }: Timed<EventOf<"submitted">>): void {
    if (resolved.store !== this.storeId) throw new Error("the plan belongs to another store");
    if (this.revision === 0) Object.assign(this, { createdAt: at, requester, original: resolved });
    else if (resolved.tenant !== this.tenant) throw new Error("the plan belongs to another tenant");
    else this.previous = this.resolved.document;
    if (this.hasStarted) this.calls.keepSentRows(new CompiledPlan(resolved));
    this.#withdrawApproval(resolved);
    this.files = new Map();
    this.#signFiles(resolved.files);
    this.submitted = resolved.document;
    this.origin = origin;
    this.conversation ??= origin.conversation;
    this.calls.keepsResults ||= origin.author === "model";
    // The model's answer was about another plan.
    if (this.goalCheck?.kind === "met") this.goalCheck = undefined;
  }

  /** Makes `resolved` the next revision, which nobody has approved. */
  #withdrawApproval(resolved: ResolvedPlan): void {
    const { approval, signedPreview, files, calls } = this;
    for (const read of calls.unexpectedReads) read.isOutdated = true;
    if (approval && this.hasStarted) {
      const beside = { signedPreview, files, shown: calls.stepStates.shown };
      this.#signed = { plan: this.plan, approval, expiresAt: this.#approvalExpiresAt, beside };
    }
    this.#rewrite(resolved);
    this.approval = this.#approvalExpiresAt = this.signedPreview = undefined;
    calls.stepStates.shown = new Map();
    if (!this.#signed) this.signedSteps.clear();
    // Only the approval of the plan is replaced. Other grants have lasting effects, so they are still verified.
    for (const grant of this.grants) grant.isReplaced = grant.type === "plan";
    this.closeRequest();
  }

  #start({ holder, mode, arithmetic, continueOnError, at }: Timed<EventOf<"started">>): void {
    const { calls } = this;
    // An edit that nobody signed does not keep what has run from being undone.
    if (!this.approval && !(mode === "undo" && this.hasStarted)) throw new Error("the plan is not approved");
    if (!calls.stepStates.now) {
      calls.stepStates.now = new Date(at);
      calls.forgetProgress();
    }
    if (this.runner !== undefined || (this.#isAttached && mode === "executor"))
      calls.markPreconditionsStale();
    this.runner = mode === "agent" ? undefined : holder;
    this.#isAttached = mode === "agent";
    calls.keepsAnswers ||= mode === "agent";
    this.pause = undefined;
    if (mode === "undo") return;
    this.continuesOnError = continueOnError ?? this.continuesOnError;
    calls.isInexact = arithmetic === undefined;
    if (this.goalCheck?.kind === "unchecked" && !this.ending && !this.hasBegunCleanUp)
      this.goalCheck = undefined;
    for (const read of this.ending ? [] : calls.unexpectedReads)
      if (mode === "executor" || (read.isOutdated && !calls.isInexact)) calls.release(read);
    if (this.inDoubt.length === 0) this.closeRequest();
    if (!this.ending) calls.dropNeedlessRechecks();
  }

  #stop(event: EventOf<"stopping">): void {
    const { stepStates } = this.calls;
    for (const { step, element } of this.stopping || event.refusesCalls ? this.refusedBy(event.status) : []) {
      stepStates.of(step.id).states[element] = "abandoned";
      // The rest of a rollback may rely on the call that was refused.
      if (step.block.phase === "onFailure") stepStates.stopped = "ended";
    }
    if (this.#signed) this.#returnToSigned();
    if (!this.stopping) this.#callsAtStop = this.spend.calls;
    this.stopping = event;
    stepStates.halfway ??= event.halfway;
    const rollsBack =
      event.status === "failed" && !event.isContained && !onlyAddsReads(this.plan, stepStates);
    stepStates.stopped ??= rollsBack ? "failed" : "ended";
    this.calls.forgetProgress();
    this.#dropRequest();
  }

  /** Drops an edit that nobody signed. The approval that it replaced counts again. */
  #returnToSigned(): void {
    const { plan, approval, expiresAt, beside } = this.#signed!;
    ({ signedPreview: this.signedPreview, files: this.files, shown: this.calls.stepStates.shown } = beside);
    this.#replace(plan.resolved);
    const grant = this.grants.findLast(({ type }) => type === "plan");
    if (grant) grant.isReplaced = false;
    this.approval = approval;
    this.#approvalExpiresAt = expiresAt;
    this.#signed = undefined;
  }

  /** Closes the request, unless somebody has yet to say what became of a write. */
  #dropRequest(): void {
    if (this.request?.type === "plan" || this.calls.inDoubt(true).length === 0) this.closeRequest();
  }
}

/** A plan's state, as all but the fold see it. */
export type PlanState = ReadOnly<PlanFold, "calls" | "spend" | "raised"> &
  Stream<PlanEvent> & {
    readonly calls: CallTable;
    readonly spend: Readonly<Spend>;
    readonly raised: Readonly<Budget>;
  };

export type EarlierRun = Pick<PlanState, "calls" | "declined" | "spend" | "raised">;

export const PlanState = {
  empty: (storeId: string, id: string): PlanState => new PlanFold(storeId, id),

  /** A plan that waits for approval, or that runs as if it were signed, `after` what a run has done. `authorize` permits no call under it. */
  inMemory(
    resolved: ResolvedPlan,
    now: number,
    as: "pending" | "running",
    { reasons = [], after }: { reasons?: string[]; after?: EarlierRun | undefined } = {},
  ): PlanState {
    const state = new PlanFold(resolved.store, "(not stored)");
    state.simulate(
      { type: "submitted", sealed: resolved, requester: { name: "" }, origin: { author: "person" } },
      now,
    );
    if (as === "pending") state.request = { ...wholeRequest(state), reasons };
    else {
      if (after) state.calls.stepStates.copyFrom(after.calls.stepStates as StepStatesWriter);
      for (const key of ["spend", "raised"] as const) Object.assign(state[key], after?.[key]);
      for (const [identity, reason] of after?.declined ?? []) state.declined.set(identity, reason);
      state.approval = { by: "signature", revision: 1, round: state.calls.stepStates.round };
      state.simulate({ type: "started", holder: "", mode: "executor", arithmetic: "exact" }, now);
    }
    return state;
  },
};
