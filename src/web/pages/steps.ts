import {
  count,
  increment,
  type ReviewArgument,
  type ReviewBatch,
  type ReviewCall,
  type ReviewRow,
  type ReviewSection,
  type ReviewStep,
} from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { block } from "./layout.js";
import { rowTable } from "./rows.js";
import { table, tableRow } from "./table.js";
import { argument, argumentList, factList, flags, quotation } from "./values.js";
import { badge } from "./words.js";

/** With more steps than this, a table is shown instead of cards. */
export const MOST_CARDS = 30;
const STEPS_A_PAGE = 200;

const ROW_STATES: Record<ReviewRow["status"], Content> = {
  due: "",
  outside: flags(["OUT OF BOUNDS"]),
  sent: badge("sent"),
  skipped: badge("left out"),
};

function reviewRows(label: string, { columns, amounts }: ReviewBatch, rows: readonly ReviewRow[]): Html {
  return rowTable(rows, {
    label,
    columns,
    amounts,
    noteTitle: rows.some(({ status, text }) => status !== "due" || text !== undefined) && "Note",
    rowOf: ({ row, values, status, text }) => ({
      row,
      values,
      note: [ROW_STATES[status], text && ` ${text}`],
    }),
    rest: html`The totals cover all of them, and <code>asplanned show --all</code> lists them.`,
  });
}

function batchOf(id: string, batch: ReviewBatch): Html {
  const { summary, rows, outside, outliers } = batch;
  // An outlier will be sent, so it matters more than a row that is held back anyway.
  const notable = [...outliers, ...outside];
  return html`<div class="batch stack">
    <div>${summary.map((sentence) => html`<p>${sentence}</p>`)}</div>
    ${
      notable.length > 0 &&
      html`<h4>Look at these first</h4>
        ${reviewRows(`notable rows of ${id}`, batch, notable)}
        <h4>All rows</h4>`
    }
    ${rows.length > 0 && reviewRows(`rows of ${id}`, batch, rows)}
  </div>`;
}

export function classBadge({ reversibility, flags: own }: ReviewStep | ReviewCall): Content {
  return [
    reversibility === "undoable" && html`<span class="flag good">CAN BE UNDONE</span>`,
    reversibility === "reversible" && html`<span class="flag quiet">READ ONLY</span>`,
    flags(own),
  ];
}

function card(step: ReviewStep, withRows: boolean): Html {
  const { id, tool, description, reversibility, times, why, conditions, batch } = step;
  return html`<article id="step-${id}" class="card call stack ${reversibility}" tabindex="-1" data-stop>
    <header>
      <h3>${step.name ?? id} ${step.name !== tool && html`<code class="soft">${tool}</code>`}</h3>
      <span class="flags">${classBadge(step)}</span>
      <p class="soft small">${description} <span class="times">${times}</span></p>
    </header>
    ${argumentList(step.arguments)} ${factList(conditions, "pairs conditions")}
    ${quotation("The author says", why)} ${withRows && batch && batchOf(id, batch)}
  </article>`;
}

export function argumentLines(all: readonly ReviewArgument[]): Content {
  return all.map((each) => html`<div><code>${each.name}</code> ${argument(each)}</div>`);
}

function stepRow(step: ReviewStep): Html {
  const conditions = step.conditions.map(
    ({ label, text }) => html`<div class="soft">${label}: ${text}</div>`,
  );
  const call = html`<code>${step.tool}</code> ${step.times}
    <div>${classBadge(step)}</div>`;
  const details = [argumentLines(step.arguments), conditions, quotation("The author says", step.why)];
  return tableRow(step.name ?? step.id, call, details);
}

/** Names every tool, so that none is found only on a later page. */
function stepCountsByTool(steps: readonly ReviewStep[]): Content {
  const counts = new Map<string, number>();
  for (const { tool } of steps) increment(counts, tool);
  return factList(Array.from(counts, ([tool, number]) => ({ label: count(number, "step"), text: tool })));
}

function stepList(label: string, steps: readonly ReviewStep[], withRows: boolean): Content {
  if (steps.length <= MOST_CARDS) return steps.map((step) => card(step, withRows));
  const rows = table(label, ["Step", "Call", "Arguments"], steps.map(stepRow), STEPS_A_PAGE);
  const batches = steps.map(
    ({ id, batch }) =>
      withRows &&
      batch &&
      html`<div class="card call stack">
        <h3>Rows of ${id}</h3>
        ${batchOf(id, batch)}
      </div>`,
  );
  return html`${steps.length > STEPS_A_PAGE && stepCountsByTool(steps)}
    <div class="card stacking">${rows}</div>
    ${batches}`;
}

/** Reads fold to a count. A write never does. */
export function stepSection(section: ReviewSection, withRows: boolean, lead?: Content): Html {
  const { title, steps, folded } = section;
  const reads = steps.filter((step) => step.folded);
  const others = steps.filter((step) => !step.folded);
  return block(title, [
    lead,
    stepList("steps", others, withRows),
    folded &&
      html`<details class="reads">
        <summary class="soft small">${folded}</summary>
        ${stepList("read-only steps", reads, withRows)}
      </details>`,
  ]);
}
