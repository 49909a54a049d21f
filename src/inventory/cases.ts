import type { Deps } from "../deps.js";
import { parseCall } from "../plan/call.js";
import { describeProblems } from "../plan/schema-problems.js";
import type { ToolContract } from "../plan/tool-contract.js";
import type { AgentCase } from "../policy/agent.js";
import type { Policy, PolicyResult } from "../policy/policy.js";
import { own } from "../util/json.js";
import { didYouMean } from "../util/suggest.js";

export interface CaseResult {
  agent: string;
  name: string;
  passed: boolean;
  expected: AgentCase["expect"];
  /** `invalid` means that the case itself is wrong, which never passes. */
  actual: AgentCase["expect"] | "invalid";
  /** The rule that decided. */
  rule?: string | undefined;
  /** Why it came out so. */
  reason: string;
}

export interface CaseResults {
  /** False when a case fails, and when there is none. */
  ok: boolean;
  cases: CaseResult[];
  /** Agents that have no cases. */
  untested: string[];
}

type CaseDecision = Pick<CaseResult, "actual" | "rule" | "reason">;

const invalid = (reason: string): CaseDecision => ({ actual: "invalid", reason });

function caseDecisionOf({ effect, rule, reason }: PolicyResult, reversibility: string): CaseDecision {
  if (effect !== "allow") return { actual: effect === "deny" ? "deny" : "ask", rule, reason: reason! };
  if (reversibility === "irreversible") return { actual: "ask", reason: "the call is irreversible" };
  return {
    actual: "allow",
    rule,
    reason: rule ? `rule ${rule} allows the call` : `the call is ${reversibility}`,
  };
}

function decideCall(policy: Policy, tool: ToolContract, args: AgentCase["args"], now: number): CaseDecision {
  if (args === undefined && !(policy.readsArguments(tool) && policy.mayUse(tool)))
    return caseDecisionOf(policy.decideForTool(tool), tool.reversibility);
  const secrets = Object.keys(tool.sensitive ?? {}).filter((name) => own(args, name) === undefined);
  const call = parseCall(tool, args, secrets, []);
  if ("problems" in call)
    return invalid(`its args do not fit ${tool.name}: ${describeProblems(call.problems)}`);
  return caseDecisionOf(policy.decide(call, now), call.reversibility);
}

/** A misspelt name is `invalid`, or a case that expects `deny` would pass for the wrong reason. */
function decideCase(
  { toolbox, clock }: Deps,
  policy: Policy,
  { tool: name, args, without = [] }: AgentCase,
): CaseDecision {
  const { contracts, leftOut } = toolbox;
  const held = policy.capabilitiesAmong(contracts.values());
  const unknown = without.find((capability) => !held.includes(capability));
  if (unknown !== undefined)
    return invalid(`without names ${unknown}, which the agent does not have${didYouMean(unknown, held)}`);
  const tool = contracts.get(name);
  if (tool) return decideCall(policy.without(without), tool, args, clock());
  const left = leftOut.find((each) => each.name === name);
  return left
    ? { actual: "deny", reason: `the tool is left out: ${left.reason}` }
    : invalid(`there is no tool ${name}${didYouMean(name, contracts.keys())}`);
}

/** Checks each case against the policy, as a planned call with no scope. No tool is called. */
export async function testAgents(
  deps: Deps,
  options: { agent?: string | undefined } = {},
): Promise<CaseResults> {
  const agents = options.agent === undefined ? deps.agents : [deps.policyOf(options.agent).agent];
  await deps.toolbox.loadAll();
  const cases = agents.flatMap(({ name: agent, cases }) =>
    cases.map((each): CaseResult => {
      const { tool, without, expect: expected, rule } = each;
      const decision = decideCase(deps, deps.policyOf(agent), each);
      const name = each.name ?? `${tool}${without ? ` without ${without.join(", ")}` : ""}`;
      const isOtherRule = decision.actual === expected && rule !== undefined && rule !== decision.rule;
      const reason = isOtherRule ? `rule ${rule} was to decide, but ${decision.reason}` : decision.reason;
      const passed = decision.actual === expected && !isOtherRule;
      return { agent, name, passed, expected, ...decision, reason };
    }),
  );
  const untested = agents.filter((agent) => agent.cases.length === 0).map(({ name }) => name);
  return { ok: cases.length > 0 && cases.every(({ passed }) => passed), cases, untested };
}
