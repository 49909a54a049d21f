import { count, type Listed, type Orchestrator } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { block, itemList, type Page } from "./layout.js";
import { badge, reviewPath, timeFromNow } from "./words.js";

const PAGE_SIZE = 50;
const RECENT = 8;

const ASKS = {
  plan: badge("new plan", "accent"),
  scope: badge("new scope", "accent"),
  amendment: badge("halted", "caution"),
  outcome: badge("failed or in doubt", "danger"),
  undo: badge("undo", "caution"),
  cleanup: badge("clean-up owed", "danger"),
};

const WHEN_EMPTY = {
  inbox: "Plans, halts and scopes appear here as soon as they need a person.",
  plans: html`<code>asplanned plan</code> makes one.`,
  scopes: "A scope is a standing approval for routine work.",
};

function badgeOf(entry: Listed): Html {
  const { status, waiting } = entry;
  if (entry.kind === "plan") {
    if (!waiting) return entry.isPartlyUndone ? badge("partly undone", "caution") : badge(status);
    return entry.request === "outcome" && status === "halted"
      ? badge("in doubt", "danger")
      : ASKS[entry.request!];
  }
  if (waiting) return ASKS.scope;
  if (!entry.outdated) return badge(status);
  return badge(entry.outdated.some(({ tool }) => !tool) ? "no longer applies" : "partly applies", "caution");
}

function entryLink(entry: Listed): Html {
  const { id, agent, status, createdAt, expiresAt } = entry;
  const isPlan = entry.kind === "plan";
  const writes = isPlan ? entry.calls.irreversible + entry.calls.undoable : 0;
  return html`<a id="item-${id}" href="${reviewPath(id)}" data-stop>
    ${badgeOf(entry)}
    <span class="title">${isPlan ? entry.goal : (entry.purpose ?? entry.name)}</span>
    <span class="meta hint">
      <code>${id}</code> <span>agent ${agent}</span> <span>${timeFromNow(createdAt)}</span>
      ${writes > 0 && html`<span>${count(writes, "write")} made</span>`}
    </span>
    <span class="due hint"
      >${expiresAt !== undefined && status !== "expired" && html`expires ${timeFromNow(expiresAt)}`}</span
    >
  </a>`;
}

const entryList = (entries: readonly Listed[]): Html =>
  itemList(entries.map(entryLink), "items card divided");

/** `entries` holds one more than a page when there are older ones. */
function paged(entries: readonly Listed[], path: string, emptyTitle: string, emptyText: Content): Html {
  if (entries.length === 0)
    return html`<div class="empty card">
      <h2>${emptyTitle}</h2>
      <p class="soft">${emptyText}</p>
    </div>`;
  const last = entries.length > PAGE_SIZE && entries[PAGE_SIZE - 1]!;
  return html`${entryList(entries.slice(0, PAGE_SIZE))}
  ${last && html`<p class="more"><a id="older" class="button" href="${path}?before=${encodeURIComponent(last.id)}">Older</a></p>`}`;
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
  const asking = paged(waiting, "/", "Nothing waits for you", WHEN_EMPTY.inbox);
  return [asking, recent.length > 0 && block("Recent", entryList(recent))];
}

export const LISTS = [
  { name: "inbox", path: "/", title: "Inbox", lead: "What waits for a person, newest first." },
  { name: "plans", path: "/plans", title: "Plans", lead: "Every plan in this store, newest first." },
  { name: "scopes", path: "/scopes", title: "Scopes", lead: "Standing approvals, newest first." },
] as const;

type List = (typeof LISTS)[number];

export async function listContent(
  orchestrator: Orchestrator,
  { name, path }: List,
  before?: string,
): Promise<Content> {
  if (name === "inbox") return inbox(orchestrator, before);
  const kind = name === "plans" ? "plan" : "scope";
  const entries = await orchestrator.list({ kind, before, limit: PAGE_SIZE + 1 });
  return paged(entries, path, `No ${name}`, WHEN_EMPTY[name]);
}

export async function listPage(orchestrator: Orchestrator, list: List, before?: string): Promise<Page> {
  const { name, path, title, lead } = list;
  const query = before === undefined ? "" : `?before=${encodeURIComponent(before)}`;
  return {
    title,
    section: path,
    live: { address: `/live/${name}${query}`, version: "" },
    body: html`<header class="heading">
        <h1>${title}</h1>
        <p class="soft">${lead}</p>
      </header>
      <div id="list">${await listContent(orchestrator, list, before)}</div>
      <p class="keys hint"><kbd>j</kbd> <kbd>k</kbd> move <kbd>Enter</kbd> open <kbd>i</kbd> inbox</p>`,
  };
}
