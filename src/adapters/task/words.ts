// Everything here is read by an agent, so nothing names a digest, a key or a way to approve.
import {
  describeNow,
  describeResults,
  FETCH_RULE,
  firstLines,
  outcomeNotes,
  PLAN_GUIDE,
  RESULT_RULES,
  shortGuide,
  type ToolContract,
  type Outcome,
  type PlanDocument,
} from "../../internal.js";
import { AMEND, FINISH, PROPOSE, RUN, STATUS } from "./function-specs.js";

const FOLLOW = `Make the plan's calls yourself, in its order and with its values, or have ${RUN} make them. A call outside the plan is not made, and halts the run until a person decides. If you need one, use ${AMEND} and say why; once it is approved, make it yourself, before any ${RUN}. Never look for another way to do what was halted or refused.`;

export const PLANNING_RULES = `Your tools are guarded. Read freely. Any call that changes something needs a step in an approved plan: read what you need, then call ${PROPOSE} once for the whole job. ${FOLLOW} Amend to change or add a few calls while the plan has steps left. Once it has none, amend it with the steps that its results show are still needed; once it has ended, propose the next plan. Call ${FINISH} when you are done; after ${RUN}, only if the goal is unmet.`;

export const BOUND_RULES = `Your tools are guarded by one plan, which ${STATUS} shows. ${FOLLOW} Call ${FINISH} when you are done.`;

export const NO_PLAN = `You have no plan now. For new work, call ${PROPOSE}.`;

export const PROPOSED_BEFORE =
  "It is an EARLIER plan, which a call with the same id proposed, so nothing new was submitted or sent. If the person wants the work done again, propose it with a goal that says so.";

export const UNTRUSTED =
  "The plan's approval does not count here, so nothing can be changed under it. Tell the person, who will find the cause in the log.";

const MOST_LISTED = 10;

/** What every turn is told. The whole guide is sent only when it is needed. */
export function planningNotes(tools: readonly ToolContract[], now: Date): string {
  return `${shortGuide(`call ${STATUS}, which gives the whole format`)} Give the plan a "goal" too.\n${toolNotes(tools, now)}`;
}

export function toolNotes(tools: readonly ToolContract[], now: Date): string {
  const names = (test: (tool: ToolContract) => unknown): string =>
    tools
      .filter(test)
      .map(({ name }) => name)
      .join(", ");
  const fetching = names(({ fetches }) => fetches);
  return [
    `These tools only read, and need no step: ${names(({ reversibility }) => reversibility === "reversible") || "none"}.`,
    fetching && `${fetching}: ${FETCH_RULE}`,
    RESULT_RULES,
    describeNow(now),
  ]
    .filter(Boolean)
    .join("\n");
}

export function planningGuide(tools: readonly ToolContract[]): string {
  return `${PLAN_GUIDE}

## When you make the calls

You write each open value, and pick each foundIn value, yourself when you make the call. A step with "required": false is a call that you may make, but need not. Read steps that a call waits for are run for you.
${describeResults(tools).join("\n")}`.trim();
}

const AMENDED = `A call that a person has admitted or dropped at a halt is not shown here, and that answer holds. ${RUN} makes one that was admitted in a step's place.`;

export function showPlan(document: PlanDocument, { revision }: Pick<Outcome, "revision">): string {
  return `The plan:\n${JSON.stringify(document)}${revision > 1 ? `\n${AMENDED}` : ""}`;
}

export function stepsLeft({ id, remaining }: Outcome): string {
  return `Plan ${id} is approved and has steps left: ${firstLines(remaining, MOST_LISTED).join(", ")}. Make their calls, or end it with ${FINISH}, before you propose another. To add a call, use ${AMEND}.`;
}

export function describeEarlier(outcome: Outcome, writes: string | undefined, mayTakeUp: boolean): string {
  const { id, goal } = outcome;
  const advice = `If it is yours, do not plan its work again: take it up with ${STATUS} and the id ${id}.`;
  const lines = [
    `There is an earlier plan, for ${JSON.stringify(goal)}. ${describePlan(outcome)}`,
    writes,
    mayTakeUp && advice,
  ];
  return lines.filter(Boolean).join("\n");
}

export function goesOnWords(id: string): string {
  return `Plan ${id} from earlier in this conversation goes on. ${STATUS} says where it stands and which calls it has made. Do not plan its work again.`;
}

export function linkWords(url: string): string {
  return `Give the person this address, where the inbox shows the request: ${url}`;
}

export function describePlan(outcome: Outcome): string {
  return [describeStatus(outcome), ...outcomeNotes(outcome)].join("\n");
}

function describeStatus({ id, status, request, reason, remaining }: Outcome): string {
  if (status === "pending")
    return `Plan ${id} waits for a person to decide. Until then only reads work. ${STATUS} can wait for the decision.`;
  if (request?.type === "plan")
    return `The steps that were added to plan ${id} wait for a person to decide. ${STATUS} can wait for the decision.`;
  if (request) {
    const causes = request.divergences.map(({ tool, message }) => `- ${tool && `${tool}: `}${message}`);
    return `Plan ${id} is ${status}.\n${firstLines(causes, MOST_LISTED).join("\n")}\nA person must decide. Do not look for another way to do it.`;
  }
  const left = remaining.length > 0 ? ` Steps left: ${firstLines(remaining, MOST_LISTED).join(", ")}.` : "";
  if (status === "approved" || status === "running")
    return `Plan ${id} is ${status}.${left || ` No required step is left. Call ${FINISH} when you are done.`}`;
  return `Plan ${id} ${status === "failed" ? "has" : "is"} ${status}${reason ? `: ${reason}` : "."}`;
}
