import { z } from "zod";
import { problemsOf, withFields } from "../plan/schema-problems.js";
import { findHead } from "../state/load.js";
import { allStreams, orphanedStreams, storedEntries } from "../store/audit.js";
import type { Head } from "../store/journal.js";
import type { Entry } from "../store/stream.js";
import { InputError } from "../util/errors.js";
import { auditorOf, type AuditDeps, type KeptHead } from "./auditor.js";

export interface AuditOptions {
  /** One plan or scope. Default: the whole store. */
  id?: string | undefined;
  /** An earlier audit. Each of its heads must still be in the store. */
  against?: unknown;
}

export interface Audit {
  ok: boolean;
  store: string;
  events: number;
  signatures: number;
  faults: { id: string; message: string }[];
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
  const audit: Audit = { ok: true, store: journal.id, events: 0, signatures: 0, faults: [], heads: [] };
  const isDeleted = options.id !== undefined && kept.size > 0 && !(await journal.head({ id: options.id }));
  for await (const head of isDeleted ? [] : headsOf(deps, options.id)) {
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
