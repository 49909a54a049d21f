import { basename } from "node:path";
import { z } from "zod/v4";
import { problemsOf, withFields } from "../plan/schema-problems.js";
import { findHead } from "../state/load.js";
import { allStreams, orphanedStreams, storedEntries } from "../store/audit.js";
import { entriesAfter } from "../store/entries.js";
import { archiveOf, type Head } from "../store/journal.js";
import type { Entry } from "../store/stream.js";
import { InputError } from "../util/errors.js";
import { readArchive } from "./archive-file.js";
import { auditorOf, type AuditDeps, type KeptHead } from "./auditor.js";

export interface AuditOptions {
  /** One plan or scope. Default: the whole store. */
  id?: string | undefined;
  /** An earlier audit. Each of its heads must still be in the store. */
  against?: unknown;
  /** Files that `archive` wrote. An archived plan is checked only if one of them holds it. */
  archives?: readonly string[] | undefined;
}

export interface Audit {
  ok: boolean;
  store: string;
  events: number;
  signatures: number;
  faults: { id: string; message: string }[];
  /** Archived plans that were not checked, since their file was not given. */
  unchecked: number;
  /** The last event of each sound journal. Saved outside the store, they let a later audit detect a rewrite or deletion. */
  heads: KeptHead[];
}

/** One line of an export. `hash` is SHA-256 of the previous hash and `body`; the chain starts from SHA-256 of `store/id`. */
export type ExportedEntry = Entry & Pick<Head, "id" | "kind"> & { store: string };

const earlierSchema = z.object({
  heads: z.array(z.object({ id: z.string(), seq: z.int().min(1), hash: z.string() })),
});

/** Each head is read just before its events, so that a plan that runs during the audit is not reported as faulty. */
async function* headsOf(deps: AuditDeps, id: string | undefined): AsyncGenerator<Head> {
  if (id !== undefined) yield await findHead(deps, id);
  else for await (const each of allStreams(deps.journal.driver)) yield await findHead(deps, each.id);
}

/** As `headsOf`, with those that the archives hold first, each with its archived events. */
async function* headsToVerify(deps: AuditDeps, { id, archives = [] }: AuditOptions): AsyncGenerator<Head> {
  const given = new Set<string>();
  for (const file of archives) {
    for await (const { id: each, entries } of readArchive(file, deps.journal.id)) {
      const head = each === (id ?? each) && !given.has(each) && (await findHead(deps, each));
      const [first] = head ? await deps.journal.driver.read(entriesAfter(head.number, 0, 1)) : [];
      // A plan that was brought back is checked as it is stored, or from the file that it went to next.
      const movedTo = archiveOf(first);
      if (
        !head ||
        movedTo === undefined ||
        (movedTo !== basename(file) && first!.seq > entries.at(-1)!.seq + 1)
      )
        continue;
      given.add(each);
      yield { ...head, archived: entries };
    }
  }
  for await (const head of headsOf(deps, id)) if (!given.has(head.id)) yield head;
}

function keptHeads({ id, against }: AuditOptions): Map<string, KeptHead> {
  if (against === undefined) return new Map();
  const { data, error } = earlierSchema.safeParse(against);
  if (error)
    throw new InputError(
      "That is not the result of an earlier `audit verify --json`",
      withFields(problemsOf(error, against)),
    );
  const heads = data.heads.filter((head) => head.id === (id ?? head.id));
  if (id !== undefined && heads.length === 0)
    throw new InputError(`The earlier audit has no head for ${id}.`);
  return new Map(heads.map((head) => [head.id, head]));
}

/** Checks chains, signatures and authorities, and reports every journal that has a fault. */
export async function verifyAudit(deps: AuditDeps, options: AuditOptions = {}): Promise<Audit> {
  const { journal } = deps;
  const kept = keptHeads(options);
  const inspect = auditorOf(deps);
  const audit: Audit = {
    ok: true,
    store: journal.id,
    events: 0,
    signatures: 0,
    faults: [],
    unchecked: 0,
    heads: [],
  };
  const isDeleted = options.id !== undefined && kept.size > 0 && !(await journal.head({ id: options.id }));
  for await (const head of isDeleted ? [] : headsToVerify(deps, options)) {
    const [first] = head.archived ? [] : await journal.driver.read(entriesAfter(head.number, 0, 1));
    const file = archiveOf(first);
    if (file !== undefined) {
      audit.unchecked++;
      // Whoever can write to the store could pass a deletion off as an archive.
      if (kept.delete(head.id))
        audit.faults.push({
          id: head.id,
          message: `it was in the earlier audit, so it needs its archive ${file}`,
        });
      continue;
    }
    const { state, faults, signatures } = await inspect(head, kept.get(head.id));
    kept.delete(head.id);
    audit.events += state.seq;
    audit.signatures += signatures;
    for (const message of faults) audit.faults.push({ id: head.id, message });
    if (faults.length === 0) audit.heads.push({ id: head.id, seq: state.seq, hash: state.hash });
  }
  for (const id of kept.keys())
    audit.faults.push({ id, message: "it was in the earlier audit, and is not in this store" });
  for (const { orphan } of options.id === undefined ? await journal.driver.read(orphanedStreams()) : [])
    audit.faults.push({
      id: `#${orphan}`,
      message: "its events are stored, and its row in streams was deleted",
    });
  return { ...audit, ok: audit.faults.length === 0 };
}

/** Every entry exactly as it is stored. A broken journal is given too, since it is the evidence. */
export async function* exportAudit(
  deps: AuditDeps,
  options: Pick<AuditOptions, "id"> = {},
): AsyncGenerator<ExportedEntry> {
  const { driver, id: store } = deps.journal;
  for await (const { number, id, kind } of headsOf(deps, options.id)) {
    for await (const { seq, hash, body } of storedEntries(driver, number))
      yield { store, id, kind, seq, hash, body };
  }
}
