import type { Divergence } from "../divergence/divergence.js";
import { excerpt } from "../util/json.js";
import { count } from "../util/words.js";
import type { AllowedBy, LogEntry, LoggedCall, Vouched } from "./log-entry.js";

/** Plain text that still holds what tools and models wrote. Escape it for wherever it is shown. */
export interface LogWords {
  text: string;
  details: string[];
}

const OUTCOMES: Record<LoggedCall["outcome"], string> = {
  done: "done",
  failed: "FAILED",
  unknown: "OUTCOME UNKNOWN",
  "not-done": "did not happen",
  started: "started, no outcome stored",
};

const REQUESTS = {
  plan: "waits for approval",
  scope: "waits for approval",
  amendment: "halted",
  outcome: "halted over a call that failed or is in doubt",
  undo: "the undo waits for approval",
  cleanup: "the clean-up has not run, and waits for a person",
};

const VERDICTS = {
  met: "the model answered",
  unmet: "the goal is not reached",
  unchecked: "the goal was not checked",
  continued: "the model added steps",
};
const STARTS = { executor: "run started", agent: "a live agent attached", undo: "undo started" };

const people = (names: readonly string[]): string => names.join(" and ") || "NOBODY";
const because = (reason: string | undefined): string => (reason ? `: ${reason}` : "");
const labelled = (label: string, value: string | undefined): string[] =>
  value === undefined ? [] : [`${label} ${value}`];

function personWords({ by = "", roles = [], vouchedBy }: Vouched & { by: string | undefined }): string {
  return vouchedBy === undefined ? by : `${by} (${[...roles, `vouched for by ${vouchedBy}`].join(", ")})`;
}

function authorityWords(allowedBy: AllowedBy, { reversibility }: LoggedCall): string {
  if (allowedBy.by === "signature")
    return `the signature of ${people(allowedBy.signers)} (revision ${allowedBy.revision})`;
  if (allowedBy.by === "scope")
    return `scope ${allowedBy.name ?? "that cannot be read"} (${allowedBy.scope}), signed by ${people(allowedBy.signers)}`;
  return allowedBy.rule === undefined ? `policy, as it is ${reversibility}` : `rule ${allowedBy.rule}`;
}

function callWords(call: LoggedCall & { seq: number }): LogWords {
  const { seq, tool, step, row, undoes, rechecks, undoneBy, attempts, settledBy, result } = call;
  const facts = [
    undoes !== undefined && `undoes call ${undoes}`,
    rechecks !== undefined && `repeats call ${rechecks}`,
    step === undefined ? "free read" : `step ${step}`,
    row !== undefined && `row ${row}`,
    call.reversibility,
  ];
  const outcome = [
    call.outcome === "not-done" && call.reversibility === "reversible"
      ? "gave no result"
      : OUTCOMES[call.outcome],
    call.account === "skipped" && "skipped",
    attempts > 1 && `${attempts} attempts`,
    settledBy && `as ${settledBy === "tool" ? "the tool later found" : "a person stated"}`,
    undoneBy !== undefined && `undone by call ${undoneBy}`,
  ];
  return {
    text: `call ${seq} ${tool} (${facts.filter(Boolean).join(", ")}): ${outcome.filter(Boolean).join(", ")}`,
    details: [
      `with ${JSON.stringify(call.args)}`,
      `allowed by ${authorityWords(call.allowedBy, call)}`,
      ...labelled("gave", result === undefined || result === null ? undefined : excerpt(result, 120)),
      ...labelled("problem:", call.problem),
    ],
  };
}

function divergenceWords({
  kind,
  tool,
  step,
  row,
  call,
  message,
  args,
}: Divergence & { row?: number }): string {
  const place = [
    call !== undefined && `call ${call}`,
    tool,
    step !== undefined && `step ${step}`,
    row !== undefined && `row ${row}`,
  ].filter(Boolean);
  return `${[kind, ...place].join(", ")}: ${message}${args ? `; with ${excerpt(args, 200)}` : ""}`;
}

function decisionWords(entry: Extract<LogEntry, { type: "decided" }>): string {
  const { request, action, call, repeats, outside, signers, reason } = entry;
  const calls = call === undefined ? "the calls in doubt" : `call ${call}`;
  const what = {
    approve: request === "cleanup" ? "answered for the clean-up that had not run" : `approved the ${request}`,
    skip: `skipped ${request === "outcome" ? calls : "the diverging calls"}`,
    done: `marked ${calls} as done`,
    retry: `allowed a retry of ${calls}`,
  };
  const choices = [
    repeats && `, ${repeats === "skip" ? "skipping repeats" : "sending repeats again"}`,
    outside &&
      `, ${outside.action === "admit" ? "admitting" : "dropping"} ${count(outside.calls, "call")} out of bounds`,
    outside?.dropped && `, dropping ${count(outside.dropped, "call")} that cannot be made`,
  ];
  return `${people(signers)} ${what[action]}${choices.filter(Boolean).join("")}${because(reason)}`;
}

/** One entry of a log in words: a line, and what goes under it. */
export function describeLogEntry(entry: LogEntry): LogWords {
  const say = (text: string, details: string[] = []): LogWords => ({ text, details });
  switch (entry.type) {
    case "call":
      return callWords(entry);
    case "submitted":
      return say(
        `submitted by ${entry.by}${entry.author === "model" ? ", written by a model" : ""}: ${entry.title}`,
        labelled("after the feedback:", entry.feedback),
      );
    case "investigated":
      return say(`read ${entry.tool} ${entry.isAside ? "beside the run" : "while planning"}`, [
        `with ${JSON.stringify(entry.args)}`,
        ...labelled("problem:", entry.error),
      ]);
    case "approved":
      return say(
        entry.by === "scope"
          ? `approved under scope ${entry.scopes.join(" and ")}`
          : "approved by policy: no step needs a person",
      );
    case "requested":
      return say(REQUESTS[entry.request], [...entry.reasons, ...entry.divergences.map(divergenceWords)]);
    case "signed": {
      const reading =
        entry.readMs === undefined ? "" : ` after reading for ${Math.round(entry.readMs / 1000)} s`;
      return say(
        `${personWords(entry)} signed${reading}${entry.overBudget ? ", OVER THE APPROVAL BUDGET" : ""}`,
        [
          ...labelled("to skip, because:", entry.reason && JSON.stringify(entry.reason)),
          ...labelled("comment:", entry.comment && JSON.stringify(entry.comment)),
        ],
      );
    }
    case "decided":
      return say(decisionWords(entry));
    case "late":
      return say(`the process that had lost call ${entry.call} reported that it was done`);
    case "checked":
      return say(`${VERDICTS[entry.verdict]}: ${entry.text}`);
    case "leftOut":
      return say(`left out ${count(entry.calls, "call")}, sent already by plan ${entry.plans.join(" and ")}`);
    case "renewed":
      return say(`renewed by ${entry.by}`);
    case "archived":
      return say(`archived by ${entry.by} to ${entry.file}`);
    case "restored":
      return say("expired, because the store was restored");
    case "queued":
      return say("handed to the workers");
    case "started":
      return say(STARTS[entry.mode]);
    case "paused":
      return say(`paused${because(entry.reason)}`);
    case "retried":
      return say(`call ${entry.call} sent again${entry.reason ? `, after: ${entry.reason}` : ""}`);
    case "denied":
      return say(
        `DENIED ${entry.tool || "the plan"}${because(entry.reason)}`,
        labelled("with", entry.args && JSON.stringify(entry.args)),
      );
    case "used":
      return say(`plan ${entry.plan} called ${entry.tool} under it`);
    case "released":
      return say(`call ${entry.call} of plan ${entry.plan} changed nothing, and gave its use back`);
    case "stopping":
    case "ended":
      return say(
        `${entry.status}${entry.by ? ` by ${personWords(entry)}` : ""}${entry.type === "stopping" ? ", and nothing but clean-up may still run" : ""}${because(entry.reason)}`,
      );
  }
}
