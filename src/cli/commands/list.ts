import { Option, type Command } from "commander";
import { relativeTime, shortened, textOf, visibleText, type Listed } from "../../internal.js";
import { shellWord, type Context } from "../context.js";
import { lines, table, type Span } from "../layout.js";
import { wholeNumber } from "../options.js";
import { colors } from "../output.js";
import { paintStatus, RUN_EXIT_CODES } from "../status.js";

interface ListOptions {
  status?: Listed["status"];
  waiting?: true;
  limit: number;
  before?: string;
}

/** The filters that take a value, each with its value's name and its help. */
const FILTERS = {
  since: ["time", "only those stored since: a length of time such as 7d, or an ISO date"],
  until: ["time", "only those stored up to then"],
  text: ["text", "only those with this in their id, title, key or parameters"],
  tenant: ["name", "only this tenant's"],
  requester: ["name", "only those that this user asked for"],
  key: ["key", "only the plan with this whole key"],
  tool: ["name", "only those with a step or an entry for this tool"],
  signer: ["name", "only those that this approver, or public key, has signed"],
} as const;

type Filters = Partial<Record<keyof typeof FILTERS, string>>;

const KINDS = {
  plan: { statuses: Object.keys(RUN_EXIT_CODES), name: "list", start: "plan --help" },
  scope: {
    statuses: ["pending", "approved", "revoked", "rejected", "expired"],
    name: "scope list",
    start: "scope request FILE",
  },
};

const MOST_CHARACTERS = 80;
const MOST_IN_VALUE = 40;

function approverOf(entry: Listed): string {
  const unsigned = entry.kind === "plan" && entry.approvedBy !== "signature" && entry.approvedBy;
  return [...(unsigned ? [`(${unsigned})`] : []), ...entry.signedBy].join(", ");
}

function statusOf(entry: Listed): Span {
  if (entry.kind === "plan" && entry.isPartlyUndone) return [`${entry.status}, partly undone`, colors.yellow];
  if (entry.kind === "plan" || !entry.outdated) return [entry.status, paintStatus];
  return [entry.outdated.some(({ tool }) => !tool) ? "no longer applies" : "partly applies", colors.yellow];
}

function paramsOf(entry: Listed): string {
  const pairs = Object.entries(entry.kind === "plan" ? entry.params : {}).map(
    ([name, value]) => `${name}=${shortened(textOf(value), MOST_IN_VALUE)}`,
  );
  return shortened(pairs.join(" "), MOST_CHARACTERS);
}

const COLUMNS: Record<string, (entry: Listed) => Span> = {
  ID: ({ id }) => id,
  STATUS: statusOf,
  TENANT: ({ tenant = "" }) => tenant,
  CREATED: ({ createdAt }) => relativeTime(createdAt),
  EXPIRES: ({ expiresAt }) => (expiresAt === undefined ? "" : relativeTime(expiresAt)),
  "SIGNED BY": approverOf,
  KEY: (entry) => shortened((entry.kind === "plan" && entry.key) || "", MOST_IN_VALUE),
  GOAL: (entry) => shortened(entry.kind === "plan" ? entry.goal : "", MOST_CHARACTERS),
  SCOPE: (entry) =>
    shortened(
      entry.kind === "scope" ? [entry.name, entry.purpose].filter(Boolean).join(": ") : "",
      MOST_CHARACTERS,
    ),
  PARAMETERS: paramsOf,
};

/** A column that is empty in every row is left out. */
function tableOf(page: readonly Listed[]): string {
  const columns = Object.entries(COLUMNS).filter(([, cellOf]) => page.some(cellOf));
  return table(
    page.map((entry) => columns.map(([, cellOf]) => cellOf(entry))),
    columns.map(([title]) => title),
  );
}

function notesOn(entry: Listed): string[] {
  if (entry.kind === "plan") return [];
  const { id, outdated = [], unchecked } = entry;
  const notes = outdated.map(
    ({ tool, message }) => `Scope ${id} no longer applies${tool ? ` to ${tool}` : ""}: ${message}`,
  );
  if (unchecked) notes.push(`Whether scope ${id} still applies is not known, since ${unchecked}`);
  return notes.map((note) => visibleText(note));
}

/** Lists plans, or as `scope list` scopes, a page at a time. */
export function list(command: Command, context: Context, kind: Listed["kind"] = "plan"): void {
  const { statuses, name, start } = KINDS[kind];
  const keys = (Object.keys(FILTERS) as (keyof Filters)[]).filter((key) => kind === "plan" || key !== "key");
  command
    .description(`List ${kind}s, newest first`)
    .addOption(new Option("--status <status>", "only those with this status").choices(statuses))
    .option("--waiting", "only those that wait for a person");
  for (const key of keys) command.option(`--${key} <${FILTERS[key][0]}>`, FILTERS[key][1]);
  command
    .option("--limit <n>", "how many to show", wholeNumber(1, 100_000), 50)
    .option("--before <id>", "the page after this id")
    .action(async (options: ListOptions & Filters) => {
      const { status, waiting, limit, before } = options;
      const orchestrator = await context.open();
      const found = await orchestrator.list({ ...options, kind, limit: limit + 1 });
      // A mistyped id must be reported, and not look like the end of the list.
      if (found.length === 0 && before !== undefined) await orchestrator.show(before);
      const page = found.slice(0, limit);
      const next = found.length > limit ? page.at(-1)!.id : undefined;
      const valued = keys.map((key) => options[key] !== undefined && `--${key} ${shellWord(options[key])}`);
      const filters = [status && `--status ${status}`, waiting && "--waiting", ...valued].filter(Boolean);
      const first = page.find((entry) => entry.waiting) ?? page[0];
      const text = (): string => {
        if (!first && (filters.length > 0 || before)) return lines(`No ${kind} matches.`, context.next(name));
        if (!first) return lines(`There are no ${kind}s yet.`, context.next(start));
        const more = next ? [[name, ...filters, `--limit ${limit} --before ${next}`].join(" ")] : [];
        return lines(
          tableOf(page),
          ...page.flatMap(notesOn),
          context.next(`show ${visibleText(first.id)}`, ...more),
        );
      };
      await context.reply({ json: { [`${kind}s`]: page, next }, text });
    });
}
