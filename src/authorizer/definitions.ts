import { needsPin, type Halt } from "../approvals/request.js";
import type { Divergence } from "../divergence/divergence.js";
import type { Setting } from "../plan/resolved-plan.js";
import type { Contracts, ToolContract } from "../plan/tool-contract.js";
import type { PlanState } from "../state/plan-state.js";
import { excerpt, own, type Json } from "../util/json.js";
import { differences, toPointer } from "../util/pointer.js";

function changed(tool: string, before: unknown, after: unknown): Divergence | undefined {
  const mismatches = Array.from(
    differences(before as Json, after as Json),
    ({ path, before: approved, after: proposed }) => ({
      path: toPointer(path),
      approved,
      proposed,
    }),
  );
  const [first] = mismatches;
  if (!first) return undefined;
  const where = mismatches.find(({ path }) => path.startsWith("/target")) ?? first;
  const more = mismatches.length > 1 ? `, among ${mismatches.length} changes` : "";
  const message = `${tool || "the setting"} has changed: ${where.path.slice(1)} was approved as ${excerpt(where.approved, 200)}, and is now ${excerpt(where.proposed, 200)}${more}`;
  return { kind: "definition", tool, message, ...where, mismatches };
}

/** Undefined while the tool is as it was approved, or if the plan has never pinned it. */
export function definitionChange(
  state: PlanState,
  name: string,
  tool: ToolContract | undefined,
): Divergence | undefined {
  const pinned = state.pinnedFingerprint(name);
  if (pinned === undefined || pinned === tool?.fingerprint) return undefined;
  if (!tool)
    return {
      kind: "definition",
      tool: name,
      message: `${name} is no longer configured; restore it, or reject the plan`,
    };
  const pin = own(state.resolved.tools, name);
  return pin
    ? changed(name, pin, tool.pin)
    : { kind: "definition", tool: name, message: `${name} has changed since the plan was made` };
}

export function settingChange(
  { resolved }: PlanState,
  { agent, environment }: Setting,
): Divergence | undefined {
  return changed("", { agent: resolved.agent, environment: resolved.environment }, { agent, environment });
}

/** Every change of setting, and of a tool that a step has yet to call. */
export function definitionChanges(state: PlanState, tools: Contracts, setting: Setting): Divergence[] {
  const changes = [settingChange(state, setting)];
  for (const [name, steps] of state.plan.byTool) {
    const change = definitionChange(state, name, tools.get(name));
    if (change && steps.some(({ block }) => state.progress.statusOf(block) !== "finished"))
      changes.push(change);
  }
  return changes.filter((change) => change !== undefined);
}

/** What approving these divergences would pin. */
export function pinsFor(
  divergences: readonly Divergence[],
  tools: Contracts,
  setting: Setting,
): Pick<Halt, "tools" | "setting"> {
  const pinned = divergences.filter(needsPin);
  const pins = pinned
    .flatMap(({ tool }) => tools.get(tool) ?? [])
    .map((tool) => [tool.name, tool.pin] as const);
  return {
    ...(pins.length > 0 && { tools: Object.fromEntries(pins) }),
    ...(pinned.some(({ tool }) => tool === "") && { setting }),
  };
}
