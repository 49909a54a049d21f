import { basename } from "node:path";
import { readArchive, writeArchive } from "../audit/archive-file.js";
import { auditorOf } from "../audit/auditor.js";
import { historyOf } from "../audit/history.js";
import type { Deps } from "../deps.js";
import { indexEarlierPlans } from "../executor/repeats.js";
import { findHead, loadPlan } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { prune, putBack, wholePlans } from "../store/archive.js";
import { storedEntries } from "../store/audit.js";
import { InputError } from "../util/errors.js";
import { timeOf, type TimeFilter } from "../util/time-filter.js";
import { raiseDueRequests } from "./listing.js";

export interface ArchiveOptions {
  /** Only plans in which nothing has happened since this time, such as `90d` or `2026-01-31`. */
  until: TimeFilter;
  /** A new file. */
  file: string;
}

export interface Archived {
  plans: string[];
  /** Old plans that stay, because they are not over or do not verify. */
  kept: { id: string; reason: string }[];
}

/** How far a plan's journal is in the file. */
type Copied = { id: string; seq: number; at: number };

const CHUNK_LENGTH = 1 << 20;

function isOver(state: PlanState, now: number): boolean {
  const { ended, runner, mayOweCleanUp, inDoubt, calls } = state;
  const isBusy = runner !== undefined || calls.withStatus("running").length > 0;
  const needsPerson = state.requestAt(now) !== undefined || mayOweCleanUp || inDoubt.length > 0;
  return (ended !== undefined || state.isExpired(now)) && !isBusy && !needsPerson;
}

/** Moves the journals of old plans to a file. Nothing is deleted before the whole file is on the disk. */
export async function archive(deps: Deps, { until, file }: ArchiveOptions): Promise<Archived> {
  const { journal, clock } = deps;
  const cutOff = timeOf("until", until, clock());
  if (typeof file !== "string") throw new InputError("An archive needs a file.");
  await raiseDueRequests(deps);
  await indexEarlierPlans(deps);
  const inspect = auditorOf(deps);
  const copied: Copied[] = [];
  const result: Archived = { plans: [], kept: [] };

  async function* chunks(): AsyncGenerator<string> {
    let chunk = "";
    for (const { id } of await journal.driver.read(wholePlans(cutOff))) {
      const { state, faults, lastAt } = await inspect(await findHead(deps, id));
      const reason = faults[0] ?? (!isOver(state as PlanState, clock()) && "it is not over");
      if (reason) result.kept.push({ id, reason });
      if (reason || lastAt > cutOff) continue;
      for await (const { seq, hash, body } of storedEntries(journal.driver, state.number)) {
        chunk += `${JSON.stringify({ store: journal.id, id, kind: "plan", seq, hash, body })}\n`;
        if (chunk.length < CHUNK_LENGTH) continue;
        yield chunk;
        chunk = "";
      }
      copied.push({ id, seq: state.seq, at: lastAt });
    }
    yield chunk;
  }
  await writeArchive(file, chunks());

  const by = deps.trust.localRequester().name;
  for (const { id, seq, at } of copied) {
    const state = await loadPlan(deps, id);
    const isPruned = await journal.commit([state], (transaction) => {
      if (state.seq !== seq) return false;
      transaction.append(state, { type: "archived", file: basename(file), by });
      transaction.also(prune(state.number, seq, at));
      return true;
    });
    if (isPruned) result.plans.push(id);
    else result.kept.push({ id, reason: "it changed meanwhile" });
  }
  return result;
}

/** Puts archived journals back, each only if it leads up to what the store has kept. Gives their ids. */
export async function unarchive(deps: Deps, file: string, wanted: string | undefined): Promise<string[]> {
  const { journal } = deps;
  const plans: string[] = [];
  for await (const { id, entries } of readArchive(file, journal.id)) {
    if (id !== (wanted ?? id)) continue;
    const head = await findHead(deps, id);
    for await (const _ of historyOf(deps, { ...head, archived: entries }).events);
    await journal.driver.write(putBack(head.number, entries));
    plans.push(id);
  }
  if (wanted !== undefined && plans.length === 0) throw new InputError(`${file} does not hold ${wanted}.`);
  return plans;
}
