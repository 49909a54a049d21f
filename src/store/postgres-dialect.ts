import type { Dialect, Query } from "./driver.js";

/** The first half of each advisory lock's key, which keeps ours apart from other programs'. */
const LOCK_SPACE = 0x6173706c;
export const LOCK = `SELECT FROM unnest(string_to_array(?, ',')::int[]) AS number, pg_advisory_xact_lock(${LOCK_SPACE}, number)`;

/** The jobs' task is this followed by the store's id, so that two stores can share a queue. */
export const TASK_PREFIX = "asplanned_";

export interface JobTerms {
  delayMs?: number;
  /** Ahead of plans that have not had a worker yet. */
  isUrgent?: boolean;
  /** Workers that carry one of these pass the job over. None may hold a comma. */
  flags?: readonly string[];
}

/**
 * A job only tells a worker to look at a plan, and the journal decides what happens, so a duplicate is harmless.
 * Jobs have no job key, because a new job could then be merged into one whose worker has already read the plan.
 */
export function addJob(id: string, { delayMs = 0, isUrgent = false, flags = [] }: JobTerms = {}): Query {
  return {
    sql: `SELECT FROM graphile_worker.add_job(
      '${TASK_PREFIX}' || (SELECT value FROM meta WHERE name = 'id'), json_build_object('id', ?::text),
      run_at => now() + ? * interval '1 millisecond', priority => ?, flags => string_to_array(?, ','),
      max_attempts => 32767)`,
    params: [id, delayMs, isUrgent ? -1 : 0, flags.join()],
  };
}

export const dialect: Dialect = {
  generatedKey: "INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
  wideKey: "BIGINT PRIMARY KEY",
  keyedTable: "",
  nowMs: "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
  position: "strpos",
  hasSchema: "SELECT 1 AS found FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'meta'",
  lock: (numbers) => ({ sql: LOCK, params: [numbers.join()] }),
  lockSchema: { sql: LOCK, params: ["0"] },
  enqueue: addJob,
};
