import { InputError, type Listed, type Orchestrator } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { entryLink } from "./entry.js";
import { addressOf, filterForm, filterOf, isFiltered, type ListQuery } from "./filters.js";
import { block, itemList, type Page } from "./layout.js";

const PAGE_SIZE = 50;
const RECENT = 8;

const WHEN_EMPTY = {
  inbox: "Plans, halts and scopes appear here as soon as they need a person.",
  plans: html`<code>asplanned plan</code> makes one.`,
  scopes: "A scope is a standing approval for routine work.",
};

const entryList = (entries: readonly Listed[]): Html =>
  itemList(entries.map(entryLink), "items card divided");

/** `entries` holds one more than a page when there are older ones. */
function paged(
  entries: readonly Listed[],
  path: string,
  query: ListQuery,
  [emptyTitle, emptyText]: [string, Content],
): Html {
  if (entries.length === 0)
    return html`<div class="empty card">
      <h2>${emptyTitle}</h2>
      <p class="soft">${emptyText}</p>
    </div>`;
  const last = entries.length > PAGE_SIZE && entries[PAGE_SIZE - 1]!;
  return html`${entryList(entries.slice(0, PAGE_SIZE))}
  ${last && html`<p class="more"><a id="older" class="button" href="${addressOf(path, { ...query, before: last.id })}">Older</a></p>`}`;
}

/** How many requests wait, as the navigation shows it. */
export async function waitingCount(orchestrator: Orchestrator): Promise<string> {
  const { length } = await orchestrator.list({ waiting: true, limit: 100 });
  return length === 100 ? "99+" : String(length || "");
}

async function inbox(orchestrator: Orchestrator, before: string | undefined): Promise<Content> {
  const waiting = await orchestrator.list({ waiting: true, before, limit: PAGE_SIZE + 1 });
  const latest = await orchestrator.list({ limit: PAGE_SIZE });
  const recent = latest.filter((entry) => !entry.waiting).slice(0, RECENT);
  const asking = paged(waiting, "/", {}, ["Nothing waits for you", WHEN_EMPTY.inbox]);
  return [asking, recent.length > 0 && block("Recent", entryList(recent))];
}

export const LISTS = [
  { name: "inbox", path: "/", title: "Inbox", lead: "What waits for a person, newest first." },
  { name: "plans", path: "/plans", title: "Plans", lead: "Every plan in this store, newest first." },
  { name: "scopes", path: "/scopes", title: "Scopes", lead: "Standing approvals, newest first." },
] as const;

type List = (typeof LISTS)[number];

const KINDS = { plans: "plan", scopes: "scope" } as const;

export async function listContent(
  orchestrator: Orchestrator,
  { name, path }: List,
  query: ListQuery,
): Promise<Content> {
  if (name === "inbox") return inbox(orchestrator, query.before);
  const kind = KINDS[name];
  try {
    const entries = await orchestrator.list({ ...filterOf(query), kind, limit: PAGE_SIZE + 1 });
    return isFiltered(query)
      ? paged(entries, path, query, [
          `No ${kind} matches`,
          "Names of tools, people and tenants must be given in full.",
        ])
      : paged(entries, path, query, [`No ${name}`, WHEN_EMPTY[name]]);
  } catch (error) {
    // A mistyped filter is shown under the form, where it can be put right.
    if (!(error instanceof InputError)) throw error;
    return html`<p class="note danger lines">${error.message}</p>`;
  }
}

export async function listPage(orchestrator: Orchestrator, list: List, query: ListQuery): Promise<Page> {
  const { name, path, title, lead } = list;
  return {
    title,
    section: path,
    live: { address: addressOf(`/live/${name}`, query), version: "" },
    body: html`<header class="heading">
        <h1>${title}</h1>
        <p class="soft">${lead}</p>
      </header>
      ${name !== "inbox" && filterForm(path, KINDS[name], query)}
      <div id="list">${await listContent(orchestrator, list, query)}</div>
      <p class="keys hint"><kbd>j</kbd> <kbd>k</kbd> move <kbd>Enter</kbd> open <kbd>i</kbd> inbox</p>`,
  };
}
