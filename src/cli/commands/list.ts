import { Option, type Command } from "commander";
import type { Listed } from "../../index.js";
import type { Context } from "../context.js";
import { lines, relativeTime, table } from "../layout.js";
import { wholeNumber } from "../option-values.js";
import { terminalText } from "../terminal-text.js";

export function registerList(program: Command, context: Context): void {
  program
    .command("list")
    .description("List plans, newest first")
    .addOption(new Option("--limit <n>", "how many to show").argParser(wholeNumber(1)).default(50))
    .action(async ({ limit }: { limit: number }) => {
      const orchestrator = await context.open();
      const plans = await orchestrator.list({ kind: "plan", limit });
      const rowOf = (plan: Listed): string[] => [
        plan.id,
        plan.status,
        relativeTime(plan.createdAt),
        terminalText(plan.kind === "plan" ? plan.goal : ""),
      ];
      await context.reply({
        json: { plans },
        text: () =>
          lines(table(plans.map(rowOf), ["ID", "STATUS", "CREATED", "GOAL"]), context.next("show ID")),
      });
    });
}
