import { count, figure, HOUR_MS, shortSpan, type Orchestrator, type Report } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { barChart, breakdown, type Series } from "./charts.js";
import { block, itemList, navLink, tiles, type Page } from "./layout.js";
import { table, tableRow } from "./table.js";

const PERIODS = { "24h": "24 hours", "7d": "7 days", "30d": "30 days" };

function figures({ totals, requestsPerHour, reading, unsupervisedRate }: Report): Html {
  const { peak, budget } = requestsPerHour;
  const alarm = (isRaised: boolean): "caution" | undefined => (isRaised ? "caution" : undefined);
  return tiles([
    { value: figure(totals.approvals), label: `signed, of ${count(totals.requests, "request")}` },
    {
      value: figure(peak),
      label: `${peak === 1 ? "request" : "requests"} in the busiest hour, ${peak > budget ? "over" : "within"} the budget of ${budget}`,
      tone: alarm(peak > budget),
    },
    {
      value: reading.medianMs === undefined ? "–" : shortSpan(reading.medianMs),
      label: "median time spent reading",
    },
    {
      value: figure(totals.tooFast),
      label: `signed in under ${shortSpan(reading.tooFastMs)}`,
      tone: alarm(totals.tooFast > 0),
    },
    {
      value: unsupervisedRate === undefined ? "–" : `${Math.round(unsupervisedRate * 100)}%`,
      label: "of writes were unsupervised",
    },
  ]);
}

function charts({ buckets, bucketMs, requestsPerHour, denialsByRule, divergencesByKind }: Report): Content {
  const starts = buckets.map(({ start }) => start);
  const series = (
    name: string,
    tone: Series["tone"],
    read: (bucket: Report["totals"]) => number,
  ): Series => ({ name, tone, values: buckets.map(read) });
  const requests = series("requests", "accent", (bucket) => bucket.requests);
  const unsupervised = series("unsupervised", "accent", (bucket) => bucket.unsupervised);
  const signed = series("signed for", "quiet", (bucket) => bucket.writes - bucket.unsupervised);
  const outside = series("outside a plan", "caution", (bucket) => bucket.divergences);
  const denied = series("denied by policy", "danger", (bucket) => bucket.denials);
  // The budget is by the hour, so it says nothing about a day's bar.
  const budget = bucketMs === HOUR_MS ? requestsPerHour.budget : undefined;
  return [
    barChart({ title: "Approval budget", starts, series: [requests], budget }),
    barChart({ title: "Unsupervised writes", starts, series: [unsupervised, signed] }),
    barChart({ title: "Divergences", starts, series: [outside] }, breakdown("By kind", divergencesByKind)),
    barChart({ title: "Denials", starts, series: [denied] }, breakdown("By rule", denialsByRule)),
  ];
}

function approverTable({ approvers }: Report): Html {
  const rows = approvers.map(({ name, approvals, tooFast, overBudget, readMs }) =>
    tableRow(name, figure(approvals), shortSpan(readMs), figure(tooFast), figure(overBudget)),
  );
  const columns = ["Approver", "Signed", "Reading", "Too fast", "Over budget"];
  return html`<div class="card">${table("approvers", columns, rows, 20)}</div>`;
}

export async function dashboardPage(orchestrator: Orchestrator, since = "24h"): Promise<Page> {
  const report = await orchestrator.report({ since });
  const periods = Object.entries(PERIODS).map(([key, name]) =>
    navLink(`/dashboard?since=${key}`, key === since, name),
  );
  const savings = report.savings.map(
    ({ advice, prompts }) => html`${advice} <span class="soft">${count(prompts, "prompt")}</span>`,
  );
  const savingsList = itemList(savings, "card divided breakdown savings");
  return {
    title: "Dashboard",
    section: "/dashboard",
    body: html`<header class="heading spread">
        <div>
          <h1>Dashboard</h1>
          <p class="soft">How much attention agents asked for, and what they did without any.</p>
        </div>
        <nav class="periods small" aria-label="Period">${periods}</nav>
      </header>
      <div class="card summary stack">${figures(report)}</div>
      <div class="halves">${charts(report)}</div>
      ${savings.length > 0 && block("What would save the most prompts", savingsList)}
      ${report.approvers.length > 0 && block("Approvers", approverTable(report))}`,
  };
}
