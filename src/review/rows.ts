import { checkSlot, useOf } from "../divergence/placement.js";
import type { CallStep } from "../divergence/compiled-plan.js";
import { intendedCall } from "../divergence/foreseeable.js";
import type { Recorded } from "../divergence/step-states.js";
import { Tally } from "../divergence/usage.js";
import { InputError } from "../util/errors.js";
import { expressionsIn } from "../plan/constraint.js";
import { ExpressionError, expressionOf, type Bindings } from "../plan/expression.js";
import type { Json, JsonObject } from "../util/json.js";
import { parseArgumentPath, valueAt } from "../util/pointer.js";
import { didYouMean } from "../util/suggest.js";
import type { AnyState } from "../state/load.js";
import { parseIntended } from "../operations/resolve-plan.js";
import type { ReviewContext } from "./context.js";
import { boundWords, knownBounds } from "./bounds.js";
import { outlookOf, type Outlook } from "./remaining-work.js";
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
export interface JudgedRow extends Omit<ReviewRow, "values"> {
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
  spoiled: "it failed",
  unknown: "its outcome is unknown",
  abandoned: "it was given up",
};

type Column = [name: string, cell: (row: JudgedRow) => Json | undefined];

/** The values, and the bounds, that differ from element to element. */
function columnsOf(outlook: Outlook, step: CallStep): Column[] {
  const bindingsOf = ({ row }: JudgedRow): Bindings => outlook.progress.bindingsOf(step.block, row - 1);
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

/** Turns a step's judged rows into rows to show. */
export function tableOf(
  outlook: Outlook,
  step: CallStep,
): { columns: string[]; show(this: void, row: JudgedRow): ReviewRow } {
  const columns = columnsOf(outlook, step);
  return {
    columns: columns.map(([name]) => name),
    show: (judged) => {
      const { row, status, text } = judged;
      const cells = columns.map(([name, cell]) => [name, cell(judged)] as const);
      const values = Object.fromEntries(cells.filter(([, value]) => value !== undefined)) as JsonObject;
      return { row, values, status, ...(text !== undefined && { text }) };
    },
  };
}

function judgeRow(outlook: Outlook, step: CallStep, element: number, tally: Tally): JudgedRow {
  const { progress } = outlook;
  const slot = { step, element };
  const row = element + 1;
  const recorded = progress.ledger.of(step.id).states[element];
  const admitted = step.exceptionsOf(element).findLast(([, { action }]) => action === "admit")?.[1];
  let status: ReviewRow["status"] = recorded === undefined ? "outside" : "sent";
  try {
    if (recorded === undefined) status = outlook.isDue(step, element) ? "outside" : "skipped";
    const intended = intendedCall(progress, slot);
    const call = parseIntended(outlook.contractOf(step), step, intended);
    const args = admitted?.args ?? ("problems" in call ? intended.args : call.args);
    if (status !== "outside") return { row, status, args, text: recorded && TROUBLES[recorded] };
    if (admitted) return { row, status: "due", args, isAdmitted: true, text: "admitted by an amendment" };
    if ("problems" in call) {
      const problems = call.problems.map(({ path = [], message }) => `${path.join(".")} ${message}`.trim());
      return { row, status, args, text: problems.join("; ") };
    }
    // The pin alone cannot tell whether `escalate` raises a call, and the step's class says so already.
    call.reversibility = step.reversibility;
    const verdict = checkSlot(slot, call, progress, tally);
    const use = useOf(step, call, undefined);
    if (verdict.verdict === "diverge") {
      const { kind, message } = verdict.divergence;
      return {
        row,
        status,
        args,
        text: message,
        isCrowdedOut: kind === "limit" && !tally.repeats(use),
      };
    }
    tally.add(step.bounds, use);
    return { row, status: "due", args };
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    return { row, status, args: {}, ...(status === "outside" && { text: error.message }) };
  }
}

/** Each element of a step's list, checked as the executor will check it. One row is alive at a time. */
export function* judgedRows(outlook: Outlook, step: CallStep): Generator<JudgedRow> {
  const tally = outlook.progress.ledger.of(step.id).tally.clone();
  const length = outlook.itemsOf(step)?.length ?? 0;
  for (let element = 0; element < length; element++) yield judgeRow(outlook, step, element, tally);
}

/** One row by itself, as if no other used the step's limits. */
export function judgedRow(outlook: Outlook, step: CallStep, row: number): JudgedRow {
  return judgeRow(outlook, step, row - 1, new Tally());
}

function batchStep(outlook: Outlook, id: string, wanted: string | undefined): CallStep {
  const batches = [...outlook.progress.plan.steps.values()].filter((step) => outlook.itemsOf(step));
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
  const outlook = outlookOf(state, context);
  const step = batchStep(outlook, state.id, wanted);
  const { columns, show } = tableOf(outlook, step);
  const needle = search.trim().toLowerCase();
  const holdsNeedle = ({ values }: ReviewRow): boolean =>
    Object.values(values).some((value) =>
      (typeof value === "string" ? value : JSON.stringify(value)).toLowerCase().includes(needle),
    );
  const isFiltered = needle !== "" || status !== undefined;

  const rows: ReviewRow[] = [];
  let matches = 0;
  for (const judged of judgedRows(outlook, step)) {
    if (!isFiltered && rows.length === limit) break;
    if ((status !== undefined && judged.status !== status) || (needle && !holdsNeedle(show(judged))))
      continue;
    if (matches++ >= offset && rows.length < limit) rows.push(show(judged));
  }
  return {
    step: step.id,
    columns,
    total: isFiltered ? matches : outlook.itemsOf(step)!.length,
    offset,
    rows,
  };
}
