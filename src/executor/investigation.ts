import { setTimeout as sleep } from "node:timers/promises";
import { authorize } from "../authorizer/authorize.js";
import type { Attempt, NoPlanFacts, Refusal } from "../authorizer/decision.js";
import type { Deps } from "../deps.js";
import { parseCall } from "../plan/call.js";
import { FreeFetches } from "../plan/free-fetches.js";
import type { Owner } from "../plan/owner.js";
import { DEFAULT_LIMITS, type Budget, type Spend } from "../policy/budget.js";
import { type EventOf } from "../state/events.js";
import { cutFinding, type Finding } from "../state/finding.js";
import { excerpt } from "../util/json.js";
import { deniedResult, snapshotArguments, type CallResult } from "./call-result.js";
import { denialOf } from "./end-run.js";
import type { Caller } from "./invoker.js";
import { pacerOf } from "./pacer.js";
import { invalidMessage } from "./refusal-words.js";
import { Throttling } from "./throttling.js";
import type { ToolResult } from "./tool-result.js";

const MOST_DENIALS = 1000;
const LONGEST_THROTTLE_WAIT_MS = 30_000;

interface ReadAccount extends Pick<NoPlanFacts, "maxCalls" | "fetches"> {
  agent: string;
  owner: Owner;
  spend: Pick<Spend, "calls">;
}

/** Makes a read outside any run, again if it fails. `spend` is charged for each attempt that is not throttled. */
export async function readWithoutPlan(
  deps: Deps,
  attempt: Attempt & { kind: "read" | "preview" },
  { agent, owner, spend, maxCalls, fetches }: ReadAccount,
  { onProgress: progress, host }: Caller = {},
): Promise<ToolResult | Refusal> {
  const site = { idempotencyKey: deps.newId(), owner, progress, host };
  const pacer = pacerOf(attempt.call.tool);
  // Somebody is waiting for a plan or a preview, and has no run to cancel.
  const throttling = new Throttling(pacer, Math.min(deps.maxThrottleWaitMs, LONGEST_THROTTLE_WAIT_MS));
  let result: ToolResult | undefined;
  for (let retries = 0; ;) {
    if (!pacer.takeTurn()) await pacer.inTurn(async () => true);
    const facts: NoPlanFacts = {
      kind: "no-plan",
      ...deps.factsOf(agent),
      calls: spend.calls,
      maxCalls,
      fetches,
    };
    const permit = authorize(attempt, facts);
    if (permit.kind !== "permit") return result ?? permit;
    spend.calls++;
    result = await deps.invoker.invoke(permit, site);
    if (throttling.pausesFor(result)) {
      spend.calls--;
      continue;
    }
    const delayMs = deps.retryDelaysMs[retries++];
    if (result.status === "done" || result.throttle || result.refusal === "definite" || delayMs === undefined)
      return throttling.explained(result);
    await sleep(delayMs);
  }
}

/** What the caller of a read outside any run is told. It is never `halted`, since there is no plan to amend. */
export function readResult(read: ToolResult | Refusal): CallResult {
  if ("kind" in read) {
    if (read.kind === "deny") return deniedResult(read.divergence);
    if (read.kind === "diverge")
      return {
        status: "denied",
        message: `The budget of ${excerpt(read.divergence.approved)} calls is used up.`,
        rule: "budget",
      };
    return { status: "denied", message: `${invalidMessage(read)} It needs a step in an approved plan.` };
  }
  if (read.status !== "done") return { status: "failed", message: read.error };
  if (read.omitted) return { status: "failed", message: `The result could not be kept: ${read.omitted}` };
  return { status: "ok", result: read.result, ...(read.content && { content: read.content }) };
}

/** Reads that are made before there is a plan. They meet the same policy and gate, and are stored with the plan. */
export class Investigation {
  readonly agent: string;
  readonly tenant: Owner["tenant"];
  readonly context: Owner["context"];
  readonly findings: Finding[] = [];
  readonly denials: EventOf<"denied">[] = [];
  /** What this investigation has spent, and what earlier plans for the same task did. */
  readonly spend: Spend;
  readonly budget: Budget;
  #fetches = new FreeFetches();
  readonly #deps: Deps;

  readonly #maxCalls: number;

  constructor(
    deps: Deps,
    { agent, tenant, context }: Owner & { agent: string },
    spent: Spend,
    defaultCalls: number = DEFAULT_LIMITS.freeReads,
    budget = deps.policyOf(agent).agent.budget,
  ) {
    this.agent = agent;
    this.tenant = tenant;
    this.context = context;
    this.#deps = deps;

    this.spend = { ...spent };
    this.budget = budget;
    this.#maxCalls = budget.maxCalls ?? spent.calls + defaultCalls;
  }

  /** Tells it the person's own words, and what was read before it began. They decide which addresses are free reads. */
  recall(request: string | undefined, earlier: readonly Finding[] = []): void {
    this.#fetches = new FreeFetches(request, this.#deps.tools(), [...earlier, ...this.findings]);
  }

  /** Anything but a free read is denied. */
  async call(name: string, given: unknown = {}, options: Caller = {}): Promise<CallResult> {
    const deps = this.#deps;
    if (deps.toolbox.outageOf(name)) await deps.toolbox.loadFor([name]);
    const tool = deps.tools().get(name);
    if (!tool)
      return { status: "invalid", message: deps.toolbox.whyMissing(name) ?? `There is no tool ${name}.` };
    const snapshot = snapshotArguments(given, deps.secrets);
    if ("status" in snapshot) return snapshot;
    const call = parseCall(tool, snapshot.args);
    if ("kind" in call) return { status: "invalid", message: call.message };

    const account = {
      agent: this.agent,
      owner: this,
      spend: this.spend,
      maxCalls: this.#maxCalls,
      fetches: this.#fetches,
    };
    const read = await readWithoutPlan(deps, { kind: "read", call }, account, options);
    if ("status" in read) {
      const found = read.status === "done" ? { result: cutFinding(read.result) } : { error: read.error };
      this.findings.push({ tool: name, args: call.args, ...found });
      if (read.status === "done") this.#fetches.addResult(call, read.result);
    } else if (read.kind === "deny" && this.denials.length < MOST_DENIALS)
      this.denials.push(denialOf(read.divergence));
    return readResult(read);
  }
}
