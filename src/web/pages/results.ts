import {
  decimalsOf,
  figure,
  hasQuantityName,
  increment,
  InputError,
  isObject,
  own,
  ROW_STATUSES,
  SharedRowsError,
  textOf,
  walkSteps,
  type JsonObject,
  type Orchestrator,
  type Outcome,
  type RowResult,
  type RowStatus,
} from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { addressOf } from "./filters.js";
import { navLink, type Page, type Update } from "./layout.js";
import { rowTable, type Columns, type Row } from "./rows.js";
import { badge, reviewPath } from "./words.js";

const TONES: Partial<Record<RowStatus, string>> = {
  made: "good",
  running: "accent",
  "in-doubt": "danger",
  failed: "danger",
  partial: "danger",
  refused: "caution",
  skipped: "caution",
};

export type ResultsQuery = { step?: string | undefined; status?: RowStatus | undefined };

/** Throws InputError. */
export function resultsQueryOf({ step, status }: Readonly<Record<string, string>>): ResultsQuery {
  const known = ROW_STATUSES.find((each) => each === status);
  if (status && !known)
    throw new InputError(
      `There is no status ${JSON.stringify(status)}. There are: ${ROW_STATUSES.join(", ")}.`,
    );
  return { step: step || undefined, status: known };
}

const statusWords = (status: RowStatus): string => status.replace("-", " ");
const fieldsOf = ({ item }: RowResult): JsonObject => (isObject(item) ? item : { item });

function columnsOf(rows: readonly RowResult[]): Columns {
  const names = new Set<string>();
  for (const row of rows) for (const name of Object.keys(fieldsOf(row))) names.add(name);
  const columns = [...names];
  const decimals = (name: string): number =>
    rows.reduce((most, row) => most || decimalsOf(name, own(fieldsOf(row), name)), 0);
  const amounts = columns
    .filter((name) => hasQuantityName([name]))
    .map((name) => [name, decimals(name)] as const);
  return { columns, amounts: Object.fromEntries(amounts) };
}

function rowOf(each: RowResult): Row {
  const { row, status, result, error } = each;
  const note = [
    badge(statusWords(status), TONES[status] ?? "quiet"),
    error !== undefined && html` <q>${error}</q>`,
    result !== undefined && result !== null && html` <code class="soft">${textOf(result)}</code>`,
  ];
  return { row, values: fieldsOf(each), note };
}

function statusLinks(path: string, query: ResultsQuery, all: readonly RowResult[]): Html {
  const counts = new Map<RowStatus, number>();
  for (const { status } of all) increment(counts, status);
  const link = (status: RowStatus | undefined, rows: number): Html =>
    navLink(
      addressOf(path, { ...query, status }),
      status === query.status,
      `${status ? statusWords(status) : "all"} ${figure(rows)}`,
    );
  const statuses = ROW_STATUSES.filter((status) => counts.has(status) || status === query.status);
  return html`<nav class="periods small" aria-label="Status">
    ${link(undefined, all.length)} ${statuses.map((status) => link(status, counts.get(status) ?? 0))}
  </nav>`;
}

async function listLinks(
  orchestrator: Orchestrator,
  id: string,
  path: string,
  current?: string,
): Promise<Content> {
  const lists = [...walkSteps(await orchestrator.document(id))].filter(({ step }) => step.forEach);
  if (lists.length < 2) return undefined;
  const links = lists.map(({ step }) =>
    navLink(addressOf(path, { step: step.id }), step.id === current, step.id),
  );
  return html`<nav class="periods small" aria-label="Lists">
    ${navLink(path, current === undefined, "First list that writes")} ${links}
  </nav>`;
}

export async function resultsPage(
  orchestrator: Orchestrator,
  id: string,
  query: ResultsQuery,
): Promise<Page> {
  // The status is read first, so that a run that ends in between leaves a page that loads again.
  const { goal, status } = (await orchestrator.show(id)) as Outcome;
  const all = await orchestrator.results(id, { step: query.step }).catch((error: unknown) => {
    if (error instanceof SharedRowsError) return error;
    throw error;
  });
  if (all instanceof SharedRowsError) return resultsPage(orchestrator, id, { ...query, step: all.steps[0] });
  const rows = all.filter((row) => row.status === (query.status ?? row.status));
  const path = `${reviewPath(id)}/results`;
  const look = { label: "results", noteTitle: "Result", rowOf, rest: "The CSV file has them all." };
  return {
    title: `Results of plan ${id}`,
    section: "/plans",
    live: { address: `/live${path}`, version: status },
    body: html`<header class="heading">
        <p class="eyebrow soft small">
          ${badge(status)} <span>Results of <a href="${reviewPath(id)}">plan ${id}</a></span>
        </p>
        <h1 class="long">${goal}</h1>
      </header>
      ${status === "running" && html`<p class="note">The run goes on. These are its rows as they stood when the page was loaded.</p>`}
      <div class="switches">
        ${await listLinks(orchestrator, id, path, query.step)} ${statusLinks(path, query, all)}
        <a class="button small" href="${addressOf(`${path}.csv`, query)}" download>Download CSV</a>
      </div>
      ${rows.length > 0 ? rowTable(rows, { ...columnsOf(all), ...look }) : html`<p class="empty card soft">No row matches</p>`}`,
  };
}

export async function resultsUpdate(orchestrator: Orchestrator, id: string): Promise<Update> {
  return { version: (await orchestrator.show(id)).status, regions: {} };
}
