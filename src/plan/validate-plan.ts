import type { Problem } from "../util/errors.js";
import { isObject, type Json, type JsonObject, type Path } from "../util/json.js";
import { LIMITS } from "../util/limits.js";
import { valueAt } from "../util/pointer.js";
import { didYouMean } from "../util/suggest.js";
import { PHASES, planSchema, walkSteps, type PlacedStep, type PlanDocument, type Step } from "./document.js";
import { unlessFaulty } from "./expression.js";
import { lockValueOf } from "./lock.js";
import { parseDocument } from "./parse-document.js";
import type { Contracts, ToolContract } from "./tool-contract.js";
import { laterArguments, validateCall, type Report } from "./validate-call.js";
import { validateCode } from "./validate-code.js";
import { validateParams } from "./validate-params.js";
import { validateShapes } from "./validate-shapes.js";
import {
  validateBounded,
  validateMasks,
  validateReferences,
  validateShape,
  validateSuppliers,
} from "./validate-steps.js";

export interface ValidationContext {
  tools: Contracts;
  params?: unknown;
  /** Checks a runbook by itself, before anyone has given its parameters. */
  withoutParams?: boolean;
  /** A model may not leave an irreversible argument unbounded, or code open. */
  byModel?: boolean;
  /** The steps of earlier rounds, which were checked when they were written. */
  settled?: Pick<ReadonlySet<string>, "has">;
  /** The tools that a message may suggest. */
  usable: readonly string[];
  /** The free reads of the plan that this one replaces. One whose tool is missing now is dropped. */
  earlierReads?: readonly string[] | undefined;
  /** Why a source does not offer a tool. */
  whyMissing?: ((name: string) => string | undefined) | undefined;
  maskedFields(tool: ToolContract): ReadonlySet<string>;
}

function noSuchTool(name: string, { whyMissing, usable }: ValidationContext): string {
  return whyMissing?.(name) ?? `there is no tool ${name}${didYouMean(name, usable)}`;
}

export interface ValidPlan {
  /** With each step's arguments as its tool's schema gives them. */
  document: PlanDocument;
  params: JsonObject;
  /**
   * By step, the arguments as written, where the schema transforms one. The run parses these, so that no
   * transform is applied twice.
   */
  written: Record<string, JsonObject>;
}

/** Names a problem's place by step and field. */
function placed(problem: Problem, root: Json | undefined): Problem {
  const path = problem.path ?? [];
  let depth = 0;
  while (PHASES.some((phase) => phase === path[depth]) && typeof path[depth + 1] === "number") depth += 2;
  const step = valueAt(root, path.slice(0, depth));
  const id =
    isObject(step) && typeof step.id === "string" ? step.id : `number ${Number(path[depth - 1]) + 1}`;
  const message = path.at(-1) === "exceptions" ? "only an amendment may write exceptions" : problem.message;
  return {
    step: depth > 0 ? id : undefined,
    field: path.slice(depth).join(".") || undefined,
    ...problem,
    message,
  };
}

function checkSteps(
  document: PlanDocument,
  context: ValidationContext,
  reportAt: Report,
): ValidPlan["written"] {
  const steps = [...walkSteps(document)];
  const earlier = new Map<string, PlacedStep>();
  const known = {
    earlier,
    ids: new Set(steps.map(({ step }) => step.id)),
    params: Object.keys(document.params ?? {}),
  };
  const cleared = new Set<string>();
  const written: ValidPlan["written"] = {};
  const maskedIn = (step: Step): ReadonlySet<string> => {
    const tool = context.tools.get(step.tool ?? "");
    return tool ? context.maskedFields(tool) : new Set();
  };

  for (const placedStep of steps) {
    const { step, path } = placedStep;
    const report: Report = (field, message) => reportAt([...path, ...field], message);
    if (earlier.has(step.id)) report(["id"], "is used by an earlier step");
    else if (context.settled?.has(step.id)) {
      earlier.set(step.id, placedStep);
      continue;
    }
    validateShape(placedStep, report);
    validateReferences(placedStep, known, report);
    validateShapes(placedStep, earlier, context.tools, report);
    validateMasks(placedStep, earlier, maskedIn, report);

    const tool = context.tools.get(step.tool ?? "");
    if (tool) {
      const args = validateCall(step, tool, report);
      if (tool.input.transforms && args !== step.args) written[step.id] = step.args ?? {};
      if (Object.keys(args).length > 0) step.args = args;
      if (step.wait && tool.reversibility !== "reversible")
        report(["wait"], `only a read may be repeated, and ${tool.name} is ${tool.reversibility}`);
      if (context.byModel) validateCode(placedStep, tool, report);
      if (tool.classOf(args, laterArguments(step)) === "irreversible") {
        validateSuppliers(placedStep, earlier, cleared, report);
        if (context.byModel) validateBounded(step, report);
      }
    } else if (step.tool !== undefined) {
      report(["tool"], noSuchTool(step.tool, context));
    }
    earlier.set(step.id, placedStep);
  }
  return written;
}

/** Checks everything about a plan that does not depend on policy, and finds all of its problems in one pass. */
export function validatePlan(
  input: unknown,
  context: ValidationContext,
): { plan?: ValidPlan; problems: Problem[] } {
  if (isObject(input) && Array.isArray(input.steps) && input.steps.length > LIMITS.steps) {
    return {
      problems: [{ path: ["steps"], message: `a plan holds at most ${LIMITS.steps} steps; use forEach` }],
    };
  }
  const placeholders = { goal: "unread", steps: [] };
  const { document, written: root, problems } = parseDocument(planSchema, input, placeholders);
  if (!document) return { problems: problems.map((problem) => placed(problem, root)) };

  // A key that was removed for being faulty must not be reported a second time as missing.
  const faulty = problems.map(({ path = [] }) => path.join("\0"));
  const faultyWithin = (path: Path): boolean => {
    const place = path.join("\0");
    return faulty.some(
      (other) =>
        `${other}\0`.startsWith(`${place}\0`) || `${place}\0`.startsWith(`${other.replace(/\0id$/, "")}\0`),
    );
  };
  const report: Report = (path, message) => {
    if (faulty.length < 200 && !faultyWithin(path)) problems.push({ path, message });
  };

  const written = checkSteps(document, context, report);
  for (const [index, name] of (document.reads ?? []).entries()) {
    const tool = context.tools.get(name);
    if (!tool && context.earlierReads?.includes(name)) continue;
    if (!tool) report(["reads", index], noSuchTool(name, context));
    else if (tool.reversibility !== "reversible" && !tool.fetches)
      report(["reads", index], `${name} is ${tool.reversibility}, so it needs a step`);
  }
  const params = context.withoutParams ? {} : validateParams(document.params ?? {}, context.params, problems);
  const { lock } = document;
  if (lock !== undefined)
    unlessFaulty(
      () => lockValueOf(lock, context.withoutParams || problems.length > 0 ? undefined : params),
      (message) => report(["lock"], message),
    );
  if (problems.length > 0) return { problems: problems.map((problem) => placed(problem, root)) };
  delete document.$schema;
  return { plan: { document: { ...document, version: 1 }, params, written }, problems };
}
