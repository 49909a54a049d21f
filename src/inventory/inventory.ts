import { activeScopes } from "../approvals/active-scopes.js";
import type { Deps } from "../deps.js";
import { describeConstraint } from "../plan/constraint-words.js";
import type { Reversibility, ToolContract } from "../plan/tool-contract.js";
import type { Agent } from "../policy/agent.js";
import type { Policy } from "../policy/policy.js";
import type { Rule } from "../policy/rule.js";
import { scopeOutcomeOf, type ScopeOutcome } from "../review/outcome.js";
import type { ScopeState } from "../state/scope-state.js";
import type { LeftOut } from "../tools/tool-source.js";
import type { Unavailable } from "../tools/toolbox.js";
import { possibleClasses, ruleLookup, type RuleLookup } from "./reach.js";
import { scopeChanges } from "./scope-changes.js";

export type ListedTool = Pick<
  ToolContract,
  "name" | "description" | "reversibility" | "classed" | "externallyVisible" | "escalates" | "capability"
> & {
  /** The ids of the rules that cover it, in the order in which they decide. */
  rules: string[];
};

export interface UnattendedUse {
  tool: string;
  reversibility: Reversibility;
  /** What narrows it, in words. Empty means any arguments. */
  conditions: string[];
}

/** What one entry of an active scope still allows. */
export type ScopedUse = UnattendedUse &
  ScopeOutcome["usage"][number] & { scope: string; name: string; expiresAt: number };

export interface AgentReach extends Omit<Agent, "cases"> {
  /** What this agent can do with nobody watching, in a sentence. */
  answer: string;
  /** Calls that no person ever signs. */
  unattended: UnattendedUse[];
  /** Calls that a person has signed in advance. */
  scoped: ScopedUse[];
  /** Tools whose every call needs a signature or a scope. */
  needsPerson: { tool: string; reason: string }[];
  denied: { tool: string; reason: string }[];
}

export interface Inventory {
  tools: ListedTool[];
  /** What the sources offer and the configuration did not take, or that cannot be used. */
  leftOut: LeftOut[];
  /** The servers that are down. While there is one, all the other lists lack its tools. */
  unavailable: Unavailable[];
  rules: Rule[];
  /** The ids of the rules that match no tool, as a misspelt one would. */
  idleRules: string[];
  agents: AgentReach[];
}

function conditionsOf(tool: ToolContract, reversibility: Reversibility, deciders: readonly Rule[]): string[] {
  const isClosed = deciders.some(({ effect, when }) => effect !== "allow" && when === undefined);
  const lastAllow = deciders.findLastIndex(({ effect }) => effect === "allow");
  const lastRestraint = deciders.findLastIndex(({ effect }) => effect !== "allow");
  const conditions = deciders.flatMap(({ id, effect, when }, index) => {
    if (when === undefined || (isClosed && index > lastAllow) || index > lastRestraint) return [];
    if (effect !== "allow") return `not when ${when} (rule ${id})`;
    return `${isClosed ? "only" : "always"} when ${when} (rule ${id})`;
  });
  if (tool.fetches) conditions.push("only an address that the person names, or a link on its host");
  if (tool.escalates)
    conditions.push(
      reversibility === tool.reversibility || tool.fetches
        ? "not when the tool escalates the call"
        : "when the tool escalates the call",
    );
  return conditions;
}

function scopedUses(deps: Deps, policy: Policy, scope: ScopeState): ScopedUse[] {
  const { resolved, id, expiresAt, terms } = scope;
  if (resolved.agent.name !== policy.agent.name) return [];
  const changes = scopeChanges(deps, scope);
  const { usage } = scopeOutcomeOf(scope, deps.clock());
  return scope.allowances.flatMap(({ source, reversibility, index }) => {
    const hasChanged = changes.some(({ tool = source.tool }) => tool === source.tool);
    if (hasChanged || !policy.mayUse(deps.tools().get(source.tool)!)) return [];
    const { args = {}, envelope = {}, where } = source;
    const conditions = [
      ...Object.entries(args).flatMap(([name, value]) =>
        name in envelope ? [] : `${name}: ${JSON.stringify(value)}`,
      ),
      ...Object.entries(envelope).map(([name, constraint]) => `${name}: ${describeConstraint(constraint)}`),
      ...(where === undefined ? [] : [`only when ${where}`]),
      ...(resolved.runbook ? [`only in the runbook ${resolved.document.runbook}`] : []),
      ...Object.entries(terms?.params ?? {}).map(
        ([name, bound]) => `params.${name}: ${describeConstraint(bound)}`,
      ),
    ];
    const use = usage[index]!;
    const isSpent = use.calls.left === 0 && use.per === undefined;
    if (isSpent) return [];
    return {
      ...use,
      reversibility,
      conditions,
      scope: id,
      name: resolved.document.scope,
      expiresAt: expiresAt!,
    };
  });
}

function answerOf(name: string, uses: readonly UnattendedUse[]): string {
  const phrase = (reversibility: Reversibility, words: string): string[] => {
    const tools = new Set(uses.filter((use) => use.reversibility === reversibility).map(({ tool }) => tool));
    const named = tools.size > 5 ? `${tools.size} tools` : [...tools].join(", ");
    return tools.size > 0 ? [`${words} ${named}`] : [];
  };
  const irreversible = phrase("irreversible", "under a scope make calls that CANNOT BE UNDONE with");
  const writes = [...phrase("undoable", "make changes that can be undone with"), ...irreversible];
  const all = [...phrase("reversible", "read with"), ...writes];
  if (all.length === 0) return `With nobody watching, ${name} can do nothing.`;
  const answer = `With nobody watching, ${name} can ${all.join("; and ")}.`;
  if (writes.length === 0) return `${answer} It can change nothing.`;
  return irreversible.length === 0 ? `${answer} It can do nothing irreversible.` : answer;
}

/** What one agent can do. A condition that depends on arguments is assumed to allow the call. */
function reachOf(deps: Deps, policy: Policy, rulesOf: RuleLookup, scopes: readonly ScopeState[]): AgentReach {
  const { cases: _cases, ...agent } = policy.agent;
  const unattended: UnattendedUse[] = [];
  const needsPerson: AgentReach["needsPerson"] = [];
  const denied: AgentReach["denied"] = [];
  for (const tool of deps.tools().values()) {
    const decisions = possibleClasses(tool.pin).map((reversibility) => ({
      reversibility,
      ...policy.decideForTool(tool, reversibility),
    }));
    const free = decisions.filter(
      ({ effect, reversibility }) => effect === "allow" && reversibility !== "irreversible",
    );
    for (const { reversibility } of free) {
      const conditions = conditionsOf(tool, reversibility, rulesOf(tool, reversibility).deciders);
      unattended.push({ tool: tool.name, reversibility, conditions });
    }
    if (free.length > 0) continue;
    const asked = decisions.find(({ effect }) => effect !== "deny");
    if (!asked) denied.push({ tool: tool.name, reason: decisions[0]!.reason! });
    else if (asked.reversibility !== "irreversible")
      needsPerson.push({ tool: tool.name, reason: asked.reason! });
    else needsPerson.push({ tool: tool.name, reason: "it cannot be undone" });
  }
  const scoped = scopes.flatMap((scope) => scopedUses(deps, policy, scope));
  const answer = answerOf(agent.name, [...unattended, ...scoped]);
  return { ...agent, answer, unattended, needsPerson, denied, scoped };
}

/** Every tool, and what each agent may do with it. */
export async function inventory(
  deps: Deps,
  options: { agent?: string | undefined } = {},
): Promise<Inventory> {
  const { toolbox, config, agents, policyOf } = deps;
  const policies = (options.agent === undefined ? agents.map(({ name }) => name) : [options.agent]).map(
    policyOf,
  );
  const tools = [...(await toolbox.load()).values()].map((tool) => {
    const { name, description, reversibility, classed, externallyVisible, escalates, capability } = tool;
    const rules = policies[0]!.rulesFor(tool).map(({ id }) => id);
    return { name, description, reversibility, classed, externallyVisible, escalates, capability, rules };
  });
  const { leftOut, unavailable } = toolbox;
  const rules = config.policy ?? [];
  const used = new Set(tools.flatMap((tool) => tool.rules));
  const scopes = await activeScopes(deps, "all");
  const rulesOf = ruleLookup(rules);
  return {
    tools,
    leftOut,
    unavailable,
    rules: structuredClone(rules),
    // A rule may be for a tool that is not known now.
    idleRules: unavailable.length > 0 ? [] : rules.map(({ id }) => id).filter((id) => !used.has(id)),
    agents: structuredClone(policies.map((policy) => reachOf(deps, policy, rulesOf, scopes))),
  };
}
