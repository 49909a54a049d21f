import type { CallStep } from "../divergence/compiled-plan.js";
import type { Progress } from "../divergence/progress.js";
import { unlessFaulty } from "../plan/expression.js";
import { secretOf } from "../plan/secret-reference.js";
import type { ToolContract } from "../plan/tool-contract.js";
import { InputError } from "../util/errors.js";
import { isObject, type Json } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { listed } from "../util/words.js";
import type { Session } from "./session.js";

/** The secrets that a declared tool, or its undo, puts in its environment, headers or query. */
function secretsIn(target: Json | undefined): string[] {
  if (!isObject(target)) return [];
  const settings = [target.env, target.headers, target.query].filter(isObject).flatMap(Object.values);
  const names = settings.flatMap((each) =>
    isObject(each) && typeof each.secret === "string" ? each.secret : [],
  );
  return [...names, ...secretsIn(target.undo)];
}

function mayRun({ block, when }: CallStep, progress: Progress): boolean {
  const { bindings } = progress;
  const isOff = [block.when, when].some(
    (each) => each?.isKnown(bindings) && unlessFaulty(() => each.test(bindings)) === false,
  );
  return !isOff && progress.statusOf(block) !== "finished" && !progress.willBePassedOver(block);
}

function secretsOf(step: CallStep, tool: ToolContract): string[] {
  const passed = Object.values(step.source.envelope ?? {}).flatMap((each) => secretOf(each) ?? []);
  return [...passed, ...(step.isRequired ? secretsIn(tool.pin.target) : [])];
}

/** Fails now what would otherwise fail halfway: a secret that is not set, or a vault that cannot be written. */
export function preflight({ state, deps }: Session): void {
  const policy = deps.policyOf(state.resolved.agent.name);
  /** By secret, the tools that need it. */
  const missing = new Map<string, Set<string>>();
  for (const [name, steps] of state.plan.byTool) {
    const tool = deps.tools().get(name);
    if (!tool) continue;
    for (const step of steps) {
      const unset = secretsOf(step, tool).filter((secret) => deps.secrets.find(secret) === undefined);
      if (unset.length === 0 || !mayRun(step, state.progress)) continue;
      for (const secret of unset) getOrCreate(missing, secret, () => new Set()).add(name);
    }
    if (tool.pin.undo && (deps.secrets.areKnown || policy.maskedFields(tool).size > 0)) deps.vault.prepare();
  }
  if (missing.size === 0) return;
  const faults = Array.from(
    missing,
    ([secret, tools]) => `The secret ${secret} is not set, and is needed for ${listed([...tools], 5)}.`,
  );
  throw new InputError(`${faults.join(" ")} Set ${missing.size > 1 ? "them" : "it"} in the environment.`);
}
