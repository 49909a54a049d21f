import { InputError, type JsonObject, type ToolContract } from "../../internal.js";

export const PROPOSE = "propose_plan";
export const STATUS = "plan_status";
export const RUN = "run_plan";
export const AMEND = "request_amendment";
export const FINISH = "finish_plan";

/** Clients commonly give up on a call after a minute. */
export const LONGEST_WAIT_SECONDS = 50;

/** A function as an agent sees it. */
export interface FunctionSpec {
  name: string;
  description: string;
  /** A JSON Schema of type object. */
  parameters: JsonObject;
  onlyReads: boolean;
}

const text = { type: "string" };
const anyObject = { type: "object", properties: {}, additionalProperties: true };

function planFunction(
  name: string,
  description: string,
  properties = {},
  required: string[] = [],
): FunctionSpec {
  return {
    name,
    description,
    parameters: { type: "object", properties, required },
    onlyReads: name === STATUS,
  };
}

function planFunctions(isBound: boolean, takesId: boolean): FunctionSpec[] {
  const id = takesId && {
    id: { ...text, description: "Only to take up a plan from an earlier connection." },
  };
  const steps = { type: "array", items: anyObject };
  const plan = {
    ...anyObject,
    properties: { goal: text, steps },
    required: ["goal", "steps"],
  };
  const call = { type: "object", properties: { tool: text, args: anyObject }, required: ["tool", "args"] };
  return [
    planFunction(
      PROPOSE,
      `Hands in a plan that lists every call that will change something. A person reads it once. Call this by itself, after you have read what you need. If you do not know the format, ${STATUS} gives it.`,
      { plan },
      ["plan"],
    ),
    planFunction(
      STATUS,
      "Says where the plan stands and what to do next. With no plan, explains how to write one.",
      {
        waitSeconds: {
          type: "number",
          description: `Waits this long, ${LONGEST_WAIT_SECONDS} at most, for a person's decision.`,
        },
        ...id,
      },
    ),
    planFunction(
      RUN,
      "Makes all the remaining calls of the approved plan for you, and ends it. Make the calls yourself if you must write a value for any of them.",
      { ...id },
    ),
    planFunction(
      AMEND,
      `Proposes calls that the approved plan lacks, with your reason, as one request to a person. A call that the plan does allow is simply made.${isBound ? "" : " Once the plan has no step left, give steps in place of calls: they are added to it, under new ids."}`,
      { reason: text, calls: { type: "array", items: call }, ...(!isBound && { steps }) },
      isBound ? ["reason", "calls"] : [],
    ),
    planFunction(
      FINISH,
      "Ends the plan when you are done. If a required step is left, the plan fails and its rollback runs.",
      { unmet: { ...text, description: "Only if the results show that the goal is not reached: why." } },
    ),
  ];
}

export const isPlanFunction = (name: string): boolean => [PROPOSE, STATUS, RUN, AMEND, FINISH].includes(name);

function specOf({ name, description, input, reversibility, sensitive = {} }: ToolContract): FunctionSpec {
  if (isPlanFunction(name))
    throw new InputError(
      `The tool name ${name} is reserved for live agents. Rename the tool, or give its source a prefix.`,
    );
  const parameters: JsonObject = { properties: {}, ...structuredClone(input.jsonSchema), type: "object" };
  // The gate fills a secret in, so the agent must be free to leave it out.
  if (Array.isArray(parameters.required))
    parameters.required = parameters.required.filter(
      (argument) => !Object.hasOwn(sensitive, argument as string),
    );
  return { name, description, parameters, onlyReads: reversibility === "reversible" };
}

/** The tools and the planning functions. An agent that is bound to a plan gets no function to propose another. */
export function functionSpecs(
  tools: readonly ToolContract[],
  isBound: boolean,
  takesId: boolean,
): FunctionSpec[] {
  const own = planFunctions(isBound, takesId).filter(({ name }) => !isBound || name !== PROPOSE);
  return [...tools.map(specOf), ...own];
}
