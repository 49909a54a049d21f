import type { Meter } from "../policy/meter.js";
import { describeProblem, InputError, type Problem } from "../util/errors.js";
import { isObject, type Json, type JsonObject } from "../util/json.js";
import { allFinished } from "../util/promises.js";
import { firstLines } from "../util/words.js";
import { askModel } from "./ask-model.js";
import { ASK_PERSON, INVESTIGATE, SUBMIT_PLAN } from "./function-names.js";
import { ModelError } from "./model-error.js";
import type { PlannerModel } from "./model.js";
import { planningPrompt, type PlanningInput } from "./planning-prompt.js";
import { dataBlock } from "./prompt-parts.js";
import { NOT_JSON, readReply, type FunctionCall } from "./reply.js";

export interface PlanningRequest extends PlanningInput {
  investigate(
    tool: string,
    args: unknown,
  ): Promise<{ ok: true; result: Json } | { ok: false; message: string }>;
  validate(document: unknown): readonly Problem[];
  meter: Meter;
  signal?: AbortSignal;
}

export type Draft = { document: JsonObject } | { question: string };

const TURNS = 24;
const REPAIRS = 3;
const PROBLEMS_SHOWN = 30;
const OUTPUT_TOKENS = 16_000;

const REMINDER = `Answer by calling ${SUBMIT_PLAN}, or ${ASK_PERSON} if you cannot plan without the person.`;

/** Runs a read for the model, and gives what to tell it. */
async function investigate({ name, args }: FunctionCall, request: PlanningRequest): Promise<string> {
  if (!args) return NOT_JSON;
  if (name === SUBMIT_PLAN || name === ASK_PERSON) {
    return `Not taken. Call ${name} once and by itself, after you have seen the results that you need.`;
  }
  const [toolName, input] = name === INVESTIGATE ? [args.tool, args.args ?? {}] : [name, args];
  const tool = request.tools.find((each) => each.name === toolName);
  if (!tool) return `There is no tool named ${JSON.stringify(toolName ?? "")}.`;
  if (tool.reversibility !== "reversible") {
    return `Not called: ${tool.name} changes things, so it can only be a step of the plan.`;
  }
  const outcome = await request.investigate(tool.name, input);
  return outcome.ok ? dataBlock(outcome.result) : `The call failed:\n${dataBlock(outcome.message)}`;
}

function questionIn({ args }: FunctionCall): string | undefined {
  const isQuestion =
    typeof args?.question === "string" && !(Array.isArray(args.steps) && args.steps.length > 0);
  return (isQuestion && (args.question as string).trim()) || undefined;
}

function checkDraft(args: JsonObject | undefined, request: PlanningRequest): JsonObject | Problem[] {
  if (!args) return [{ message: "the plan is not a valid JSON object" }];
  const { params, ...written } = isObject(args.plan) && args.steps === undefined ? args.plan : args;
  const document = { ...written, goal: request.goal };
  const problems = [...request.validate(document)];
  if (isObject(params) && Object.keys(params).length > 0) {
    problems.unshift({
      path: ["params"],
      field: "params",
      message: "is only for runbooks; write the values in",
    });
  }
  return problems.length > 0 ? problems : document;
}

function repairRequest(problems: readonly Problem[]): string {
  const lines = firstLines(problems.map(describeProblem), PROBLEMS_SHOWN);
  return ["The plan is not valid. Fix these problems and submit all of it again:", ...lines].join("\n- ");
}

/** Lets the model investigate, until it gives a valid plan or a question. */
export async function draftPlan(model: PlannerModel, request: PlanningRequest): Promise<Draft> {
  const { messages, functions: tools } = planningPrompt(request);
  const { meter, signal } = request;
  let repairs = 0;
  let reminded = false;

  for (let turnsLeft = TURNS - 1; turnsLeft >= 0; turnsLeft--) {
    const message = await askModel(model, { messages, tools, outputTokens: OUTPUT_TOKENS, meter, signal });
    const reply = readReply(message, SUBMIT_PLAN);
    const [first, ...others] = reply.calls;
    let answers: string[];

    if (!first) {
      // If the model still answers in prose after a reminder, its text is passed to the person as a question.
      if (reminded && reply.text) return { question: reply.text };
      if (reminded) throw new ModelError("unusable", `The model "${model.name}" gave an empty reply.`);
      answers = [REMINDER];
    } else if (others.length === 0 && [SUBMIT_PLAN, ASK_PERSON].includes(first.name)) {
      const question = questionIn(first);
      if (question) return { question };
      const checked = first.name === SUBMIT_PLAN ? checkDraft(first.args, request) : undefined;
      if (isObject(checked)) return { document: checked };
      if (checked && ++repairs > REPAIRS) {
        throw new InputError(
          `The model "${model.name}" wrote no valid plan in ${repairs} attempts.`,
          checked,
        );
      }
      answers = [checked ? repairRequest(checked) : 'Give the question as text, in "question".'];
    } else {
      answers = await allFinished(reply.calls.map((call) => investigate(call, request)));
      if (turnsLeft <= REPAIRS + 1) answers.push(`${answers.pop()}\n\nStop investigating. ${REMINDER}`);
    }
    reminded = !first;
    messages.push(...reply.answeredWith(answers));
  }
  throw new ModelError(
    "unusable",
    `The model "${model.name}" had no plan after ${TURNS} turns. Narrow the goal, or say in it where to look.`,
  );
}
