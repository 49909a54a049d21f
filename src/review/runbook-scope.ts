import type { PlacedStep, PlanDocument } from "../plan/document.js";
import { ExpressionError, expressionOf, type Bindings } from "../plan/expression.js";
import { callingSteps } from "../plan/scope-document.js";
import type { RunbookTerms } from "../state/runbook-terms.js";
import { count, figure, listed } from "../util/words.js";
import type { CallView } from "./arguments.js";
import { boundWords, leavesAll } from "./bounds.js";
import { amountText } from "./money.js";
import type { ReviewFact, ReviewWarning } from "./review.js";
import { expressionWords, quoteExpression } from "./sources.js";
import { factsOf, plainName, readWords } from "./words.js";

// What the review of a scope says in addition when the scope allows a runbook as a whole.

/** The parameters differ from run to run, so no expression over them may be shown as one value. */
const NO_RUN: Bindings = {
  get params(): never {
    throw new ExpressionError("the parameters are not known");
  },
  resultOf: () => undefined,
};

export function runbookView(
  runbook: PlanDocument,
  { step, group }: PlacedStep,
): Pick<CallView, "bindings" | "sourceOf"> {
  const { forEach } = group?.step ?? step;
  const listSuppliers = forEach === undefined ? [] : expressionOf(forEach).steps;
  const sourceOf = (sources: readonly string[]): string => {
    const ids = sources
      .map(expressionOf)
      .flatMap(({ steps, variables }) => [...(variables.has("item") ? listSuppliers : []), ...steps]);
    const calls = callingSteps(runbook)
      .filter((each) => ids.some((id) => id === each.step.id || id === each.group?.step.id))
      .map((each) => readWords(each.step.tool!, each.step.args));
    return calls.length > 0 ? `from ${listed(calls)}` : "";
  };
  return { bindings: NO_RUN, sourceOf };
}

const PHASE_WORDS = {
  steps: undefined,
  onFailure: "rollback: only after a failure",
  finally: "clean-up: at any end",
};

/** When and how often one run makes the step's calls. */
export function runbookConditions({ step, phase, group }: PlacedStep): ReviewFact[] {
  const { forEach, concurrency = 1 } = group?.step ?? step;
  const { calls = 1, sum = {}, distinct, repeat } = step.limits ?? {};
  const holders = group ? [group.step, step] : [step];
  const limits = [
    `${count(calls, "call")} at most${forEach ? `, for the elements of ${expressionWords(forEach)}` : ""}`,
    ...Object.entries(sum).map(
      ([name, most]) => `${plainName(name)} adds up to ${amountText(name, most)} at most`,
    ),
    distinct && `no two calls with the same ${listed(distinct.map(plainName))}`,
    repeat && "the identical call may be made again",
  ];
  const after = holders.flatMap((holder) => holder.after ?? []);
  return factsOf([
    ["each run", limits.filter(Boolean).join("; ")],
    ["runs as", PHASE_WORDS[phase] ?? PHASE_WORDS[group?.phase ?? "steps"]],
    ["optional", holders.some(({ required }) => required === false) && "only a live agent makes this call"],
    ["when", holders.flatMap(({ when }) => (when ? quoteExpression(when) : [])).join(", and ")],
    ["after", holders.some((holder) => holder.after) && (listed(after) || "needs no earlier step to finish")],
    ["expects", step.expect && quoteExpression(step.expect)],
    ["waits", step.wait && `tries every ${step.wait.every}, for ${step.wait.timeout} at most`],
    ["at once", concurrency > 1 && `up to ${count(concurrency, "element")}`],
  ]);
}

export function termsFacts(terms: RunbookTerms, now: number): ReviewFact[] {
  const { runs, per } = terms.limits;
  const used = terms.runsAt(now);
  return factsOf([
    ...Object.entries(terms.params).map(([name, bound]): [string, string] => [
      "Parameter",
      `${plainName(name)}: ${boundWords(bound, name)}`,
    ]),
    [
      "Runs",
      `${count(runs, "run")} ${per === undefined ? "in all" : `in any ${per}`}${used > 0 ? `; ${figure(used)} used` : ""}`,
    ],
  ]);
}

export function termsWarnings({ params }: RunbookTerms): ReviewWarning[] {
  const open = Object.keys(params).filter((name) => leavesAll(params[name]!));
  const text = `UNBOUNDED, and chosen by whoever starts a run: ${listed(open.map((name) => `params.${plainName(name)}`))}.`;
  return open.length > 0 ? [{ level: "danger", text }] : [];
}
