import { claimedName } from "../approvals/trust.js";
import { runBudget, type Budget } from "../policy/budget.js";
import type { AnyState } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { outlastsApproval } from "../state/request.js";
import { namesOf } from "../state/statement.js";
import type { Json } from "../util/json.js";
import { count, figure, listed, moment, span } from "../util/words.js";
import type { PlanContext, ReviewContext } from "./context.js";
import type { Review, ReviewFact } from "./review.js";
import { factsOf, literal, plainName } from "./words.js";

const LONGEST_LIST_SHOWN = 20;

/** A list that a step goes through is shown as that step's rows. Any other is shown here. */
function parameterWords({ plan }: PlanState, name: string, value: Json, allRows = false): string {
  const hasRows = plan.blocks.some(
    ({ forEach }) => forEach?.variables.size === 1 && forEach.params.includes(name),
  );
  const isFolded = Array.isArray(value) && (hasRows || (value.length > LONGEST_LIST_SHOWN && !allRows));
  return isFolded ? `a list of ${count(value.length, "row")}` : literal(value);
}

function budgetWords({ resolved, raised }: PlanState, configured: Budget = {}): string {
  const { maxCalls, maxTokens, maxCostUsd } = runBudget(configured, resolved.document.budget, raised);
  const limits = [
    maxCalls !== undefined && count(maxCalls, "call"),
    maxTokens !== undefined && count(maxTokens, "token"),
    maxCostUsd !== undefined && `${figure(maxCostUsd)} USD for the model`,
  ].filter((limit) => limit !== false);
  return limits.length > 0 ? `${listed(limits)} at most` : "";
}

export function planFacts({ state, budget, allRows }: PlanContext, isWhole: boolean): ReviewFact[] {
  const { origin, resolved } = state;
  const { document } = resolved;
  const reads = Object.keys(resolved.reads);
  const asked = origin.request !== document.goal && origin.request;
  if (!isWhole) return factsOf([["Your request", asked && literal(asked)]]);
  return factsOf([
    ["Your request", asked && literal(asked)],
    [
      "Written by",
      origin.author === "model" && `a model, after ${count(origin.findings?.length ?? 0, "call")}`,
    ],
    ["Continues", origin.follows && `plan ${origin.follows}`],
    ...Object.entries(resolved.params).map(([name, value]): [string, string] => [
      "Parameter",
      `${plainName(name)} = ${parameterWords(state, name, value, allRows)}`,
    ]),
    ["Free reads", reads.length > 0 && listed(reads.toSorted(), 4)],
    [
      "Out of bounds",
      document.onDivergence === "defer" && "elements that fit run first; then one request holds the rest",
    ],
    [
      "Lock",
      state.plan.lock !== undefined && `${literal(state.plan.lock)}; plans with this value run one at a time`,
    ],
    ["Budget", budgetWords(state, budget)],
  ]);
}

/** What plans and scopes both say about who acts, who signs and for how long. */
export function signingFacts(state: AnyState, type: Review["type"], context: ReviewContext): ReviewFact[] {
  const { agent, environment, tenant, context: values } = state.resolved;
  const { now, approvalMs } = context;
  const expiresAt = outlastsApproval(state.request) ? undefined : state.expiresAt;
  const lasts =
    approvalMs !== undefined && ["plan", "amendment", "skip"].includes(type)
      ? `; an approval lasts ${span(approvalMs)}`
      : "";
  const isSigned = state.kind === "scope" || state.approval !== undefined;
  const signers = state.grants.flatMap(({ signatures }) =>
    signatures.map(({ statement }) => claimedName(statement)),
  );
  return factsOf([
    ["Agent", `${agent.name}, version ${agent.version}, in the environment ${environment}`],
    ["Tenant", tenant],
    [state.kind === "plan" ? "Context" : "Only in context", values && literal(values)],
    ["Asked by", listed(namesOf(state.requester))],
    [type === "none" && isSigned ? "Signed by" : "Signed before", listed([...new Set(signers)])],
    [
      type === "none" ? "Expires" : "Answer by",
      expiresAt !== undefined && `${moment(expiresAt, now)}${lasts}`,
    ],
  ]);
}
