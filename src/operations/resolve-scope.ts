import { Envelope } from "../divergence/envelope.js";
import { expressionOf, unlessFaulty } from "../plan/expression.js";
import { parseDocument } from "../plan/parse-document.js";
import { withFields } from "../plan/schema-problems.js";
import { scopeExpiry, scopeSchema } from "../plan/scope-document.js";
import { expressionsOfStep } from "../plan/step-expressions.js";
import { validateCall, type Report } from "../plan/validate-call.js";
import type { ResolvedScope } from "../state/scope-state.js";
import type { Problem } from "../util/errors.js";
import { didYouMean } from "../util/suggest.js";
import type { ResolveContext } from "./resolve-plan.js";

/** Validates a scope, and pins what it relies on. */
export function resolveScope(
  input: unknown,
  { tools, policy, setting, now }: ResolveContext,
): { resolved?: ResolvedScope; problems: Problem[] } {
  const { document, problems } = parseDocument(scopeSchema, input);
  if (!document || problems.length > 0) return { problems: withFields(problems) };
  delete document.$schema;

  const expiry = scopeExpiry(document, now);
  if (expiry === undefined || expiry <= now) {
    problems.push({
      path: ["expires"],
      message: expiry ? "is in the past" : "must be a length of time such as 30d, or an ISO date",
    });
  }
  const resolved: ResolvedScope = { ...setting, document, classes: [], tools: {} };
  for (const [index, entry] of document.allow.entries()) {
    const report: Report = (path, message) => problems.push({ path: ["allow", index, ...path], message });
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
    if (!tool || !policy.mayUse(tool)) {
      report(
        ["tool"],
        tool
          ? policy.decideForTool(tool).reason!
          : `there is no tool ${entry.tool}${didYouMean(entry.tool, tools.keys())}`,
      );
      continue;
    }
    entry.args = validateCall(entry, tool, report);
    if (problems.length > 0) continue;
    const varying = new Envelope(entry, tool.pin.input).leaves.map(({ path }) => path[0]!);
    resolved.tools[tool.name] = tool.pin;
    resolved.classes[index] = tool.classOf(entry.args, varying);
  }
  return problems.length > 0 ? { problems: withFields(problems) } : { resolved, problems };
}
