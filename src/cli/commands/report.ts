import { count, shortSpan, tenths, utcMinute, type Report } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { lines, table, type Span } from "../layout.js";
import { colors } from "../output.js";

function breakdown(total: number, parts: Partial<Record<string, number>>): string {
  const named = Object.entries(parts).map(([name, amount]) => `${name} ${amount}`);
  return total === 0 ? "0" : `${total}: ${named.join(", ")}`;
}

function figuresOf(report: Report): Span[][] {
  const { totals, approvalsPerHour, reading, unsupervisedRate } = report;
  const { mean, peak, budget } = approvalsPerHour;
  const busiest = report.requestsPerHour.peak;
  const warn = (amount: number, words: string): Span => [
    `${amount} ${words}`,
    amount > 0 ? colors.yellow : String,
  ];
  return [
    ["Requests", `${totals.requests}, for ${count(totals.plans, "plan")}`],
    [
      "Requests an hour",
      [
        `${busiest} at most, ${busiest > budget ? "over" : "within"} the budget of ${budget}`,
        busiest > budget ? colors.yellow : String,
      ],
    ],
    ["Approvals", `${totals.approvals}, and ${count(totals.rejections, "rejection")}`],
    ["Approvals an hour", `${tenths(mean)} in the hours that had any, ${peak} at most`],
    ["Over budget", warn(totals.overBudget, `signed past ${count(budget, "request")} an hour`)],
    [
      "Time spent reading",
      reading.medianMs === undefined
        ? "not measured"
        : `${shortSpan(totals.readMs)} over ${count(reading.measured, "approval")}, median ${shortSpan(reading.medianMs)}`,
    ],
    ["Too fast to have been read", warn(totals.tooFast, `signed in under ${shortSpan(reading.tooFastMs)}`)],
    ["Denials", breakdown(totals.denials, report.denialsByRule)],
    ["Divergences", breakdown(totals.divergences, report.divergencesByKind)],
    [
      "Unsupervised writes",
      unsupervisedRate === undefined
        ? "no writes"
        : `${totals.unsupervised} of ${totals.writes} (${tenths(unsupervisedRate * 100)}%)`,
    ],
  ];
}

function reportText(report: Report): string {
  const { since, until, approvers, savings } = report;
  const people = approvers.map(({ name, approvals, tooFast, overBudget, readMs }) => [
    name,
    ...[approvals, tooFast, overBudget].map(String),
    shortSpan(readMs),
  ]);
  const advice = savings.map(({ prompts, advice }) => [`  ${count(prompts, "prompt")}`, advice]);
  return lines(
    colors.bold(`From ${utcMinute(since)} to ${utcMinute(until)} UTC\n`),
    table(figuresOf(report)),
    people.length > 0 &&
      `\n${table(people, ["APPROVER", "APPROVALS", "TOO FAST", "OVER BUDGET", "READING"])}`,
    advice.length > 0 && `\nWhat would have saved the most prompts:\n${table(advice)}`,
  );
}

export const report: DefineCommand = (command, context) =>
  command
    .description("Show how often people were asked, how they answered, and what would save prompts")
    .option("--since <time>", "a length of time such as 24h, or an ISO date", "7d")
    .action(async ({ since }: { since: string }) => {
      const figures = await (await context.open()).report({ since });
      await context.reply({ json: figures, text: () => reportText(figures) });
    });
