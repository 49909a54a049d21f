import { accountOf, mayBeUndone } from "../state/account.js";
import type { CallRecord } from "../state/call-record.js";
import type { PlanState } from "../state/plan-state.js";
import { increment } from "../util/maps.js";
import { count, figure, listed } from "../util/words.js";
import type { ReviewFact } from "./review.js";
import { factsOf, literal } from "./words.js";

const MOST_LISTED = 12;

function byStep(calls: readonly CallRecord[]): string {
  const numbers = new Map<string, number>();
  const tools = new Map<string, string>();
  for (const { step = "", tool } of calls) {
    increment(numbers, step);
    tools.set(step, tool);
  }
  const steps = Array.from(
    numbers,
    ([step, number]) => `${step} (${count(number, "call")} of ${tools.get(step)})`,
  );
  return listed(steps, MOST_LISTED);
}

/** Newest first, which is the order of an undo. */
function undoableCalls({ calls }: PlanState, account: "made" | "undone"): CallRecord[] {
  return [...calls.undoable.values()]
    .filter((call) => (accountOf(call) === "undone") === (account === "undone"))
    .sort((one, other) => other.number - one.number);
}

function staysWords({ calls }: PlanState): string {
  const made = Array.from(
    calls.irreversibleByTool,
    ([tool, number]) => `${count(number, "call")} of ${tool}`,
  );
  return made.length > 0 ? `${listed(made, MOST_LISTED)}, which cannot be undone` : "";
}

const isGivenUp = ({ undoneBy }: CallRecord): boolean => undoneBy?.status === "abandoned";

/** What an undo of the whole plan would do now. Nothing if it has nothing to reverse. */
export function undoForecast(state: PlanState): ReviewFact[] {
  const left = undoableCalls(state, "made");
  const [kept, reversed] = [left.filter(isGivenUp), left.filter((call) => !isGivenUp(call))];
  if (reversed.length === 0) return [];
  const { length: unsure } = [...state.calls.givenUp, ...state.calls.unsettled.values()].filter(
    (call) => call.doubt && !call.isMade && call.reversibility !== "reversible" && call.undoes === undefined,
  );
  return factsOf([
    ["Reverses", byStep(reversed)],
    ["Not tried again", byStep(kept)],
    ["Stays", staysWords(state)],
    ["May stay", unsure > 0 && `${count(unsure, "call")} that failed or gave no result`],
  ]);
}

/** What an undo has done, once one has been tried. */
export function undoFacts(state: PlanState): ReviewFact[] {
  const [undone, left] = [undoableCalls(state, "undone"), undoableCalls(state, "made")];
  const failures = left.flatMap((call): [string, string][] => {
    const problem = call.undoneBy ? call.undoneBy.problem : call.undoRefusal;
    const row = state.calls.stepOf(call)?.block.forEach ? `, row ${figure(call.element! + 1)}` : "";
    return problem === undefined
      ? []
      : [[mayBeUndone(call) ? "Undo in doubt" : "Undo failed", `${call.step}${row}: ${literal(problem)}`]];
  });
  if (undone.length === 0 && failures.length === 0) return [];
  const share = `${figure(undone.length)} of ${count(undone.length + left.length, "change")}`;
  return factsOf([
    ["Undone", undone.length > 0 && `${share}: ${byStep(undone)}`],
    ...failures.slice(0, MOST_LISTED),
    ["Not undone", byStep(left.filter((call) => !mayBeUndone(call)))],
    ["Stays", staysWords(state)],
  ]);
}
