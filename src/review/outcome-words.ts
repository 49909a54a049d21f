import { count, listed } from "../util/words.js";
import type { Outcome } from "./outcome.js";
import type { CompensationStatus } from "./unmade.js";

const ENDINGS: Record<CompensationStatus, string> = {
  completed: "ran to its end",
  failed: "ran, and FAILED",
  unfinished: "has NOT run to its end",
};

const STANDINGS = {
  over: "It is over.",
  resumable: "It can be run again.",
  waiting: "It waits for a person.",
};

/** What a status leaves unsaid: skipped calls, the rollback, the clean-up, and whether a failure is the end. */
export function outcomeNotes({
  skipped = [],
  rollback,
  cleanUp,
  standing,
  hasSignedUndo,
  isPartlyUndone,
  undosInDoubt = 0,
  isUnderWay,
  calls,
}: Outcome): string[] {
  const endings = isUnderWay ? { ...ENDINGS, unfinished: "is still to finish" } : ENDINGS;
  const elsewhere = skipped.flatMap(({ sentBy }) => sentBy ?? []);
  const plans = [...new Set(elsewhere)];
  const places = skipped
    .filter(({ sentBy }) => !sentBy)
    .map(({ step, element, tool, isExtra }) => {
      if (isExtra) return `an admitted extra call of ${tool}`;
      return element === undefined ? step : `${step} row ${element + 1}`;
    });
  return [
    plans.length > 0 &&
      `Left out: ${count(elsewhere.length, "call")} that ${plans.length > 1 ? "plans" : "plan"} ${listed(plans, 4)} had sent.`,
    places.length > 0 && `Skipped: ${listed(places, 10)}.`,
    rollback && `The rollback ${endings[rollback]}.`,
    cleanUp && `The clean-up ${endings[cleanUp]}.`,
    isPartlyUndone &&
      calls.undoable > undosInDoubt &&
      `It is PARTLY UNDONE: ${count(calls.undoable - undosInDoubt, "change is", "changes are")} still in effect.`,
    undosInDoubt > 0 && `The undo of ${count(undosInDoubt, "change")} may or may not have happened.`,
    hasSignedUndo
      ? "An undo is signed, and has NOT run. Undo the plan again to carry it out."
      : standing && STANDINGS[standing],
  ].filter((note) => typeof note === "string");
}
