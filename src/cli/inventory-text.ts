import { relativeTime, visibleText, type AgentReach, type Inventory, type ListedTool } from "../internal.js";
import { lines, table } from "./layout.js";
import { colors } from "./output.js";

function classWords({ reversibility, classed, externallyVisible, escalates }: ListedTool): string {
  if (!classed) return "irreversible (NO CLASS)";
  return reversibility + (externallyVisible ? ", seen outside" : escalates ? ", may escalate" : "");
}

function section(title: string, rows: string[][]): string | false {
  const indented = rows.map((row) => ["  ", ...row]);
  return rows.length > 0 && `  ${title}\n${table(indented)}`;
}

function scopedRows(use: AgentReach["scoped"][number]): string[][] {
  const { tool, reversibility, name, scope, expiresAt, calls, sums, per, conditions } = use;
  const left = [
    `calls: ${calls.left} left of ${calls.used + calls.left}`,
    ...Object.entries(sums).map(([argument, sum]) => `sum of ${argument}: ${sum.left} left`),
  ];
  const details = [...conditions, ...left.map((words) => (per ? `${words}, per ${per}` : words))];
  return [
    [tool, reversibility, `scope ${name} (${scope}), which ends ${relativeTime(expiresAt)}`],
    ...details.map((words) => ["", "", words]),
  ];
}

const reasonRow = ({ tool, reason }: { tool: string; reason: string }): string[] => [tool, reason];

function agentText(agent: AgentReach): string {
  const { name, version, level, capabilities, budget, answer, unattended, scoped, needsPerson, denied } =
    agent;
  const limits = Object.entries(budget).map(([key, limit]) => `${key} ${limit}`);
  const granted = capabilities
    ? capabilities.join(", ") || "none"
    : "NO LIST, so every tool that declares none";
  const free = unattended.map(({ tool, reversibility, conditions }) => [
    tool,
    reversibility,
    conditions.join("; ") || "with any arguments",
  ]);
  return lines(
    `\n${colors.bold(visibleText(`Agent ${name}`))}${visibleText(`, version ${version}, ${level}`)}`,
    `  ${colors.bold(visibleText(answer))}`,
    visibleText(`  Capabilities: ${granted}. Budget: ${limits.join(", ") || "none set"}.`),
    section("Asks nobody", free),
    section("Signed in advance", scoped.flatMap(scopedRows)),
    section("Needs a person", needsPerson.map(reasonRow)),
    section("Denied", denied.map(reasonRow)),
  );
}

export function inventoryText({ tools, leftOut, unavailable, rules, idleRules, agents }: Inventory): string {
  const effects = new Map(rules.map(({ id, effect }) => [id, effect]));
  const rows = tools.map((tool) => [
    tool.name,
    classWords(tool),
    tool.capability ?? "(its name)",
    tool.rules.map((id) => `${id} (${effects.get(id)})`).join(", "),
  ]);
  return lines(
    rows.length > 0
      ? table(rows, ["TOOL", "CLASS", "CAPABILITY", "RULES"])
      : unavailable.length === 0 && "No tools are configured.",
    leftOut.length > 0 &&
      `\nLeft out of their sources\n${table(leftOut.map(({ name, reason }) => [`  ${name}`, reason]))}`,
    idleRules.length > 0 &&
      `\n${colors.yellow("Rules that match no tool:")} ${visibleText(idleRules.join(", "))}`,
    ...agents.map(agentText),
    ...unavailable.map(
      ({ source, reason }) =>
        `\n${colors.red(`All of this lacks the tools of ${visibleText(source)}.`)}\n${reason
          .split("\n")
          .map((line) => visibleText(line))
          .join("\n")}`,
    ),
  );
}
