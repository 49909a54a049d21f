import type { Upcoming } from "../authorizer/lookahead.js";
import type { CallStep } from "../divergence/compiled-plan.js";
import { plannedCall } from "../divergence/planned-call.js";
import type { Recorded } from "../divergence/step-states.js";
import { expressionsIn } from "../plan/constraint.js";
import { expressionOf, type Bindings } from "../plan/expression.js";
import { ACCOUNT_WORDS } from "../state/account.js";
import { earlierWords } from "../state/effects.js";
import type { AnyState } from "../state/load.js";
import { InputError } from "../util/errors.js";
import { textOf, type Json, type JsonObject } from "../util/json.js";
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
  /** Keeps the rows with a value that holds this text, in any letter case, or that is this number. */
  search?: string | undefined;
  status?: ReviewRow["status"] | undefined;
}

/** A row with its whole call. */
export interface CheckedRow extends Omit<ReviewRow, "values"> {
  args: JsonObject;
  /** An amendment admitted it, so it uses none of the step's limits. */
  isAdmitted?: boolean;
  /** It was sent, and has not succeeded. */
  isUnsure?: boolean;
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
      ? [[`${name} (bounds)`, (row) => boundWords(knownBounds(constraint, bindingsOf(row)), name)]]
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

/** The arguments of an element that has no call ahead. */
export function argsOf(work: RemainingWork, step: CallStep, element: number): JsonObject {
  const admitted = step.exceptionsOf(element).findLast(([, { action }]) => action === "admit")?.[1];
  const { sentArgs, argsBeforeEdit } = work.progress.stepStates.of(step.id);
  const known = sentArgs?.[element] ?? admitted?.args;
  if (known) return known;
  const before = argsBeforeEdit?.[element];
  if (before) {
    const parsed = work.contractOf(step).input.parse(before);
    return parsed.problems ? before : parsed.args;
  }
  const planned = plannedCall({ step, element }, work.contractOf(step), work.progress);
  return planned.kind === "call" ? planned.call.args : planned.args;
}

/** A live agent may give a duplicate row other values. */
const mayVary = ({ envelope }: CallStep): boolean =>
  envelope.leaves.some(({ source }) => source === "open" || source === "args");

function upcomingRow(upcoming: Upcoming, row: number): CheckedRow {
  const { divergence, exception } = upcoming;
  const args = upcoming.kind === "call" ? upcoming.call.args : upcoming.args;
  if (divergence) {
    const isCrowdedOut =
      divergence.kind === "limit" &&
      upcoming.kind === "call" &&
      (!upcoming.isDuplicate || mayVary(upcoming.step));
    return { row, status: "outside", args, text: divergence.message, isCrowdedOut };
  }
  if (exception === undefined) return { row, status: "due", args };
  return { row, status: "due", args, isAdmitted: true, text: "admitted by an amendment" };
}

/** Each element of a step's list, checked as the executor will check it. One row is alive at a time. */
export function* checkedRows(work: RemainingWork, step: CallStep): Generator<CheckedRow> {
  const { states, leftOut, argsBeforeEdit } = work.progress.stepStates.of(step.id);
  let next = 0;
  function* rowsBefore(end: number): Generator<CheckedRow> {
    for (; next < end; next++) {
      const recorded = states[next];
      const args = argsOf(work, step, next);
      const account = work.accountAt(step, next);
      const earlier = leftOut?.get(next);
      const text = earlier
        ? `it was ${earlierWords(earlier)}`
        : account === "refused" || account === "undone"
          ? `it ${ACCOUNT_WORDS[account]}`
          : recorded && (TROUBLES[recorded] ?? (argsBeforeEdit?.[next] && "sent before the step was edited"));
      // A person may give up a call of the clean-up before it is made.
      const wasSent = recorded && account !== "refused" && (recorded !== "abandoned" || account);
      const isUnsure = Boolean(wasSent && account && account !== "made" && account !== "undone");
      yield { row: next + 1, status: wasSent ? "sent" : "skipped", args, text, isUnsure };
    }
  }
  for (const upcoming of work.upcoming(step)) {
    if (upcoming.element === undefined) continue;
    if (next < upcoming.element) yield* rowsBefore(upcoming.element);
    yield upcomingRow(upcoming, ++next);
  }
  yield* rowsBefore(Math.max(work.itemsOf(step)?.length ?? 0, states.length));
}

export function batchStep(work: RemainingWork, id: string, wanted: string | undefined): CallStep {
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
  const number = /^-?\d+(,\d{3})*(\.\d+)?$/.test(needle) ? Number(needle.replaceAll(",", "")) : NaN;
  const holdsNeedle = ({ values }: ReviewRow): boolean =>
    Object.values(values).some((value) => value === number || textOf(value).toLowerCase().includes(needle));
  const isFiltered = needle !== "" || status !== undefined;

  const rows: ReviewRow[] = [];
  let matches = 0;
  for (const checked of checkedRows(work, step)) {
    if (!isFiltered && rows.length === limit) break;
    if ((status !== undefined && checked.status !== status) || (needle && !holdsNeedle(show(checked))))
      continue;
    if (matches++ >= offset && rows.length < limit) rows.push(show(checked));
  }
  return { step: step.id, columns, total: isFiltered ? matches : work.itemsOf(step)!.length, offset, rows };
}
