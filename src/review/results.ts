import type { Block, CallStep } from "../divergence/compiled-plan.js";
import { expressionOf } from "../plan/expression.js";
import { MASKED } from "../plan/masked-text.js";
import { expandLines } from "../plan/row-lines.js";
import type { Reversibility } from "../plan/tool-contract.js";
import { maskFields } from "../policy/mask.js";
import type { MaskLookup } from "../policy/tool-mask.js";
import type { CallAccount } from "../state/account.js";
import { earlierWords } from "../state/effects.js";
import type { PlanState } from "../state/plan-state.js";
import { InputError } from "../util/errors.js";
import { own, type Json } from "../util/json.js";
import { remainingWorkOf } from "./remaining-work.js";
import { batchStep } from "./rows.js";
import { progressBeforeStop, wasMadeAsExtra } from "./unmade.js";

/** A row takes the account of its calls. The other words are for one that had none, or whose calls fared differently. */
export type RowStatus = CallAccount | "partial" | "dropped" | "not-needed" | "not-sent" | "sent-earlier";

const FORGOTTEN = {
  status: "in-doubt",
  problem: "the store was restored, and may have forgotten its call",
} as const;

/** Of a row's several calls, the earliest of these speaks for it. */
export const ROW_STATUSES: readonly RowStatus[] = [
  "in-doubt",
  "running",
  "failed",
  "skipped",
  "partial",
  "refused",
  "sent-earlier",
  "dropped",
  "undone",
  "not-sent",
  "made",
  "not-needed",
];

/** An element of a list, with what became of it. */
export interface RowResult {
  /** From 1, as in a review. */
  row: number;
  /** Its line, if it came from a data file. */
  line?: number;
  item: Json;
  status: RowStatus;
  /** For a group, by step. */
  result?: Json;
  error?: string;
}

/** A call as the log tells it, with its masks applied. */
export interface AccountedCall {
  seq: number;
  step?: string | undefined;
  element?: number | undefined;
  reversibility: Reversibility;
  account: CallAccount;
  result?: Json | undefined;
  problem?: string | undefined;
}

interface SlotResult extends Pick<AccountedCall, "result" | "problem"> {
  step: CallStep;
  status: RowStatus;
  /** That of its call, which `escalate` may have raised. */
  reversibility?: Reversibility;
}

const isWrite = ({ step, reversibility = step.reversibility }: SlotResult): boolean =>
  reversibility !== "reversible";

export class SharedRowsError extends InputError {
  constructor(
    id: string,
    readonly steps: string[],
  ) {
    super(`Several steps of plan ${id} write for the same rows: ${steps.join(", ")}. Name the step.`);
  }
}

/** The steps and groups that write over this block's list, or a part of it. */
function writersOver({ plan }: PlanState, { forEach, source, reads }: Block): string[] {
  const shares = (other: Block): boolean =>
    other.source.forEach === source.forEach ||
    other.forEach!.params.some((name) => forEach!.params.includes(name)) ||
    other.reads.some((each) => reads.includes(each));
  const writes = [...plan.steps.values()].filter(({ reversibility }) => reversibility !== "reversible");
  const blocks = new Set(writes.map(({ block }) => block));
  return [...blocks].filter((each) => each.forEach && shares(each)).map(({ id }) => id);
}

/** The list that a step or group runs over. Default: the first that writes. Throws InputError. */
export function batchOf(state: PlanState, wanted: string | undefined, now: number): Block {
  const step = state.plan.blockOf.get(wanted ?? "")?.members[0]!.id ?? wanted;
  const work = remainingWorkOf(state, { now });
  const { block } = batchStep(work, state.id, step);
  const sharers = wanted === undefined && block.elementWhen ? writersOver(state, block) : [];
  // A row that this step does not need would read as safe to send again, though another step has sent it.
  if (sharers.length > 1) throw new SharedRowsError(state.id, sharers);
  return block;
}

/** A list that filters a parameter holds the very same objects, so they are found by identity. */
function lineFinder(
  { origin, resolved }: PlanState,
  { forEach }: Block,
): (item: Json, element: number) => number | undefined {
  const [name] = forEach!.params.filter((each) => own(origin.lines, each));
  if (name === undefined) return () => undefined;
  const rows = resolved.params[name] as Json[];
  const lines = expandLines(origin.lines![name]!, rows.length);
  if (forEach!.path?.length === 2) return (_, element) => lines[element];
  const byRow = new Map(rows.map((row, index) => [row, lines[index]]));
  return (item) => (typeof item === "object" && item !== null ? byRow.get(item) : undefined);
}

/** Hides the fields that a tool masks, and those that fill a masked argument under another name. */
function itemMask({ resolved }: PlanState, { members }: Block, maskOf: MaskLookup): (item: Json) => Json {
  const masks = members.map(({ tool }) => maskOf(tool, resolved.tools));
  const sources = members.flatMap(({ source }, index) =>
    Object.entries(source.envelope ?? {}).flatMap(([path, { from }]) =>
      from !== undefined && masks[index]!.byPath({ [path]: null })[path] === MASKED ? expressionOf(from) : [],
    ),
  );
  const fromItem = sources.filter(({ variables }) => variables.has("item"));
  if (fromItem.some(({ fields }) => fields.size === 0)) return () => MASKED;
  const fields = new Set(fromItem.flatMap((each) => Array.from(each.fields, (field) => field.toLowerCase())));
  return (item) => masks.reduce((shown, mask) => mask.value(shown), maskFields(item, fields));
}

function statusOf(slots: readonly SlotResult[]): RowStatus {
  const main = slots.filter(({ step }) => !step.isCompensation);
  const hasWrites = main.some(isWrite);
  // A read that went well says nothing about whether the row's writes were made.
  const counted = main.filter((slot) => !hasWrites || isWrite(slot) || slot.status !== "made");
  const statuses = new Set(counted.map(({ status }) => status));
  const isWritten = counted.some((slot) => isWrite(slot) && slot.status === "made");
  const worst = ROW_STATUSES.find((status) => statuses.has(status)) ?? "not-needed";
  // Sending such a row again would repeat a write, so it must not pass for one in which nothing happened.
  return isWritten && !["made", "in-doubt", "running"].includes(worst) ? "partial" : worst;
}

/** Each element of the block's list. `calls` are the plan's own, oldest first, without undos and rechecks. */
export function rowResults(
  state: PlanState,
  block: Block,
  calls: Iterable<AccountedCall>,
  maskOf: MaskLookup,
): RowResult[] {
  // A stop turns every slot without a call into a lost one, those that were not needed too.
  const progress = state.stopping ? progressBeforeStop(state) : state.progress;
  const latest = new Map(block.members.map(({ id }) => [id, new Map<number, AccountedCall>()]));
  const refused = new Set(Array.from(state.calls.refused.values(), ({ number }) => number));
  for (const call of calls) {
    const { seq, step = "", element, account } = call;
    // A call that a stop took back before it was answered leaves its row as it was.
    const wasTakenBack =
      ["refused", "failed"].includes(account) && !refused.has(seq) && !state.calls.find(seq);
    if (element !== undefined && !wasTakenBack) latest.get(step)?.set(element, call);
  }

  function slotAt(step: CallStep, element: number): SlotResult[] {
    const call = latest.get(step.id)!.get(element);
    // A later run may have sent a refused call again.
    if (call?.account === "refused" && state.wasRestored) return [{ ...call, step, ...FORGOTTEN }];
    if (call) return [{ ...call, step, status: call.account }];
    if (!step.required || step.isCompensation) return [];
    if (wasMadeAsExtra(step, element, state)) return [{ step, status: "made" }];
    const earlier = progress.stepStates.of(step.id).leftOut?.get(element);
    if (earlier) return [{ step, status: "sent-earlier", problem: earlierWords(earlier) }];
    const slot = progress.stateOf(step, element);
    if (slot === "dropped" || step.isDroppedAt(element)) return [{ step, status: "dropped" }];
    if (slot === "skipped") return [{ step, status: "not-needed" }];
    return [state.wasRestored ? { step, ...FORGOTTEN } : { step, status: "not-sent" }];
  }

  const [lineOf, masked] = [lineFinder(state, block), itemMask(state, block, maskOf)];
  const isGroup = block.source.steps !== undefined;
  return state.progress.itemsOf(block)!.map((item, element) => {
    const slots = block.members.flatMap((step) => slotAt(step, element));
    const results = slots.flatMap(({ step, result }) =>
      result === undefined ? [] : [[step.id, result] as const],
    );
    const errors = slots.flatMap(({ step, problem }) =>
      problem === undefined ? [] : isGroup ? `${step.id}: ${problem}` : problem,
    );
    const line = lineOf(item, element);
    return {
      row: element + 1,
      ...(line !== undefined && { line }),
      item: masked(item),
      status: statusOf(slots),
      ...(results.length > 0 && { result: isGroup ? Object.fromEntries(results) : results[0]![1] }),
      ...(errors.length > 0 && { error: errors.join("; ") }),
    };
  });
}
