import { setTimeout as sleep } from "node:timers/promises";
import type { Deps } from "../deps.js";
import { parseCall } from "../operations/resolve-plan.js";
import { describeProblems } from "../plan/schema-problems.js";
import { DEFAULT_LIMITS, type Spend } from "../policy/budget.js";
import type { Policy } from "../policy/policy.js";
import type { Finding, PlanEvent } from "../state/events.js";
import type { ToolProgress } from "../tools/define-tool.js";
import type { Json } from "../util/json.js";
import { snapshotArguments, type CallResult } from "./call-result.js";
import { RETRY_DELAYS_MS } from "./flight.js";
import { secretsIn } from "./judge.js";

/** A finding is kept to show where a plan's values came from, which the start of a long result will do. */
const LONGEST_FINDING = 200_000;

function shortened(result: Json): Json {
  const text = JSON.stringify(result);
  return text.length > LONGEST_FINDING ? text.slice(0, LONGEST_FINDING) : (JSON.parse(text) as Json);
}

/** Reads that are made before there is a plan. They meet the same policy and gate, and are stored with the plan. */
export class Investigation {
  readonly agent: string;
  readonly findings: Finding[] = [];
  readonly denials: Extract<PlanEvent, { type: "denied" }>[] = [];
  /** What this investigation has spent, and what earlier plans for the same task did. */
  readonly spend: Spend;
  readonly #deps: Deps;
  readonly #policy: Policy;
  readonly #maxCalls: number;

  constructor(deps: Deps, agent: string, spent: Spend, defaultCalls: number = DEFAULT_LIMITS.freeReads) {
    this.agent = agent;
    this.#deps = deps;
    this.#policy = deps.policyOf(agent);
    this.spend = { ...spent };
    this.#maxCalls = this.#policy.agent.budget.maxCalls ?? spent.calls + defaultCalls;
  }

  /** Never `halted`: with no plan there is nothing to amend, so anything but a free read is denied. */
  call(
    name: string,
    given: unknown = {},
    options: { onProgress?: (update: ToolProgress) => void } = {},
  ): Promise<CallResult> {
    return this.read(name, given, [], options.onProgress);
  }

  /** `secrets` names the arguments that a plan's step fills with one. */
  protected async read(
    name: string,
    given: unknown,
    secrets: readonly string[],
    progress?: (update: ToolProgress) => void,
  ): Promise<CallResult> {
    const deps = this.#deps;
    const tool = deps.tools().get(name);
    if (!tool) return { status: "invalid", message: `There is no tool ${name}.` };
    const snapshot = snapshotArguments(given, deps.secrets);
    if ("status" in snapshot) return snapshot;
    const call = parseCall(tool, snapshot.args, [], secrets);
    if ("problems" in call)
      return {
        status: "invalid",
        message: `The arguments do not fit ${name}: ${describeProblems(call.problems)}.`,
      };

    const { args, reversibility } = call;
    const { effect, rule, reason, masked } = this.#policy.decide(tool, reversibility, args);
    if (effect === "deny") {
      if (this.denials.length < 1000)
        this.denials.push({ type: "denied", tool: name, args, rule: rule!, reason: reason! });
      return { status: "denied", message: `The call is not allowed: ${reason}.`, rule };
    }
    if (reversibility !== "reversible" || effect === "require_approval") {
      const why = effect === "require_approval" ? reason : `this call of ${name} is ${reversibility}`;
      return {
        status: "denied",
        message: `The call was not made: ${why}. It needs a step in an approved plan.`,
      };
    }

    const pass = {
      tool,
      args,
      isWrite: false,
      idempotencyKey: deps.newId(),
      masked,
      secrets: Object.fromEntries(
        Object.entries(secretsIn(call)).filter(([argument]) => secrets.includes(argument)),
      ),
      progress,
    };
    let message = `The budget of ${this.#maxCalls} calls is used up.`;
    for (let attempt = 0; this.spend.calls < this.#maxCalls; attempt++) {
      this.spend.calls++;
      const reply = await deps.gate.execute(pass);
      if (reply.status === "done") {
        this.findings.push({ tool: name, args, result: shortened(reply.result) });
        if (reply.omitted)
          return { status: "failed", message: `The result could not be kept: ${reply.omitted}` };
        return { status: "ok", result: reply.result, ...(reply.content && { content: reply.content }) };
      }
      message = reply.error;
      if (attempt === RETRY_DELAYS_MS.length || this.spend.calls >= this.#maxCalls) {
        this.findings.push({ tool: name, args, error: message });
        return { status: "failed", message };
      }
      await sleep(RETRY_DELAYS_MS[attempt]);
    }
    return { status: "denied", message, rule: "budget" };
  }
}
