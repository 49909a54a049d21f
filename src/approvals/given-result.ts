import { CallStep, namedBy } from "../divergence/compiled-plan.js";
import { unmetExpectation } from "../state/expectation.js";
import { PlanState } from "../state/plan-state.js";
import type { Answer } from "../state/statement.js";
import { InputError } from "../util/errors.js";

/** A step that may still run, and that reads this one's result. */
function readerOf(step: CallStep, { plan, progress, ending }: PlanState): CallStep | undefined {
  const isRead = (id: string): boolean => id === step.id || id === step.block.id;
  return [...plan.steps.values()].find(
    (other) =>
      (!ending || other.isCompensation) &&
      progress.statusOf(other.block) !== "finished" &&
      [
        ...other.names,
        ...namedBy(other.block.source),
        ...(other.hasOpenArguments ? other.shownResults : []),
      ].some(isRead),
  );
}

/**
 * Holds a person's `done` to what the tool's own answer would meet. Throws InputError if the plan needs a result and
 * has none. Returns why the result breaks its step's `expect`, if it does.
 */
export function checkResult(state: PlanState, { action, call, result }: Answer): string | undefined {
  if (action !== "done" || state.ended) return undefined;
  const records = state.request!.divergences.flatMap(
    (each) => (each.call === (call ?? each.call) && state.calls.unsettled.get(each.call!)) || [],
  );
  for (const record of records) {
    const step = state.calls.stepOf(record);
    if (!step || record.undoes !== undefined) continue;
    const given = result === undefined ? record.late?.result : result;
    const isChecked = step.expect !== undefined && !state.ending;
    const reader = given === undefined && record.element !== undefined && readerOf(step, state);
    if (given === undefined && (isChecked || reader)) {
      const why = reader ? `step ${reader.id} reads it` : `step ${step.id} checks it`;
      const how = records.length > 1 ? `--call ${record.number} --result JSON` : "--result JSON";
      throw new InputError(`Call ${record.number} needs its result, since ${why}. Give it with ${how}.`);
    }
    const unexpected = isChecked && unmetExpectation(state, record, given!);
    if (!unexpected) continue;
    if (records.length > 1)
      throw new InputError(`The result of call ${record.number} is not as expected. Resolve it by itself.`);
    return unexpected;
  }
  return undefined;
}
