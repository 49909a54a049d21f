import type { Divergence } from "../divergence/divergence.js";
import type { ResolvedPlan, Setting } from "../plan/resolved-plan.js";
import type { Contracts, ToolContract, ToolPin } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import { excerpt, jsonEqual, own, type Json } from "../util/json.js";
import { differences, toPointer } from "../util/pointer.js";
import type { Facts } from "./decision.js";

function changed(tool: string, approved: unknown, current: unknown): Divergence | undefined {
  const found = [...differences(approved as Json, current as Json)];
  const mismatches = found.map(({ path, before, after }) => ({
    path: toPointer(path),
    approved: before,
    proposed: after,
  }));
  const [first] = mismatches;
  if (!first) return undefined;
  const where = mismatches.find(({ path }) => path.startsWith("/target")) ?? first;
  const more = mismatches.length > 1 ? `, among ${mismatches.length} changes` : "";
  const message = `${tool || "the setting"} has changed: ${where.path.slice(1)} was approved as ${excerpt(where.approved, 200)}, and is now ${excerpt(where.proposed, 200)}${more}`;
  return { kind: "definition", tool, message, ...where, mismatches };
}

/** How a tool differs from a stored pin. Undefined if it does not. */
export function toolChange(pin: ToolPin, tool: ToolContract): Divergence | undefined {
  return changed(
    tool.name,
    pin,
    jsonEqual(pin.target, tool.absolutePin.target) ? tool.absolutePin : tool.pin,
  );
}

export function missingTool(name: string): Divergence {
  return {
    kind: "definition",
    tool: name,
    message: `${name} is no longer configured; restore it, or reject the plan`,
  };
}

/** Undefined while the tool is as it was approved, or if the plan has never pinned it. */
export function definitionChange(
  state: PlanState,
  name: string,
  tool: ToolContract | undefined,
): Divergence | undefined {
  const pinned = state.pinnedFingerprint(name);
  if (pinned === undefined || tool?.hasFingerprint(pinned)) return undefined;
  if (!tool) return missingTool(name);
  const pin = own(state.resolved.tools, name);
  return pin
    ? toolChange(pin, tool)
    : { kind: "definition", tool: name, message: `${name} has changed since the plan was made` };
}

export function settingChange(
  { resolved }: { resolved: Setting },
  { agent, environment }: Setting,
): Divergence | undefined {
  const isSame =
    agent.name === resolved.agent.name &&
    agent.version === resolved.agent.version &&
    environment === resolved.environment;
  if (isSame) return undefined;
  return changed("", { agent: resolved.agent, environment: resolved.environment }, { agent, environment });
}

const NO_CHANGES: readonly Divergence[] = [];
const checkedTools = new WeakMap<ResolvedPlan, Contracts>();

/** Every change of setting, and of a tool that a step has yet to call. */
export function definitionChanges({ state, tools, setting }: Facts): readonly Divergence[] {
  if (checkedTools.get(state.resolved) === tools) return NO_CHANGES;
  const changes = [settingChange(state, setting)];
  for (const [name, steps] of state.plan.byTool) {
    const change = definitionChange(state, name, tools.get(name));
    if (change && steps.some(({ block }) => state.progress.statusOf(block) !== "finished"))
      changes.push(change);
  }
  const found = changes.filter((change) => change !== undefined);
  if (found.length === 0) checkedTools.set(state.resolved, tools);
  return found;
}
