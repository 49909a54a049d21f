import { jsonEqual, type Json } from "../util/json.js";
import type { CallRecord } from "./call-record.js";
import { PlanState } from "./plan-state.js";

/** Why a result breaks its step's `expect`, if it does. */
export function unmetExpectation(state: PlanState, record: CallRecord, result: Json): string | undefined {
  const step = state.calls.stepOf(record);
  const { undoes, rechecks, element } = record;
  if (!step?.expect || undoes !== undefined) return undefined;
  if (rechecks !== undefined && jsonEqual(state.calls.preconditions.get(rechecks)?.accepted, result))
    return undefined;
  const { progress } = state;
  const bindings = element === undefined ? progress.bindings : progress.bindingsOf(step.block, element);
  return step.expect.faultIn(bindings, result);
}
