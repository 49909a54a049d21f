import type { Deps } from "../deps.js";
import type { PlanSummary } from "../state/listing.js";
import { runsSince, type RunSpan } from "../store/audit.js";
import { RefusedError } from "../util/errors.js";
import { log } from "./log.js";

export interface Writes {
  at: number;
  writes: number;
  unsupervised: number;
}

function summed({ startedAt: at, summary }: RunSpan): Writes[] {
  const { undoable, irreversible, unsupervised } = (JSON.parse(summary) as PlanSummary).calls;
  return [{ at, writes: undoable + irreversible, unsupervised }];
}

async function callByCall(deps: Deps, run: RunSpan): Promise<Writes[]> {
  try {
    return (await log(deps, run.id, {})).entries.flatMap((entry) =>
      entry.type === "call" &&
      entry.account === "made" &&
      entry.reversibility !== "reversible" &&
      entry.undoes === undefined
        ? { at: entry.at, writes: 1, unsupervised: Number(entry.allowedBy.by === "policy") }
        : [],
    );
  } catch (error) {
    // One journal that does not verify must not take the whole report away.
    if (error instanceof RefusedError) return summed(run);
    throw error;
  }
}

/**
 * The writes of the plans that have run since then, by when they were sent. Single calls are in no index, so a
 * journal is read only for a plan whose run did not lie within one of the report's buckets.
 */
export async function* writesSince(
  deps: Deps,
  since: number,
  isOneBucket: (from: number, to: number) => boolean,
): AsyncGenerator<Writes> {
  for await (const run of runsSince(deps.journal.driver, since))
    yield* isOneBucket(run.startedAt, run.lastAt ?? deps.clock()) ? summed(run) : await callByCall(deps, run);
}
