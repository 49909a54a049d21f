import { count, type Listed, type Orchestrator } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { block, type Page } from "./layout.js";
import { badge, relativeTime, reviewPath } from "./words.js";

const PAGE_SIZE = 50;
const RECENT = 8;

const ASKS = {
  plan: badge("new plan", "accent"),
  scope: badge("new scope", "accent"),
  amendment: badge("halted", "caution"),
  outcome: badge("in doubt", "danger"),
  undo: badge("undo", "caution"),
};

function entryLink(entry: Listed): Html {
  const { id, agent, status, waiting, createdAt, expiresAt } = entry;
  const isPlan = entry.kind === "plan";
  const writes = isPlan ? entry.calls.irreversible + entry.calls.undoable : 0;

  return html`<li>
    <a id="item-${id}" href="${reviewPath(id)}" data-stop>
      ${waiting ? ASKS[isPlan ? entry.request! : "scope"] : badge(status)}
      <span class="title">${isPlan ? entry.goal : (entry.purpose ?? entry.name)}</span>
      <span class="meta">
        <code>${id}</code> <span>agent ${agent}</span> <span>${relativeTime(createdAt)}</span>
        ${writes > 0 && html`<span>${count(writes, "write")} made</span>`}
      </span>
      <span class="due"
        >${expiresAt !== undefined && status !== "expired" && html`expires ${relativeTime(expiresAt)}`}</span
      >
    </a>
  </li>`;
}

const entryList = (entries: readonly Listed[]): Html =>
  html`<ul class="items card">
    ${entries.map(entryLink)}
  </ul>`;

/** `entries` holds one more than a page when there are older ones. */
function paged(entries: readonly Listed[], path: string, empty: Html): Html {
  if (entries.length === 0) return html`<div class="empty card">${empty}</div>`;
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
  const empty = html`<h2>Nothing waits for you</h2>
    <p>Plans, halts and scopes appear here as soon as they need a person.</p>`;
  return [paged(waiting, "/", empty), recent.length > 0 && block("Recent", entryList(recent))];
}

async function history(
  orchestrator: Orchestrator,
  kind: Listed["kind"],
  before: string | undefined,
): Promise<Content> {
  const entries = await orchestrator.list({ kind, before, limit: PAGE_SIZE + 1 });
  const hint =
    kind === "plan"
      ? html`<code>asplanned plan</code> makes one.`
      : html`A scope is a standing approval for routine work.`;
  return paged(
    entries,
    `/${kind}s`,
    html`<h2>No ${kind}s</h2>
      <p>${hint}</p>`,
  );
}

export const LISTS = {
  inbox: { path: "/", title: "Inbox", lead: "What waits for a person, newest first." },
  plans: { path: "/plans", title: "Plans", lead: "Every plan in this store, newest first." },
  scopes: { path: "/scopes", title: "Scopes", lead: "Standing approvals, newest first." },
} as const;

export type ListName = keyof typeof LISTS;

export function listContent(
  orchestrator: Orchestrator,
  name: ListName,
  before: string | undefined,
): Promise<Content> {
  return name === "inbox"
    ? inbox(orchestrator, before)
    : history(orchestrator, name === "plans" ? "plan" : "scope", before);
}

export async function listPage(
  orchestrator: Orchestrator,
  name: ListName,
  before: string | undefined,
): Promise<Page> {
  const { path, title, lead } = LISTS[name];
  const query = before === undefined ? "" : `?before=${encodeURIComponent(before)}`;
  return {
    title,
    section: path,
    live: { address: `/live/${name}${query}`, version: "" },
    body: html`<header class="heading">
        <h1>${title}</h1>
        <p>${lead}</p>
      </header>
      <div id="list">${await listContent(orchestrator, name, before)}</div>
      <p class="keys"><kbd>j</kbd> <kbd>k</kbd> move <kbd>Enter</kbd> open <kbd>i</kbd> inbox</p>`,
  };
}
