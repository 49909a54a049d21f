import type { ToolDefinition } from "@langchain/core/language_models/base";
import { HumanMessage, SystemMessage, type BaseMessage } from "@langchain/core/messages";
import type { PlanDocument } from "../plan/document.js";
import type { ToolContract } from "../plan/tool-contract.js";
import { listed } from "../util/words.js";
import {
  ANSWER,
  ASK_PERSON,
  GO_ON,
  GOAL_UNMET,
  INVESTIGATE,
  READ_GUIDE,
  SUBMIT_PLAN,
} from "./function-names.js";
import { asFunction, functionTool, inputOf, MOST_FUNCTIONS } from "./function-tool.js";
import { PLAN_GUIDE, shortGuide } from "./plan-guide.js";
import {
  DATA_RULE,
  describeNow,
  describeOutage,
  describeResults,
  FETCH_RULE,
  RESULT_RULES,
} from "./prompt-parts.js";
import { describeRun, howToGoOn, type RunReport } from "./run-report.js";

const text = { type: "string" };
const anyObject = { type: "object", properties: {}, additionalProperties: true };

// Not strict, and loose below the step: a plan is made of records, which strict schemas cannot express.
const SUBMIT = functionTool(SUBMIT_PLAN, "Hands in the whole plan, to be checked and shown to the person.", {
  ...anyObject,
  properties: {
    steps: {
      type: "array",
      items: {
        ...anyObject,
        properties: { id: text, why: text, tool: text, args: anyObject, expect: text, envelope: anyObject },
        required: ["id"],
      },
    },
  },
  required: ["steps"],
});

const withText = (name: string, description: string, key: string): ToolDefinition =>
  functionTool(name, description, { type: "object", properties: { [key]: text }, required: [key] });
const withNothing = (name: string, description: string): ToolDefinition =>
  functionTool(name, description, { type: "object", properties: {} });

const MET = withText(
  ANSWER,
  "The goal is reached, or needs no change. Gives the person what they asked to know, and what was done.",
  "text",
);
const UNMET = withText(
  GOAL_UNMET,
  "The goal is not reached, and no further call would reach it. Says why, and what was done.",
  "reason",
);
const ASK = withText(ASK_PERSON, "Asks the person what no tool can tell you.", "question");
const GUIDE = withNothing(READ_GUIDE, "Gives the whole plan format.");
const MORE = withNothing(GO_ON, "Gives you the tools again, to look something up or to add steps.");

const READ = functionTool(
  INVESTIGATE,
  "Calls a read-only tool from the list of tools now, by its exact name.",
  { type: "object", properties: { tool: text, args: anyObject }, required: ["tool", "args"] },
);

const OWN_NAMES = [SUBMIT_PLAN, ANSWER, GOAL_UNMET, ASK_PERSON, INVESTIGATE, READ_GUIDE, GO_ON];

const ROLE = `You reach a person's goal with tools. Reads run at once. Any other call is made only as a step of a plan that the person signs; you then see its results.

Investigate first, and make independent reads together. Never guess a value that you could look up. Then call one of these, by itself:
- ${SUBMIT_PLAN}, if something must change. If problems come back, fix them; do not loosen a bound or drop part of the goal just to pass.
- ${ANSWER}, if the goal only asks for information or nothing needs doing.
- ${ASK_PERSON}, if who, which or how much is unclear and no tool can tell you. Never ask for permission or about wording: the person reviews the plan.
- ${GOAL_UNMET}, if the tools cannot do it.

${DATA_RULE} ${RESULT_RULES}

If you cannot call functions, reply with only JSON: the plan, {"answer": "…"} or {"question": "…"}.`;

const CHECKING_ROLE = `A plan for a person's goal has run. Decide from its results whether all of the goal is reached, and call one function. State only what the results show.

${DATA_RULE} ${RESULT_RULES}

If you cannot call functions, reply with only JSON: {"answer": "…"} or {"unmet": "…"}.`;

/** Whether some calls of the tool can be made while planning. */
export const isReadable = ({ reversibility, fetches }: ToolContract): boolean =>
  reversibility === "reversible" || fetches !== undefined;

function effectOf({ reversibility, externallyVisible, escalates, fetches }: ToolContract): string {
  if (fetches) return "fetches an address";
  if (reversibility === "irreversible") return `cannot be undone${externallyVisible ? ", seen outside" : ""}`;
  const usual = reversibility === "reversible" ? "read-only" : "can be undone";
  return escalates ? `${usual}, but some arguments make it a call that needs a step and approval` : usual;
}

/**
 * A read that a provider might refuse as a function is listed with the writes, and called through one
 * function of ours. So no tool is ever renamed, and a plan has the real names.
 */
function describeTools(tools: readonly ToolContract[]): { functions: ToolDefinition[]; catalogue: string } {
  const reads: ToolDefinition[] = [];
  const described: ToolContract[] = [];
  for (const tool of tools) {
    const hasRoom = reads.length < MOST_FUNCTIONS - OWN_NAMES.length && !OWN_NAMES.includes(tool.name);
    const direct = isReadable(tool) && hasRoom && asFunction(tool);
    if (direct) reads.push(direct);
    else described.push(tool);
  }
  const hasListedReads = described.some(isReadable);
  const fetching = tools.filter(({ fetches }) => fetches).map(({ name }) => name);
  const code = tools.flatMap(({ name, code = [] }) => code.map((argument) => `${argument} of ${name}`));
  const catalogue = [
    "# Tools",
    reads.length > 0 && "The read-only tools among your functions can be called now, and used in steps.",
    described.length > 0 && "Steps can use the tools below, one a line. They are not functions of yours.",
    hasListedReads && `To call a read-only one now, use ${INVESTIGATE}.`,
    code.length > 0 &&
      `These arguments are code: ${code.join(", ")}. Write each in args, or give it a literal "in" list. Free text, "any" and a value from a step's result are refused.`,
    fetching.length > 0 && `${fetching.join(", ")}: ${FETCH_RULE}`,
    tools.length === 0 && "There are none.",
    ...described.map((tool) =>
      JSON.stringify({
        name: tool.name,
        effect: effectOf(tool),
        description: tool.description,
        input: inputOf(tool),
      }),
    ),
    ...describeResults(tools),
  ];
  return {
    functions: [...reads, ...(hasListedReads ? [READ] : []), SUBMIT, MET, UNMET, ASK],
    catalogue: catalogue.filter(Boolean).join("\n"),
  };
}

export interface PlanningInput {
  goal: string;
  now: Date;
  tools: readonly ToolContract[];
  /** The servers that are down. */
  unavailable?: readonly string[];
  /** `said` is all that the person had said before this feedback. */
  revise?: { document: PlanDocument; feedback: string; said?: string } | undefined;
  /** What has run so far. */
  run?: RunReport | undefined;
}

export interface Prompt {
  messages: BaseMessage[];
  functions: ToolDefinition[];
}

export function planningPrompt({ goal, now, tools, unavailable = [], revise, run }: PlanningInput): Prompt {
  const { functions, catalogue } = describeTools(tools);
  // A plan that is revised or continued may already use the whole format.
  const guide =
    revise || run ? PLAN_GUIDE : shortGuide(`call ${READ_GUIDE}, which you can do together with your reads`);
  // What changes least comes first, so that a provider can cache it.
  const system = [ROLE, guide, catalogue, ...describeOutage(unavailable), describeNow(now)].join("\n\n");
  const request = [
    revise?.said || goal,
    revise && `This plan was drafted for that goal:\n${JSON.stringify(revise.document)}`,
    revise &&
      `I have read it. Submit a whole new plan that follows my feedback and keeps the rest:\n${revise.feedback}`,
    run && describeRun(run),
    run && howToGoOn(run),
  ];
  return {
    messages: [new SystemMessage(system), new HumanMessage(request.filter(Boolean).join("\n\n"))],
    functions: revise || run ? functions : [...functions, GUIDE],
  };
}

/** Most runs that finish have reached their goal, so the first look at one goes without the tools and the guide. */
export function checkingPrompt(
  { goal, now, tools, unavailable = [] }: PlanningInput,
  run: RunReport,
): Prompt {
  const used = tools.filter(({ name }) => run.calls.some(({ tool }) => tool === name));
  const catalogue = [
    "# The tools that were called",
    ...used.map(({ name, description }) => `${name}: ${description}`),
    `With ${GO_ON} you have these: ${listed(
      tools.map(({ name }) => name),
      100,
    )}.`,
  ];
  const system = [CHECKING_ROLE, catalogue.join("\n"), ...describeOutage(unavailable), describeNow(now)].join(
    "\n\n",
  );
  return {
    messages: [new SystemMessage(system), new HumanMessage(`${goal}\n\n${describeRun(run)}`)],
    functions: [MET, UNMET, MORE],
  };
}
