import { Option, type Command } from "commander";
import { relativeTime, shortened, visibleText, type Listed } from "../../internal.js";
import type { Context } from "../context.js";
import { lines, table, type Span } from "../layout.js";
import { wholeNumber } from "../options.js";
import { paintStatus, RUN_EXIT_CODES } from "../status.js";

interface ListOptions {
  status?: Listed["status"];
  waiting?: true;
  limit: number;
  before?: string;
}

const KINDS = {
  plan: { statuses: Object.keys(RUN_EXIT_CODES), name: "list", about: "GOAL", start: "plan --help" },
  scope: {
    statuses: ["pending", "approved", "revoked", "rejected", "expired"],
    name: "scope list",
    about: "SCOPE",
    start: "scope request FILE",
  },
};

const MOST_CHARACTERS = 80;

function rowOf(entry: Listed): Span[] {
  const about = entry.kind === "plan" ? entry.goal : [entry.name, entry.purpose].filter(Boolean).join(": ");
  return [
    entry.id,
    [entry.status, paintStatus],
    relativeTime(entry.createdAt),
    entry.expiresAt === undefined ? "" : relativeTime(entry.expiresAt),
    shortened(about, MOST_CHARACTERS),
  ];
}

/** Lists plans, or as `scope list` scopes, a page at a time. */
export function list(command: Command, context: Context, kind: Listed["kind"] = "plan"): void {
  const { statuses, name, about, start } = KINDS[kind];
  command
    .description(`List ${kind}s, newest first`)
    .addOption(new Option("--status <status>", "only those with this status").choices(statuses))
    .option("--waiting", "only those that wait for a person")
    .option("--limit <n>", "how many to show", wholeNumber(1, 100_000), 50)
    .option("--before <id>", "the page after this id")
    .action(async (options: ListOptions) => {
      const { status, waiting, limit, before } = options;
      const orchestrator = await context.open();
      const found = await orchestrator.list({ ...options, kind, limit: limit + 1 });
      // A mistyped id must be reported, and not look like the end of the list.
      if (found.length === 0 && before !== undefined) await orchestrator.show(before);
      const page = found.slice(0, limit);
      const next = found.length > limit ? page.at(-1)!.id : undefined;
      const filters = [status && `--status ${status}`, waiting && "--waiting"].filter(Boolean);
      const first = page.find((entry) => entry.waiting) ?? page[0];
      const text = (): string => {
        if (!first && (filters.length > 0 || before)) return lines(`No ${kind} matches.`, context.next(name));
        if (!first) return lines(`There are no ${kind}s yet.`, context.next(start));
        const more = next ? [[name, ...filters, `--limit ${limit} --before ${next}`].join(" ")] : [];
        return lines(
          table(page.map(rowOf), ["ID", "STATUS", "CREATED", "EXPIRES", about]),
          context.next(`show ${visibleText(first.id)}`, ...more),
        );
      };
      await context.reply({ json: { [`${kind}s`]: page, next }, text });
    });
}
