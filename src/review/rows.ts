import type { CallStep } from "../divergence/compiled-plan.js";
import { intendedCall } from "../divergence/foreseeable.js";
import { checkSlot, useOf } from "../divergence/placement.js";
import type { Recorded } from "../divergence/step-states.js";
import { Usage } from "../divergence/usage.js";
import { parseIntended } from "../operations/resolve-plan.js";
import { expressionsIn } from "../plan/constraint.js";
import { ExpressionError, expressionOf, type Bindings } from "../plan/expression.js";
import type { AnyState } from "../state/load.js";
import { InputError } from "../util/errors.js";
import type { Json, JsonObject } from "../util/json.js";
import { parseArgumentPath, valueAt } from "../util/pointer.js";
import { didYouMean } from "../util/suggest.js";
import { boundWords, knownBounds } from "./bounds.js";
import type { ReviewContext } from "./context.js";
import { remainingWorkOf, type RemainingWork } from "./remaining-work.js";
import type { ReviewRow, ReviewRows } from "./review.js";

export interface RowQuery {
  /** Default: the first write whose list is known. */
  step?: string | undefined;
  offset?: number | undefined;
  /** Default 100. */
  limit?: number | undefined;
  /** Keeps the rows with a value that holds this text, in any letter case. */
  search?: string | undefined;
  status?: ReviewRow["status"] | undefined;
}

/** A row with its whole call. */
export interface CheckedRow extends Omit<ReviewRow, "values"> {
  args: JsonObject;
  /** An amendment admitted it, so it uses none of the step's limits. */
  isAdmitted?: boolean;
  /** Only a limit keeps it out, so a live agent could send it in place of an earlier row. */
  isCrowdedOut?: boolean;
}

const TROUBLES: Partial<Record<Recorded, string>> = {
  running: "under way",
  unexpected: "its result is not what the plan expects",
  failed: "it failed",
  failedFinal: "it failed",
  unknown: "its outcome is unknown",
  abandoned: "it was given up",
};

type Column = [name: string, cell: (row: CheckedRow) => Json | undefined];

/** The values, and the bounds, that differ from element to element. */
function columnsOf(work: RemainingWork, step: CallStep): Column[] {
  const bindingsOf = ({ row }: CheckedRow): Bindings => work.progress.bindingsOf(step.block, row - 1);
  const columns = Object.entries(step.source.envelope ?? {}).flatMap(([name, constraint]): Column[] => {
    const path = parseArgumentPath(name);
    const varying = [...expressionsIn(constraint)].filter(([, source]) =>
      expressionOf(source).variables.has("item"),
    );
    if (varying.some(([, source]) => source === constraint.from))
      return [[name, ({ args }) => valueAt(args, path)]];
    return varying.length > 0
      ? [[`${name} (bounds)`, (row) => boundWords(knownBounds(constraint, bindingsOf(row)))]]
      : [];
  });
  return columns.length > 0 ? columns : [["item", (row) => bindingsOf(row).item]];
}

/** Turns a step's checked rows into rows to show. */
export function tableOf(
  work: RemainingWork,
  step: CallStep,
): { columns: string[]; show(this: void, row: CheckedRow): ReviewRow } {
  const columns = columnsOf(work, step);
  return {
    columns: columns.map(([name]) => name),
    show: (checked) => {
      const { row, status, text } = checked;
      const cells = columns.map(([name, cell]) => [name, cell(checked)] as const);
      const values = Object.fromEntries(cells.filter(([, value]) => value !== undefined)) as JsonObject;
      return { row, values, status, ...(text !== undefined && { text }) };
    },
  };
}

function checkRow(work: RemainingWork, step: CallStep, element: number, usage: Usage): CheckedRow {
  const { progress } = work;
  const slot = { step, element };
  const row = element + 1;
  const recorded = progress.stepStates.of(step.id).states[element];
  const admitted = step.exceptionsOf(element).findLast(([, { action }]) => action === "admit")?.[1];
  let status: ReviewRow["status"] = recorded === undefined ? "outside" : "sent";
  try {
    if (recorded === undefined) status = work.isDue(step, element) ? "outside" : "skipped";
    const intended = intendedCall(progress, slot);
    const call = parseIntended(work.contractOf(step), step, intended);
    const args = admitted?.args ?? ("problems" in call ? intended.args : call.args);
    if (status !== "outside") return { row, status, args, text: recorded && TROUBLES[recorded] };
    if (admitted) return { row, status: "due", args, isAdmitted: true, text: "admitted by an amendment" };
    if ("problems" in call) {
      const problems = call.problems.map(({ path = [], message }) => `${path.join(".")} ${message}`.trim());
      return { row, status, args, text: problems.join("; ") };
    }
    // The pin alone cannot tell whether `escalate` raises a call, and the step's class says so already.
    call.reversibility = step.reversibility;
    const verdict = checkSlot(slot, call, progress, usage);
    const use = useOf(step, call, undefined);
    if (verdict.verdict === "diverge") {
      const { kind, message } = verdict.divergence;
      return {
        row,
        status,
        args,
        text: message,
        isCrowdedOut: kind === "limit" && !usage.repeats(use),
      };
    }
    usage.add(step.bounds, use);
    return { row, status: "due", args };
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    return { row, status, args: {}, ...(status === "outside" && { text: error.message }) };
  }
}

/** Each element of a step's list, checked as the executor will check it. One row is alive at a time. */
export function* checkedRows(work: RemainingWork, step: CallStep): Generator<CheckedRow> {
  const usage = work.progress.stepStates.of(step.id).usage.clone();
  const length = work.itemsOf(step)?.length ?? 0;
  for (let element = 0; element < length; element++) yield checkRow(work, step, element, usage);
}

/** One row by itself, as if no other used the step's limits. */
export function checkedRow(work: RemainingWork, step: CallStep, row: number): CheckedRow {
  return checkRow(work, step, row - 1, new Usage());
}

function batchStep(work: RemainingWork, id: string, wanted: string | undefined): CallStep {
  const batches = [...work.progress.plan.steps.values()].filter((step) => work.itemsOf(step));
  const step =
    wanted === undefined
      ? (batches.find(({ reversibility }) => reversibility !== "reversible") ?? batches[0])
      : batches.find((each) => each.id === wanted);
  if (step) return step;
  const ids = batches.map((each) => each.id);
  if (ids.length === 0) throw new InputError(`No step of plan ${id} has a list that is known yet.`);
  throw new InputError(
    `Plan ${id} has no step ${wanted} with a known list${didYouMean(wanted!, ids) || `. It has: ${ids.join(", ")}.`}`,
  );
}

/** One page of the calls that a step makes over its list. */
export function reviewRowsOf(
  state: AnyState,
  { step: wanted, offset = 0, limit = 100, search = "", status }: RowQuery,
  context: ReviewContext,
): ReviewRows {
  if (state.kind === "scope") throw new InputError(`${state.id} is a scope, which has no rows.`);
  for (const [name, value] of Object.entries({ offset, limit })) {
    if (!Number.isSafeInteger(value) || value < 0)
      throw new InputError(`${name} must be a whole number from 0, not ${value}.`);
  }
  const work = remainingWorkOf(state, context);
  const step = batchStep(work, state.id, wanted);
  const { columns, show } = tableOf(work, step);
  const needle = search.trim().toLowerCase();
  const holdsNeedle = ({ values }: ReviewRow): boolean =>
    Object.values(values).some((value) =>
      (typeof value === "string" ? value : JSON.stringify(value)).toLowerCase().includes(needle),
    );
  const isFiltered = needle !== "" || status !== undefined;

  const rows: ReviewRow[] = [];
  let matches = 0;
  for (const checked of checkedRows(work, step)) {
    if (!isFiltered && rows.length === limit) break;
    if ((status !== undefined && checked.status !== status) || (needle && !holdsNeedle(show(checked))))
      continue;
    if (matches++ >= offset && rows.length < limit) rows.push(show(checked));
  }
  return {
    step: step.id,
    columns,
    total: isFiltered ? matches : work.itemsOf(step)!.length,
    offset,
    rows,
  };
}
