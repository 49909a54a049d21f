import type { ReviewCall, ReviewPreview } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { block } from "./layout.js";
import { argumentLines, classBadge } from "./steps.js";
import { table, tableRow } from "./table.js";
import { argumentList, changeTable, newValue, oldValue, quotation } from "./values.js";

const MOST_CARDS = 5;

export const callTitle = ({ title, call }: ReviewCall): string =>
  call === undefined ? title : `${title} (call ${call})`;

function card(call: ReviewCall): Html {
  const { tool, description, reversibility, problem, differences, effect, note } = call;
  return html`<article class="card call stack ${reversibility}" tabindex="-1" data-stop>
    <header>
      <h3>${callTitle(call)} <code class="soft">${tool}</code></h3>
      <span class="flags">${classBadge(call)}</span>
      ${description && html`<p class="soft small">${description}</p>`}
    </header>
    ${problem && html`<p class="problem">${problem}</p>`}
    ${changeTable(differences, ["Approved", "Proposed"])}
    ${call.arguments.length > 0 && html`<h4>The whole call</h4>`} ${argumentList(call.arguments)}
    ${quotation("The agent says", note)} ${effect && html`<footer>${effect}</footer>`}
  </article>`;
}

function row(call: ReviewCall, withRemarks: boolean): Html {
  const differences = call.differences.map(
    ({ subject, before, after }) =>
      html`<div><code>${subject}</code> approved ${oldValue(before)} proposed ${newValue(after)}</div>`,
  );
  const head = html`${callTitle(call)}
    <div><code>${call.tool}</code></div>
    <div>${classBadge(call)}</div>`;
  const effect = html`<div class="soft">${call.effect}</div>`;
  const remarks = [call.problem, differences, quotation("The agent says", call.note), effect];
  return tableRow(head, argumentLines(call.arguments), withRemarks && remarks);
}

function callTable(label: string, calls: readonly ReviewCall[], pageSize: number): Html {
  const withRemarks = calls.some(({ kind, effect }) => kind !== undefined || effect !== "");
  const columns = ["Call", "Arguments", ...(withRemarks ? ["Remarks"] : [])];
  const rows = calls.map((call) => row(call, withRemarks));
  return html`<div class="card stacking">${table(label, columns, rows, pageSize)}</div>`;
}

/** A signature covers all of these calls, so they are never split into pages. */
export function callList(calls: readonly ReviewCall[]): Content {
  return calls.length <= MOST_CARDS ? calls.map(card) : callTable("calls", calls, Infinity);
}

export function previewSection({ summary, outside, writes }: ReviewPreview): Html {
  return block("Preview", [
    html`<div>${summary.map((sentence) => html`<p>${sentence}</p>`)}</div>`,
    outside.length > 0 && [html`<h3>Out of bounds, and not counted above</h3>`, callList(outside)],
    writes.length > 0 && [
      outside.length > 0 && html`<h3>To be sent</h3>`,
      callTable("previewed writes", writes, 10),
    ],
  ]);
}
