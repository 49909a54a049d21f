import { possibleCalls } from "../authorizer/lookahead.js";
import { CompiledPlan, type CallStep } from "../divergence/compiled-plan.js";
import { listedClassOf } from "../divergence/listed-class.js";
import { ProgressTracker, type Progress } from "../divergence/progress.js";
import { StepStatesWriter } from "../divergence/step-states.js";
import { walkSteps } from "../plan/document.js";
import type { Owner } from "../plan/owner.js";
import { pinnedPathsOf, type PinnedFile, type ReadFile } from "../plan/pinned-file.js";
import type { ResolvedPlan, Setting } from "../plan/resolved-plan.js";
import { isAbove, type Contracts, type ToolContract } from "../plan/tool-contract.js";
import { validatePlan, type ValidationContext } from "../plan/validate-plan.js";
import type { Policy, PolicyResult } from "../policy/policy.js";
import type { Problem } from "../util/errors.js";
import { memoFor } from "../util/maps.js";

export interface ResolveContext {
  tools: Contracts;
  policy: Policy;
  setting: Setting & Owner;
  now: number;
  readFile: ReadFile;
  params?: unknown;
  withoutParams?: boolean;
  /** A model may not leave an irreversible argument unbounded. */
  byModel?: boolean;
  settled?: ValidationContext["settled"];
  earlierReads?: ValidationContext["earlierReads"];
  whyMissing?: ValidationContext["whyMissing"];
}

export interface Denial extends Problem {
  tool: string;
  rule: string;
}

export interface Resolution {
  /** Absent when there are problems. */
  resolved?: ResolvedPlan;
  problems: Problem[];
  denials: Denial[];
  /** The rules that require a person, in words. */
  asks: string[];
}

/** Classes a step, and asks the policy about it, on the values that are known. */
function classifyStep(
  step: CallStep,
  progress: Progress,
  { tools, policy, now }: ResolveContext,
  resolution: Resolution,
): void {
  const tool = tools.get(step.tool)!;
  const { classes } = resolution.resolved!;
  let isDenied = false;
  const note = ({ effect, rule, reason }: PolicyResult): void => {
    if (effect === "require_approval" && !resolution.asks.includes(reason!)) resolution.asks.push(reason!);
    if (effect !== "deny" || isDenied) return;
    isDenied = true;
    const { path, id } = step;
    resolution.denials.push({ path, step: id, tool: tool.name, rule: rule!, message: reason! });
  };
  if (!policy.readsArguments(tool) || !policy.mayUse(tool)) return note(policy.decideForTool(tool));
  for (const call of possibleCalls(progress, step, tools)) {
    const listed =
      classes[step.id] === "irreversible"
        ? call.reversibility
        : listedClassOf(call, step.envelope, progress.bindings);
    if (isAbove(listed, classes[step.id]!)) classes[step.id] = listed;
    note(policy.decide(call, now));
  }
}

/** Reads the files that the plan's calls name. One that cannot be read is a problem, unless an earlier write may make it. */
function pinFiles(
  progress: Progress,
  { tools, readFile, settled }: ResolveContext,
  problems: Problem[],
): PinnedFile[] {
  const files: PinnedFile[] = [];
  let followsWrite = false;
  for (const step of progress.plan.steps.values()) {
    const calls =
      step.pin.pinContent && !settled?.has(step.id) ? [...possibleCalls(progress, step, tools)] : [];
    for (const path of new Set(calls.flatMap(({ tool, args }) => pinnedPathsOf(tool, args)))) {
      const found = readFile(tools.get(step.tool)!, path);
      if (typeof found !== "string") files.push({ step: step.id, path, ...found });
      else if (!followsWrite)
        problems.push({ step: step.id, path: step.path, message: `${path} cannot be shown: ${found}` });
    }
    followsWrite ||= step.reversibility !== "reversible";
  }
  return files;
}

export function usableTools({ tools, policy }: ResolveContext): ToolContract[] {
  return [...tools.values()].filter((tool) => policy.mayUse(tool));
}

/** Validates a document, pins what it relies on, and applies the policy to it. */
export function resolvePlan(input: unknown, context: ResolveContext): Resolution {
  const { tools, policy, setting } = context;
  const { plan, problems } = validatePlan(input, {
    ...context,
    maskedFields: memoFor((tool: ToolContract) => policy.maskedFields(tool)),
    usable: usableTools(context).map(({ name }) => name),
  });
  if (!plan) return { problems, denials: [], asks: [] };

  const { document } = plan;
  const mayFetch = context.byModel || document.reads !== undefined;
  const readable = (document.reads?.flatMap((name) => tools.get(name) ?? []) ?? [...tools.values()]).filter(
    (tool) => (tool.reversibility === "reversible" || (tool.fetches && mayFetch)) && policy.mayUse(tool),
  );
  document.reads = [...new Set(readable.map(({ name }) => name))].sort();
  const reads = Object.fromEntries(readable.map((tool) => [tool.name, tool.fingerprint]));
  const resolved: ResolvedPlan = { ...plan, ...setting, classes: {}, tools: {}, reads };
  for (const { step } of walkSteps(document)) {
    const tool = tools.get(step.tool ?? "");
    if (!tool) continue;
    resolved.tools[tool.name] = tool.pin;
    resolved.classes[step.id] = tool.reversibility;
  }

  const resolution: Resolution = { resolved, problems, denials: [], asks: [] };
  const progress = new ProgressTracker(new CompiledPlan(resolved), new StepStatesWriter());
  const { steps } = progress.plan;
  if (!context.withoutParams)
    for (const step of steps.values())
      if (!context.settled?.has(step.id)) classifyStep(step, progress, context, resolution);
  const files = context.withoutParams ? [] : pinFiles(progress, context, problems);
  if (problems.length > 0) return { problems, denials: [], asks: [] };
  if (files.length > 0) resolved.files = files;
  const { maxSteps = Infinity } = policy.agent.budget;
  if (steps.size > maxSteps) {
    const message = `the plan has ${steps.size} steps, and the budget's maxSteps is ${maxSteps}`;
    resolution.denials.push({ path: ["steps"], tool: "", rule: "budget", message });
  }
  return resolution;
}
