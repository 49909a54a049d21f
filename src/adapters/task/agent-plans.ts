import { createHash } from "node:crypto";
import {
  RefusedError,
  requesterName,
  type CallOptions,
  type CallResult,
  type DueCall,
  type Finding,
  type Guard,
  type Investigation,
  type Orchestrator,
  type Outcome,
  type OwnerOptions,
  type PlanInput,
  type Step,
  type ToolContract,
} from "../../internal.js";
import { UNTRUSTED } from "./words.js";

/** What is fixed for the whole of an agent's task. */
export interface TaskSettings {
  orchestrator: Orchestrator;
  agent: string | undefined;
  /** Whom its plans are for, and who asks for them. */
  owner: OwnerOptions;
  /** Its plans are stored under this name. */
  conversation: string | undefined;
  /** The conversation's plans from before this task that it may take up or must be told of, newest first. */
  earlier: readonly string[];
  /** Whether the agent is given the address of a request, for the person. */
  givesLink: boolean;
  /** The person's own words. */
  request: string | undefined;
  /** Whether the agent is bound to one plan. If so, its reads go through that plan too. */
  isBound: boolean;
  /** Whether the agent may switch to one of its earlier plans by id. */
  takesId: boolean;
  /** If set, an approval that is not trusted is reported here and refused, instead of throwing. */
  warn: ((message: string) => void) | undefined;
}

/** The person's words and the agent's reads, for the review to trace a plan's values to. */
export interface Origin {
  request: string | undefined;
  findings: Finding[];
}

type Proposal = Origin & { document: PlanInput; key: string | undefined } & Pick<CallOptions, "mayRead">;

/** The agent's current plan. `untrusted` means that its approval does not count in this process. */
export type CurrentPlan = { kind: "plan"; outcome: Outcome } | { kind: "none" | "untrusted" };

export interface RoutedCallOptions extends CallOptions {
  /** The request and the reads so far, if the adapter has them. Default: what the task has recorded. */
  origin?: () => Origin;
}

export interface AskedCall {
  tool: string;
  args: unknown;
  options: CallOptions;
}

type Router = (tool: string, args: unknown, options: RoutedCallOptions) => Promise<CallResult>;

type Standing = Pick<Outcome, "status"> & { request?: unknown };

export function isUnderWay({ status, request }: Standing): boolean {
  return request ? status !== "pending" : status === "approved" || status === "running";
}

export function isOpen(outcome: Standing): boolean {
  return outcome.status === "pending" || isUnderWay(outcome);
}

function isWrite(tool: ToolContract | undefined): boolean {
  return tool !== undefined && tool.reversibility !== "reversible" && !tool.fetches;
}

export function fingerprintOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url");
}

/**
 * An agent's successive plans and the reads between them, which all share one budget. Its methods must not run
 * concurrently, which SerialQueue ensures.
 */
export class AgentPlans {
  planId: string | undefined;
  #guard: Guard | undefined;
  /** The guard that has been told this task's words, which take time to gather. */
  #told: Guard | undefined;
  #reads: { investigation: Investigation; planId: string | undefined; start: number } | undefined;

  constructor(
    private readonly settings: TaskSettings,
    planId: string | undefined,
  ) {
    this.planId = planId;
  }

  async current(): Promise<CurrentPlan> {
    if (this.planId === undefined) return { kind: "none" };
    const { orchestrator, warn } = this.settings;
    try {
      this.#guard ??= await orchestrator.attach(this.planId);
      return { kind: "plan", outcome: await this.#guard.status() };
    } catch (error) {
      if (!(error instanceof RefusedError && error.reason === "signature" && warn)) throw error;
      warn(error.message);
      this.#guard = undefined;
      return { kind: "untrusted" };
    }
  }

  fits(tool: string, args: unknown): boolean {
    return this.#guard?.fits(tool, args) ?? false;
  }

  /** A function that sends each call to the plan, or to a free read. Calls made in one tick are authorized together. */
  async router(
    calls: readonly { tool: string; args: unknown; options: RoutedCallOptions }[],
  ): Promise<Router> {
    await this.#takeUp((guard, reads) =>
      calls.some(({ tool, args }) => !reads.has(tool) && guard.foresees(tool, args)),
    );
    const current = await this.current();
    const guard = this.#guard;
    await this.#noteTurn(calls[0]!.options.origin!);
    const { orchestrator, agent, isBound } = this.settings;
    const untrusted: CallResult = { status: "denied", message: UNTRUSTED };
    const planned: Router = (...call) => guard?.call(...call) ?? Promise.resolve(untrusted);
    if (isBound || (current.kind === "plan" && isUnderWay(current.outcome)))
      return (...call) => guard?.readAside(...call) ?? planned(...call);
    const investigation = await this.#investigation();
    const tools = await orchestrator.toolsFor(agent);
    return (name, args, options) => {
      const tool = tools.find((each) => each.name === name);
      if (tool?.fetches) {
        const { request, findings } = options.origin!();
        investigation.recall(request, findings);
      }
      // A write still goes to the plan, which refuses it with the reason: it is pending, rejected or ended.
      return current.kind !== "none" && isWrite(tool)
        ? planned(name, args, options)
        : investigation.call(name, args, options);
    };
  }

  /** Those of the calls that must wait for a person. None is made, and those off the plan make one request. */
  async ask(calls: readonly AskedCall[]): Promise<AskedCall[]> {
    const current = await this.current();
    if (current.kind !== "plan") return [];
    const { orchestrator, agent, isBound } = this.settings;
    const guard = this.#guard!;
    const tools = await orchestrator.toolsFor(agent);
    const takesReads = isBound || isUnderWay(current.outcome);
    const isPlanned = ({ tool, args }: AskedCall): boolean =>
      takesReads ? !guard.isAside(tool, args) : isWrite(tools.find(({ name }) => name === tool));
    if (!(await guard.ask(calls.filter(isPlanned)))) return [];
    await this.release();
    return calls.filter(isPlanned);
  }

  async mayWriteUnprompted(): Promise<boolean> {
    return (await this.current()).kind === "plan" && this.#guard!.mayWriteUnprompted;
  }

  /** Stores the agent's next plan, unless the current one is unfinished. Throws InputError for a faulty plan. */
  async propose(proposal: Proposal): Promise<{ outcome: Outcome; isAccepted: boolean }> {
    const { document, key, request, findings } = proposal;
    const { orchestrator, agent, owner, conversation } = this.settings;
    await this.#takeUp((guard) => guard.wasProposedAs(document));
    const current = await this.current();
    const previous = current.kind === "plan" ? current.outcome : undefined;
    // Once its calls have been made, the same plan again is meant as a second one.
    const isSpent =
      previous?.remaining.length === 0 && previous.calls.undoable + previous.calls.irreversible > 0;
    if (
      previous &&
      isOpen(previous) &&
      this.#guard!.wasProposedAs(document) &&
      (previous.request ?? !isSpent)
    )
      return { outcome: previous, isAccepted: true };
    if (previous && isUnderWay(previous) && (previous.request || previous.remaining.length > 0))
      return { outcome: previous, isAccepted: false };

    if (previous && previous.status !== "pending") {
      const finished = await this.#guard!.finish({ mayRead: proposal.mayRead });
      if (isUnderWay(finished)) return { outcome: finished, isAccepted: false };
    }
    const { denials, spend } = await this.#investigation();
    const outcome = await orchestrator.submit(document, {
      ...owner,
      agent,
      conversation,
      author: "model",
      request,
      follows: this.planId,
      key: key && fingerprintOf([key, fingerprintOf(document), ...(conversation ? [conversation] : [])]),
      investigation: { findings, denials, spend },
    });
    if (outcome.id === this.planId) return { outcome, isAccepted: true };
    if (previous?.status === "pending")
      await orchestrator.cancel(previous.id, { reason: `the agent replaced it with plan ${outcome.id}` });
    this.#reads = undefined;
    await this.switchTo(outcome.id);
    return { outcome, isAccepted: true };
  }

  /** Throws InputError for faulty steps, and RefusedError if the plan takes none now. */
  async addSteps(steps: Step[], origin: Origin): Promise<CurrentPlan> {
    const current = await this.current();
    if (current.kind !== "plan") return current;
    await this.#noteTurn(() => origin);
    await this.release();
    // The new steps may rest on other scopes, which a guard finds only when it attaches.
    this.#guard = undefined;
    const outcome = await this.settings.orchestrator.addSteps(current.outcome.id, steps, {
      findings: origin.findings,
    });
    return { kind: "plan", outcome };
  }

  async switchTo(planId: string): Promise<void> {
    await this.release();
    this.#guard = undefined;
    this.planId = planId;
  }

  async finish(options: Parameters<Guard["finish"]>[0] = {}): Promise<CurrentPlan> {
    const current = await this.current();
    return current.kind === "plan" ? { kind: "plan", outcome: await this.#guard!.finish(options) } : current;
  }

  /** Ends the plan only if it has nothing left to do. */
  async endTurn(options: Parameters<Guard["endTurn"]>[0]): Promise<CurrentPlan> {
    const current = await this.current();
    return current.kind === "plan" ? { kind: "plan", outcome: await this.#guard!.endTurn(options) } : current;
  }

  async nextCalls(): Promise<DueCall[]> {
    return (await this.current()).kind === "plan" ? this.#guard!.nextCalls() : [];
  }

  /** Waits for calls in flight and lets go of the run, which stays open. */
  async release(): Promise<void> {
    await this.#guard?.close();
  }

  /** A user who writes has a part in the plan, though the agent may answer in words alone. */
  async begin(): Promise<void> {
    const { orchestrator, owner, request, isBound } = this.settings;
    if (this.planId === undefined) return;
    const requester = owner.requester && requesterName(owner.requester);
    const isOther = requester && (await orchestrator.show(this.planId, owner)).requester !== requester;
    if (!isOther && (request === undefined || isBound)) return;
    await this.current();
    await this.#guard?.noteTurn({ request, requester });
  }

  async #noteTurn(origin: () => Origin): Promise<void> {
    const guard = this.#guard;
    const request = guard && guard !== this.#told ? origin().request : undefined;
    this.#told = guard;
    const { requester } = this.settings.owner;
    await guard?.noteTurn({ request, requester: requester && requesterName(requester) });
  }

  /** An agent with no plan that `goesOnWith` an open one of an earlier connection has shown that the plan is its own. */
  async #takeUp(goesOnWith: (guard: Guard, reads: ReadonlySet<string>) => boolean): Promise<void> {
    const { orchestrator, agent, earlier } = this.settings;
    if (this.planId !== undefined || earlier.length === 0) return;
    const tools = await orchestrator.toolsFor(agent);
    const reads = new Set(tools.flatMap((tool) => (tool.reversibility === "reversible" ? tool.name : [])));
    for (const id of earlier) {
      // One that cannot be attached to is no use to the agent, and must not keep it from making another.
      const guard = await orchestrator.attach(id).catch(() => undefined);
      if (guard && isOpen(await guard.status()) && goesOnWith(guard, reads)) return this.switchTo(id);
    }
  }

  /** Makes the reads outside a plan. It starts from the plan's spend, and is reused until that spend changes. */
  async #investigation(): Promise<Investigation> {
    const current = await this.current();
    const spent = current.kind === "plan" ? current.outcome.spend.calls : undefined;
    const earlier = this.#reads;
    if (earlier && earlier.planId === this.planId && earlier.start === (spent ?? earlier.start))
      return earlier.investigation;
    const { planId } = this;
    const { orchestrator, agent, owner } = this.settings;
    const investigation = await orchestrator.investigate({ ...owner, agent, follows: planId });
    this.#reads = { investigation, planId, start: investigation.spend.calls };
    // Reads that were made while the plan waited have not been charged to any plan yet.
    if (earlier) investigation.spend.calls += earlier.investigation.spend.calls - earlier.start;
    return investigation;
  }
}
