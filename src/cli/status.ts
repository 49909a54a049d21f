import {
  count,
  figure,
  firstLines,
  outcomeNotes,
  shortened,
  visibleText,
  type Outcome,
  type ScopeOutcome,
} from "../internal.js";
import type { Context, Reply } from "./context.js";
import { ExitCode } from "./exit-code.js";
import { lines } from "./layout.js";
import { colors } from "./output.js";

export type AnyOutcome = Outcome | ScopeOutcome;

const MOST_FAILURES = 10;
const LONGEST_LISTED_ERROR = 300;

/** The exit code of `run` for each status of a plan. */
export const RUN_EXIT_CODES: Record<Outcome["status"], ExitCode> = {
  completed: ExitCode.done,
  pending: ExitCode.waiting,
  halted: ExitCode.waiting,
  failed: ExitCode.failed,
  // Still approved or running after `run` means that it was interrupted.
  approved: ExitCode.failed,
  running: ExitCode.failed,
  undone: ExitCode.failed,
  denied: ExitCode.refused,
  rejected: ExitCode.refused,
  cancelled: ExitCode.refused,
  expired: ExitCode.refused,
};

export function paintStatus(status: string): string {
  if (["completed", "approved", "undone"].includes(status)) return colors.green(status);
  if (["pending", "halted", "running"].includes(status)) return colors.yellow(status);
  return colors.red(status);
}

function callsLine({ calls: { reads, undoable, irreversible } }: Outcome): string | false {
  const made = [
    reads > 0 && count(reads, "read"),
    undoable > 0 && `${count(undoable, "change")} that can be undone`,
    irreversible > 0 && `${count(irreversible, "call")} that cannot be undone`,
  ].filter(Boolean);

  return made.length > 0 && `Calls made: ${made.join(", ")}.`;
}

/** The first `most` lines of a list that `--json` has in full, escaped and indented. */
export function abridged(all: readonly string[], most: number): string[] {
  return firstLines(all, most, ", which --json lists").map((line) => `  ${visibleText(line)}`);
}

function failureLines({ failures = [], reason }: Outcome): readonly string[] {
  // The status line may already quote the only failure.
  const others = failures.length === 1 && reason?.includes(failures[0]!.error) ? [] : failures;
  const shown = others.map(({ call, tool, step, row, error }) => {
    const place = [row === undefined ? `call ${call}` : `row ${figure(row)}`, step && `step ${step}`, tool];
    return `${place.filter(Boolean).join(", ")}: ${shortened(error, others.length > 1 ? LONGEST_LISTED_ERROR : Infinity)}`;
  });
  return abridged(shown, MOST_FAILURES);
}

const APPROVED_BY = {
  policy: " by policy: nothing in it needs a person",
  scope: " under a scope",
  signature: "",
};

/** Where a plan or scope stands, in a few lines. */
export function describeStatus(outcome: AnyOutcome): string {
  const { id, status } = outcome;
  if (outcome.kind === "scope") return `Scope ${id} is ${paintStatus(status)}.`;
  const { reason, approvedBy, remaining, calls, failures, answer } = outcome;
  const hasStarted = calls.reads + calls.undoable + calls.irreversible > 0 || failures !== undefined;
  const verb = status === "failed" ? "has" : "is";
  const how = status === "approved" && approvedBy && !hasStarted ? APPROVED_BY[approvedBy] : "";
  const why = reason === undefined ? "" : `${status === "approved" ? ", and paused" : ""}: ${reason}`;
  return lines(
    `Plan ${id} ${verb} ${paintStatus(status)}${visibleText(why || how).replace(/\.$/, "")}.`,
    ...failureLines(outcome),
    callsLine(outcome),
    hasStarted &&
      remaining.length > 0 &&
      `Not finished: ${remaining.slice(0, 10).join(", ")}${remaining.length > 10 ? ", …" : "."}`,
    ...outcomeNotes(outcome),
    // Indented, so that no line of the model's can pass for one of ours.
    ...(answer === undefined
      ? []
      : ["The model's answer:", ...answer.split("\n").map((line) => `  ${visibleText(line)}`)]),
  );
}

/** Each call must be looked up by itself, so with several, the advice is about the first. */
function resolveCommands({ id, request, resolutions = [], failures = [] }: Outcome): string[] {
  const [{ call } = {}, another] = request!.divergences;
  const { row } = failures.find((each) => each.call === call) ?? {};
  const which = row === undefined ? another && ` --call ${call}` : ` --row ${row}`;
  return resolutions.map((action) => `resolve ${id} --${action}${which ?? ""}`);
}

function nextCommands(outcome: AnyOutcome): string[] {
  const { id, status, request } = outcome;
  const reject = `reject ${id} --reason "…"`;
  const renew = outcome.kind === "plan" && outcome.isRenewable ? [`renew ${id}`] : [];
  if (outcome.kind === "plan" && outcome.resolutions) return [...resolveCommands(outcome), ...renew];
  if (request?.type === "cleanup") return [`approve ${id}`, reject, ...renew];
  if (request?.type === "undo") return [`undo ${id}`, reject];
  if (request && status === "denied") return [`${reject} --skip`, reject];
  if (request) {
    const canSkip =
      request.type === "amendment" &&
      request.divergences.every(({ kind }) => kind !== "definition" && kind !== "budget");
    return [`approve ${id}`, canSkip ? `${reject} --skip` : reject];
  }
  if (outcome.kind === "scope") return [status === "approved" ? "run --file PLAN" : "scope request FILE"];
  if (status === "approved") return [`run ${id}`];
  if (status === "running") return [`log ${id}`, `cancel ${id}`];
  if (status === "denied") return ["tools"];
  const mayUndo = outcome.calls.undoable > 0 && status !== "undone";
  const hasFailedRows = outcome.failures?.some(({ row }) => row !== undefined);
  return [
    ...renew,
    hasFailedRows ? `results ${id}` : `log ${id}`,
    ...(hasFailedRows && outcome.standing === "resumable" ? [`run ${id}`] : []),
    ...(mayUndo ? [`undo ${id}`] : []),
  ];
}

export function nextLine(context: Context, outcome: AnyOutcome): string {
  return context.next(...nextCommands(outcome));
}

export function statusText(context: Context, outcome: AnyOutcome): string {
  return lines(describeStatus(outcome), nextLine(context, outcome));
}

export function statusReply(context: Context, outcome: AnyOutcome): Reply {
  return { json: outcome, text: statusText(context, outcome) };
}
