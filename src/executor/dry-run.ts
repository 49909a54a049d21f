import pTimeout from "p-timeout";
import { findApproval } from "../authorizer/approval.js";
import { decide } from "../authorizer/authorize.js";
import type { Facts } from "../authorizer/decision.js";
import { divergenceIn, divergencesIn, lookahead, runView, type View } from "../authorizer/lookahead.js";
import type { Deps } from "../deps.js";
import type { CallStep } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import type { Preview, PreviewedWrite } from "../divergence/preview.js";
import { stuckDivergence } from "../divergence/stuck.js";
import { walkSteps } from "../plan/document.js";
import { leftOutBy } from "../review/known-calls.js";
import type { PlanState } from "../state/plan-state.js";
import { decideRepeats, type Repeat, type RepeatsChoice } from "../state/shown.js";
import { shortSpan } from "../util/words.js";
import { readResult, readWithoutPlan } from "./investigation.js";
import { findRepeats } from "./repeats.js";
import { scopesOf } from "./run-scopes.js";
import { simulateCall, simulatedFacts } from "./simulation.js";
import { AdvanceCheck } from "./sources/advance-check.js";
import { decidePlanned } from "./sources/planned-attempt.js";

export interface DryRunOptions {
  /** Picks the reads that may be made. Default: all. */
  mayRead?: (id: string) => boolean;
  /** For all the reads together. */
  timeoutMs?: number;
  repeats?: RepeatsChoice;
}

export interface DryRun {
  preview: Preview;
  /** The plan as it stands after the reads. */
  facts: Facts;
  /** The steps that were read. */
  read: Set<string>;
  repeats: Repeat[];
}

type DryPlan = PlanState | Pick<PlanState, "resolved">;

/** Makes the reads that come before the first write, and those whose results the plan uses. */
async function makeReads(
  deps: Deps,
  { facts, preview, read: made }: DryRun,
  { mayRead = () => true, timeoutMs = Infinity }: DryRunOptions,
): Promise<void> {
  const { progress } = facts.state;
  const steps = [...progress.plan.steps.values()].filter((step) => step.isRequired && !step.isRollback);
  const firstWrite = steps.findIndex((step) => step.reversibility !== "reversible");
  const beforeWrites = new Set(firstWrite < 0 ? steps : steps.slice(0, firstWrite));
  const isWorthReading = (step: CallStep): boolean =>
    step.reversibility === "reversible" &&
    step.isRequired &&
    !step.isCompensation &&
    (step.isNamed || beforeWrites.has(step)) &&
    mayRead(step.id);
  const account = {
    agent: facts.policy.agent.name,
    owner: facts.state.resolved,
    spend: { calls: 0 },
    maxCalls: Infinity,
  };
  const deadline = performance.now() + timeoutMs;

  const tried = new Set<string>();
  for (let next = 0; next < progress.readySteps.length; next++) {
    const [step, element] = [progress.readySteps[next]!, progress.readyElements[next]!];
    const key = `${step.id} ${element}`;
    if (!isWorthReading(step) || tried.has(key)) continue;
    const decision = decidePlanned({ step, element }, facts, decide);
    if (decision.kind !== "allow") continue;
    tried.add(key);
    const reading = readWithoutPlan(deps, { kind: "preview", call: decision.call, step }, account);
    const milliseconds = Math.max(deadline - performance.now(), 1);
    const answer = await pTimeout(reading, { milliseconds, message: false });
    if (!answer || performance.now() > deadline)
      return void preview.failures.push(`step ${step.id}: the reads took more than ${shortSpan(timeoutMs)}`);
    const read = readResult(answer);
    if (read.status !== "ok") {
      // A later read may need a write that has not been made, so its failure only leaves values open.
      if (beforeWrites.has(step)) preview.failures.push(`step ${step.id}: ${read.message}`);
      continue;
    }
    preview.reads++;
    const message = simulateCall(decision, read.result, facts);
    if (!message) made.add(step.id);
    // A step that waits reads again until its `expect` holds.
    if (!message || !beforeWrites.has(step) || step.source.wait) continue;
    const divergence = stuckDivergence({ block: step.block, step, element, message });
    preview.divergences.push({ ...divergence, proposed: read.result });
  }
}

export function writesAhead(view: View): PreviewedWrite[] {
  const found: PreviewedWrite[] = [];
  for (const { members } of view.progress.plan.blocks) {
    const writes = members.filter(
      (step) => step.isRequired && !step.isRollback && step.reversibility !== "reversible",
    );
    for (const upcoming of writes.length > 0 ? lookahead(view, writes) : []) {
      if (upcoming.kind !== "call") continue;
      const { step, element, call } = upcoming;
      const [{ reversibility, args }, later] = [call, [...call.unknownArgs]];
      found.push({ step: step.id, element, tool: step.tool, reversibility, args, later });
    }
  }
  return found;
}

/** The calls whose `when` cannot be told yet, and whose arguments are out of bounds whatever it gives. */
function faultsIfDue(facts: Facts, known: readonly Divergence[]): Divergence[] {
  const places = new Set(known.map(({ step, element }) => `${step} ${element}`));
  const view = { ...runView(facts), isCertainOnly: false };
  return facts.state.plan.blocks.flatMap(({ members }) => {
    const steps = members.filter(
      (step) =>
        step.isRequired && !step.isCompensation && (step.when ?? step.block.when ?? step.block.elementWhen),
    );
    return [...(steps.length > 0 ? lookahead(view, steps) : [])].flatMap(
      ({ kind, step, element, divergence }) =>
        kind === "call" && divergence?.kind === "arguments" && !places.has(`${step.id} ${element}`)
          ? divergence
          : [],
    );
  });
}

/** The calls for which the plan's scopes have no room. The simulated run itself counts as signed. */
async function pastScopes(deps: Deps, state: PlanState, simulated: Facts): Promise<Divergence[]> {
  const scopes = await scopesOf(deps, state);
  for (const scope of scopes.values()) await deps.journal.refresh(scope);
  const facts = { ...simulated, state, scopes };
  const { now, policy } = facts;
  const view: View = {
    ...runView(simulated),
    check(call, { step, ...place }, projection) {
      const placement = { ...place, step: state.plan.steps.get(step.id)! };
      const decision = findApproval(call, placement, policy.decide(call, now), facts, projection);
      if (decision.kind !== "allow") return { divergence: divergenceIn(decision, placement) };
      const { allowance } = decision;
      return { scope: allowance && { usage: allowance.usageAt(now), bounds: allowance.bounds } };
    },
  };
  return divergencesIn(view).filter(({ kind }) => kind === "scope");
}

/** Makes the reads that a plan's writes depend on, and shows the writes that are left. It stores nothing. */
export async function dryRun(deps: Deps, plan: DryPlan, options: DryRunOptions = {}): Promise<DryRun> {
  const { resolved } = plan;
  const stored = "calls" in plan ? plan : undefined;
  const { id, number = 0, calls, ended, signedPreview } = stored ?? {};
  await deps.toolbox.require(Object.keys(resolved.tools));
  // With the order taken away, each read is ready as soon as what it reads is there.
  const document = structuredClone(resolved.document);
  for (const { step } of walkSteps(document)) Object.assign(step, { after: [], concurrency: undefined });
  const facts = simulatedFacts({ ...resolved, document }, deps, stored);
  const preview: Preview = { id, reads: 0, writes: [], divergences: [], failures: [] };
  const run: DryRun = { preview, facts, read: new Set(), repeats: [] };
  if (ended && calls?.stepStates.now) return run;
  await makeReads(deps, run, options);

  const { state } = facts;
  const view = (): View => ({ progress: state.progress, toolOf: ({ tool }) => facts.tools.get(tool) });
  run.repeats = await findRepeats(deps, view(), number);
  const decided = decideRepeats(run.repeats, options.repeats ?? signedPreview?.choice);
  const leftOut = leftOutBy(decided, view());
  if (leftOut.length > 0) state.simulate({ type: "leftOut", calls: leftOut }, facts.now);
  const [tool = ""] = Object.keys(resolved.tools);
  const sure = new AdvanceCheck(state.progress).run(facts, tool).divergences;
  preview.divergences = [...preview.divergences, ...sure, ...faultsIfDue(facts, sure)];
  if (stored?.approval?.by === "scope") preview.divergences.push(...(await pastScopes(deps, stored, facts)));
  preview.writes = writesAhead(view());
  return run;
}
