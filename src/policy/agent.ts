import { z } from "zod/v4";
import { budgetSchema, type Budget } from "./budget.js";

/** From the least autonomy to the most. */
export const LEVELS = ["read-only", "supervised", "bounded"] as const;
export type Level = (typeof LEVELS)[number];

export const autonomyShape = {
  capabilities: z
    .array(z.string().min(1))
    .describe("What may be used. [] grants nothing. Left out: only the tools that declare no capability.")
    .optional(),
  level: z.enum(LEVELS).describe("Default: bounded.").optional(),
  budget: budgetSchema.optional(),
};

/** A call, and what must become of it when an agent plans it. */
const agentCaseSchema = z.strictObject({
  name: z.string().optional(),
  tool: z.string(),
  args: z.record(z.string(), z.unknown()).optional(),
  without: z.array(z.string()).describe("Capabilities to take away for this case.").optional(),
  expect: z.enum(["allow", "ask", "deny"]),
  rule: z.string().describe("The rule that must decide.").optional(),
});
export type AgentCase = z.infer<typeof agentCaseSchema>;

export const agentSchema = z.strictObject({
  version: z.union([z.string(), z.number()]).optional(),
  description: z.string().optional(),
  ...autonomyShape,
  cases: z.array(agentCaseSchema).describe("Checked by asplanned test.").optional(),
});
export type AgentConfig = z.infer<typeof agentSchema>;

/** An agent with the configuration's top-level settings filled in. */
export interface Agent {
  name: string;
  version: string;
  /** Undefined grants only the tools that declare no capability. */
  capabilities: readonly string[] | undefined;
  level: Level;
  budget: Budget;
  cases: readonly AgentCase[];
}

/** The agent that acts when none is named. */
export const DEFAULT_AGENT = "default";

export function resolveAgent(name: string, agent: AgentConfig, top: Omit<AgentConfig, "version">): Agent {
  return {
    name,
    version: String(agent.version ?? 1),
    capabilities: agent.capabilities ?? top.capabilities,
    level: agent.level ?? top.level ?? "bounded",
    budget: { ...top.budget, ...agent.budget },
    cases: agent.cases ?? [],
  };
}

/** Why an agent may not use a tool, and what would let it. */
export function lackOf({ name, capabilities }: Agent, needed: string): string {
  const remedy = capabilities
    ? "add it to the agent's capabilities"
    : `add capabilities: [${needed}] to the configuration, with the agent's other capabilities and the names of its tools that declare none`;
  return `agent ${name} lacks the capability ${needed}; ${remedy}`;
}
