import type { Listed, Orchestrator } from "../../internal.js";
import { html, type Html } from "../html.js";

/** The filters beside the search and the status, by their names in the address and in `list`. */
const FIELDS = {
  tool: { label: "Tool", example: "" },
  signer: { label: "Signed by", example: "" },
  requester: { label: "Asked by", example: "" },
  tenant: { label: "Tenant", example: "" },
  since: { label: "Since", example: "7d, or YYYY-MM-DD" },
  until: { label: "Until", example: "YYYY-MM-DD" },
};
const NAMES = ["q", "status", "before", ...(Object.keys(FIELDS) as (keyof typeof FIELDS)[])] as const;

const STATUSES: Record<Listed["kind"], Listed["status"][]> = {
  plan: [
    "pending",
    "approved",
    "running",
    "halted",
    "completed",
    "failed",
    "undone",
    "cancelled",
    "rejected",
    "denied",
    "expired",
  ],
  scope: ["pending", "approved", "revoked", "rejected", "expired"],
};

/** What a list's address asks for. An empty field is left out. */
export type ListQuery = Partial<Record<(typeof NAMES)[number], string>>;

export function listQueryOf(given: Readonly<Record<string, string>>): ListQuery {
  return Object.fromEntries(
    NAMES.map((name) => [name, given[name]?.trim()]).filter(([, text]) => text),
  ) as ListQuery;
}

export function addressOf(path: string, query: Readonly<Record<string, string | undefined>>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export const isFiltered = (query: ListQuery): boolean => Object.keys(query).some((name) => name !== "before");

export function filterOf({ q, status, ...rest }: ListQuery): Parameters<Orchestrator["list"]>[0] {
  return { ...rest, text: q, status: status as Listed["status"] | undefined };
}

export function filterForm(path: string, kind: Listed["kind"], query: ListQuery): Html {
  const options = STATUSES[kind].map(
    (status) => html`<option ${status === query.status && "selected"}>${status}</option>`,
  );
  const fields = Object.entries(FIELDS).map(
    ([name, { label, example }]) =>
      html`<label class="field stack"
        >${label} <input name="${name}" value="${query[name as keyof ListQuery]}" placeholder="${example}"
      /></label>`,
  );
  return html`<form class="filters stack" role="search" action="${path}" autocomplete="off" data-filters>
    <div class="search">
      <input
        type="search"
        name="q"
        value="${query.q}"
        placeholder="${kind === "plan" ? "Goal, parameter, key or id" : "Name, purpose or id"}"
        aria-label="Search the ${kind}s"
      />
      <select name="status" aria-label="Status">
        <option value="">Any status</option>
        ${options}
      </select>
      <button type="submit">Search</button>
      ${isFiltered(query) && html`<a class="small" href="${path}">Clear</a>`}
    </div>
    <details ${Object.keys(FIELDS).some((name) => name in query) && "open"}>
      <summary class="soft small">More filters</summary>
      <div class="fields">${fields}</div>
    </details>
  </form>`;
}
