import type { Deps } from "../deps.js";
import { walkSteps } from "../plan/document.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { Request } from "../state/request.js";
import { submissionBefore, type TopicEvent } from "../store/audit.js";

/** Only the latest prompts are examined, since each costs a query. */
const PROMPTS_LOOKED_AT = 2000;
const MOST_SAVINGS = 5;

/** What the report keeps of a request. */
export interface Prompt extends Omit<TopicEvent, "body" | "tenant"> {
  type: Request["type"];
  /** Whether a rule, the agent's level or a scope that did not fit was also a reason for asking. */
  hasReasons: boolean;
  /** Set when one argument of one tool was all that diverged. */
  bound: { tool: string; path: string } | undefined;
  isApproved: boolean;
}

export interface Saving {
  kind: "undo" | "scope" | "bound";
  tools: string[];
  /** How many of the period's prompts would not have been needed. */
  prompts: number;
  advice: string;
}

type Change = Omit<Saving, "prompts">;

function changesFor({ document, classes, tools, agent }: ResolvedPlan, { hasReasons }: Prompt): Change[] {
  const toolsOf = (isWanted: (reversibility: string | undefined) => boolean): string[] => {
    const steps = [...walkSteps(document)].filter(({ step }) => step.tool && isWanted(classes[step.id]));
    return [...new Set(steps.map(({ step }) => step.tool!))].sort();
  };
  const changes: Change[] = [];
  const writes = toolsOf((reversibility) => reversibility !== "reversible");
  if (writes.length > 0)
    changes.push({
      kind: "scope",
      tools: writes,
      advice: `Sign a scope that lets agent ${agent.name} use ${writes.join(" and ")} within bounds.`,
    });
  const [only, ...others] = toolsOf((reversibility) => reversibility === "irreversible");
  const pin = only === undefined ? undefined : tools[only];
  // An undo would not help with a call that a third party sees, or with one that `escalate` made irreversible.
  if (pin?.reversibility === "irreversible" && !pin.externallyVisible && others.length === 0 && !hasReasons)
    changes.push({
      kind: "undo",
      tools: [only!],
      advice: `Give ${only} an undo, if its effect can be taken back unseen.`,
    });
  return changes;
}

/** Changes that would have spared people prompts that they approved anyway. */
export async function savingsOf(
  { journal }: Pick<Deps, "journal">,
  prompts: readonly Prompt[],
): Promise<Saving[]> {
  const savings = new Map<string, Saving>();
  const add = (change: Change): void => {
    // A scope starts at -1, because signing the scope costs one prompt.
    const saving = savings.get(change.advice) ?? { ...change, prompts: change.kind === "scope" ? -1 : 0 };
    saving.prompts++;
    savings.set(change.advice, saving);
  };
  for (const prompt of prompts.filter(({ isApproved }) => isApproved).slice(-PROMPTS_LOOKED_AT)) {
    const { type, bound, stream, seq } = prompt;
    if (bound)
      add({
        kind: "bound",
        tools: [bound.tool],
        advice: `Plan a wider bound for ${bound.path.slice(1)} of ${bound.tool}.`,
      });
    const body = type === "plan" ? await journal.driver.read(submissionBefore(stream, seq)) : undefined;
    if (body) changesFor((JSON.parse(body) as { sealed: ResolvedPlan }).sealed, prompt).forEach(add);
  }
  return [...savings.values()]
    .filter((saving) => saving.prompts > 0)
    .sort((one, other) => other.prompts - one.prompts)
    .slice(0, MOST_SAVINGS);
}
