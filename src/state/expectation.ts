import { falseOperands } from "../plan/false-operands.js";
import type { Bindings, Expression } from "../plan/expression.js";
import type { MaskLookup } from "../policy/tool-mask.js";
import { jsonEqual, type Json } from "../util/json.js";
import { listed, truncate } from "../util/words.js";
import type { CallRecord } from "./call-record.js";
import { PlanState } from "./plan-state.js";

const LONGEST_VALUE = 200;
const MOST_VALUES = 6;

/** Why a result breaks its step's `expect`, if it does. With `maskOf`, it also gives the values that were compared. */
export function unmetExpectation(
  state: PlanState,
  record: CallRecord,
  result: Json,
  maskOf?: MaskLookup,
): string | undefined {
  const step = state.calls.stepOf(record);
  const { undoes, rechecks, element } = record;
  if (!step?.expect || undoes !== undefined) return undefined;
  if (rechecks !== undefined && jsonEqual(state.calls.preconditions.get(rechecks)?.accepted, result))
    return undefined;
  const { progress } = state;
  const bindings = element === undefined ? progress.bindings : progress.bindingsOf(step.block, element);
  const fault = step.expect.faultIn(bindings, result);
  if (fault === undefined || !maskOf) return fault;
  const values = comparedValues(step.expect, bindings, result, record, state, maskOf);
  return values.length > 0 ? `${fault}: ${listed(values, MOST_VALUES)}` : fault;
}

/** The message reaches an agent, and a value may be meant for any tool of the plan, so every tool's mask applies. */
function comparedValues(
  expect: Expression,
  bindings: Bindings,
  result: Json,
  { args }: CallRecord,
  { resolved: { tools } }: PlanState,
  maskOf: MaskLookup,
): string[] {
  const masks = Object.keys(tools).map((tool) => maskOf(tool, tools));
  if (masks.some((mask) => mask.isNamedIn(expect.source))) return [];
  return Array.from(falseOperands(expect, bindings, result), ([source, value]) => {
    const hidden = JSON.stringify(masks.reduce((shown, mask) => mask.value(shown), value));
    const text = masks.reduce((shown, mask) => mask.text(shown, args), hidden);
    return `${source} is ${truncate(text, LONGEST_VALUE)}`;
  });
}
