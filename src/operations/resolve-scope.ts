import { Envelope } from "../divergence/envelope.js";
import { listedClassOf } from "../divergence/listed-class.js";
import { callOf } from "../plan/call.js";
import type { PlanDocument } from "../plan/document.js";
import { expressionOf, NO_BINDINGS, unlessFaulty } from "../plan/expression.js";
import { parseDocument } from "../plan/parse-document.js";
import { entryOfStep, parameterBounds } from "../plan/runbook-entries.js";
import {
  callingSteps,
  scopeExpiry,
  scopeSchema,
  type ParsedScope,
  type ScopeDocument,
  type ScopeEntry,
} from "../plan/scope-document.js";
import { expressionsOfStep } from "../plan/step-expressions.js";
import { validateCall, type Report } from "../plan/validate-call.js";
import type { ResolvedScope } from "../state/scope-state.js";
import type { Problem } from "../util/errors.js";
import { didYouMean } from "../util/suggest.js";
import type { ResolveContext } from "./resolve-plan.js";

/** Reads a scope, and checks what does not depend on its tools or its runbook. */
export function parseScope(input: unknown, now: number): { document?: ParsedScope; problems: Problem[] } {
  const { document, problems } = parseDocument(scopeSchema, input);
  if (!document || problems.length > 0) return { problems };
  delete document.$schema;
  const report = (key: string, message: string): number => problems.push({ path: [key], message });

  const expiry = scopeExpiry(document, now);
  if (expiry === undefined || expiry <= now)
    report("expires", expiry ? "is in the past" : "must be a length of time such as 30d, or an ISO date");
  if (!document.allow && document.runbook === undefined)
    report("allow", "is required, unless the scope names a runbook");
  for (const key of ["params", "limits"] as const)
    if (document.allow && document[key]) report(key, "is for a scope that names a runbook and has no allow");
  return { document, problems };
}

function checkEntry(entry: ScopeEntry, { tools, policy, whyMissing }: ResolveContext, report: Report): void {
  for (const { path, source } of expressionsOfStep(entry)) {
    const expression = unlessFaulty(
      () => expressionOf(source),
      (message) => report(path, message),
    );
    for (const name of expression?.variables ?? []) {
      if (name !== "now" && !(name === "args" && path[0] === "where"))
        report(path, `a scope serves many plans, so it cannot read ${name}`);
    }
  }
  const tool = tools.get(entry.tool);
  if (!tool)
    report(
      ["tool"],
      whyMissing?.(entry.tool) ?? `there is no tool ${entry.tool}${didYouMean(entry.tool, tools.keys())}`,
    );
  else if (!policy.mayUse(tool)) report(["tool"], policy.decideForTool(tool).reason!);
  else entry.args = validateCall(entry, tool, report);
}

/** The scope with an entry for each of its runbook's steps. */
function withEntries(
  document: ParsedScope,
  runbook: PlanDocument,
  { tools, policy }: ResolveContext,
  problems: Problem[],
): ScopeDocument {
  const { limits = { runs: 1 } } = document;
  const params = parameterBounds(document.params ?? {}, runbook, problems);
  const allow = callingSteps(runbook).flatMap(({ step }) => {
    const tool = tools.get(step.tool!)!;
    if (!policy.mayUse(tool))
      problems.push({ path: ["runbook"], message: `step ${step.id}: ${policy.decideForTool(tool).reason}` });
    return problems.length > 0 ? [] : entryOfStep(step, tool, params, limits);
  });
  return { ...document, params, limits, allow };
}

/** Checks a scope's calls, and pins what it relies on. Undefined if `problems` then holds any. */
export function resolveScope(
  parsed: ParsedScope,
  runbook: PlanDocument | undefined,
  context: ResolveContext,
  problems: Problem[],
): ResolvedScope | undefined {
  const { allow = [] } = parsed;
  for (const [index, entry] of allow.entries())
    checkEntry(entry, context, (path, message) =>
      problems.push({ path: ["allow", index, ...path], message }),
    );
  const document =
    runbook && !parsed.allow ? withEntries(parsed, runbook, context, problems) : { ...parsed, allow };
  if (problems.length > 0) return undefined;

  const resolved: ResolvedScope = {
    ...context.setting,
    document,
    classes: [],
    tools: {},
    ...(runbook && { runbook }),
  };
  for (const entry of document.allow) {
    const tool = context.tools.get(entry.tool)!;
    const envelope = new Envelope(entry, tool.pin.input);
    const varying = envelope.leaves.map(({ path }) => path[0]!);
    resolved.tools[tool.name] = tool.pin;
    resolved.classes.push(listedClassOf(callOf(tool, entry.args!, varying), envelope, NO_BINDINGS));
  }
  return resolved;
}
