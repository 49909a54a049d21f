import { loggedState } from "../audit/log.js";
import type { Deps } from "../deps.js";
import { BEHIND } from "../store/witness.js";
import { RESULT_FORMATS, resultsText, type ResultFormat } from "../review/results-text.js";
import { batchOf, ROW_STATUSES, rowResults, type RowResult, type RowStatus } from "../review/results.js";
import { InputError, RefusedError } from "../util/errors.js";
import { own, type JsonObject } from "../util/json.js";
import { settled } from "./answers.js";

export interface ResultOptions {
  /** The step or group whose list it is. Default: the first that writes. */
  step?: string | undefined;
  /** Keeps the rows that have this status, or one of these. */
  status?: RowStatus | readonly RowStatus[] | undefined;
}

export interface ResultFileOptions extends ResultOptions {
  /** Default `csv`. */
  format?: ResultFormat | undefined;
}

interface Batch {
  all: RowResult[];
  rows: RowResult[];
  schema: JsonObject | undefined;
}

function checkChoice(name: string, given: string, choices: readonly string[]): void {
  if (!choices.includes(given))
    throw new InputError(`There is no ${name} ${JSON.stringify(given)}. There are: ${choices.join(", ")}.`);
}

/** A call that a dead process left is in doubt, and not running. */
async function currentLog(deps: Deps, id: string): ReturnType<typeof loggedState> {
  const logged = await loggedState(deps, id);
  const { seq } = logged.state;
  return (await settled(deps, logged.state)).seq === seq ? logged : loggedState(deps, id);
}

async function loadBatch(deps: Deps, id: string, { step, status }: ResultOptions): Promise<Batch> {
  const wanted = [status ?? ROW_STATUSES].flat();
  for (const each of wanted) checkChoice("status", each, ROW_STATUSES);
  const { state, entries } = await currentLog(deps, id);
  if (state.kind === "scope") throw new InputError(`${id} is a scope, which has no rows.`);
  if (await deps.witness.isBehind()) throw new RefusedError("restored", BEHIND);
  const block = batchOf(state, step, deps.clock());
  const calls = entries.flatMap((entry) =>
    entry.type === "call" && entry.undoes === undefined && entry.rechecks === undefined ? entry : [],
  );
  const all = rowResults(state, block, calls, deps.maskOf);
  const schemas = block.forEach!.params.map((name) => own(state.resolved.document.params, name));
  const schema = schemas.find((each) => each?.items !== undefined);
  return { all, rows: all.filter((row) => wanted.includes(row.status)), schema };
}

export async function results(deps: Deps, id: string, options: ResultOptions): Promise<RowResult[]> {
  return (await loadBatch(deps, id, options)).rows;
}

export async function exportResults(deps: Deps, id: string, options: ResultFileOptions): Promise<string> {
  const { format = "csv" } = options;
  checkChoice("format", format, RESULT_FORMATS);
  const { rows, all, schema } = await loadBatch(deps, id, options);
  return resultsText(rows, all, format, schema);
}
