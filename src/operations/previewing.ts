import { isLost } from "../authorizer/lookahead.js";
import type { Deps } from "../deps.js";
import { CompiledPlan, type Block, type CallStep } from "../divergence/compiled-plan.js";
import type { Preview, PreviewedWrite } from "../divergence/preview.js";
import { rowKeyOf } from "../divergence/shown-values.js";
import type { ShownValues } from "../divergence/step-states.js";
import { dryRun, writesAhead, type DryRun } from "../executor/dry-run.js";
import { asForeseen } from "../executor/foreseen.js";
import { fileKeyOf, pinnedPathsOf, type PinnedFile } from "../plan/pinned-file.js";
import { progressUnder } from "../review/remaining-work.js";
import { amendedPlan } from "../state/amend.js";
import type { PlanState } from "../state/plan-state.js";
import type { Request } from "../state/request.js";
import type { Foreseen, RepeatsChoice, Shown } from "../state/shown.js";
import { own } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";

// The preview of a waiting plan, and what of it a signature covers.

export const PREVIEW_TIMEOUT_MS = 10_000;

/** The reads that no write comes before. What a later one gives today says nothing of what it will give in the run. */
function earlyReads({ plan, progress }: PlanState): Set<string> {
  const isWrite = ({ reversibility, isRequired }: CallStep): boolean =>
    isRequired && reversibility !== "reversible";
  const afterWrite = new Set<Block>();
  const early = new Set<string>();
  let hasWritten = false;
  for (const block of plan.blocks) {
    if (progress.hasStarted(block) && progress.statusOf(block) === "finished") continue;
    if (isLost(block, progress) && !progress.hasStarted(block)) continue;
    let isLate: boolean =
      (block.inOrder && hasWritten) || [...block.after, ...block.reads].some((each) => afterWrite.has(each));
    for (const step of block.members) {
      isLate ||= isWrite(step);
      if (!isLate) early.add(step.id);
    }
    if (isLate) afterWrite.add(block);
    hasWritten ||= isLate;
  }
  return early;
}

/** The arguments that expressions give in full. One that reads `now` will be another by the time of the run. */
function computedArguments({ envelope: { leaves } }: CallStep): { steady: string[]; timed: string[] } {
  const names = [...new Set(leaves.map(({ path }) => path[0]!))];
  const timed = leaves
    .filter(({ source, from }) => source === "from" && from!.variables.has("now"))
    .map(({ path }) => path[0]!);
  const isComputed = (name: string): boolean =>
    leaves.every(({ path, source }) => path[0] !== name || source === "from");
  return { steady: names.filter((name) => isComputed(name) && !timed.includes(name)), timed };
}

/** For each write that depends on what was read, the values that the preview shows. */
function valuesOf(
  { facts, preview, read }: DryRun,
  foreseen: readonly Foreseen[],
): Record<string, ShownValues> {
  const outside = new Set(foreseen.map(({ divergence: { step, element } }) => `${step} ${element}`));
  const writes = new Map<string, PreviewedWrite[]>();
  for (const write of preview.writes) getOrCreate(writes, write.step, () => []).push(write);
  const wasRead = ({ members }: Block): boolean => members.some(({ id }) => read.has(id));
  const values: [string, ShownValues][] = [];
  for (const step of facts.state.plan.steps.values()) {
    const calls = writes.get(step.id) ?? [];
    const { steady, timed } = computedArguments(step);
    for (const call of timed.length > 0 ? calls : []) call.later = [...new Set([...call.later, ...timed])];
    const isListed = step.isRequired && !step.isRollback && step.reversibility !== "reversible";
    if (!isListed || ![step.block, ...step.block.reads].some(wasRead)) continue;
    const within = calls.filter(({ element }) => !outside.has(`${step.id} ${element}`));
    const shown = within.map(({ args, later }) =>
      Object.fromEntries(
        steady.filter((name) => !later.includes(name)).map((name) => [name, own(args, name) ?? null]),
      ),
    );
    const isUnlisted = calls.some(({ element }) => element === undefined);
    // An amount that was shown for one row must not follow another row's earlier calls, or go to its payee.
    const restsOnRow =
      step !== step.block.members[0] ||
      calls.some(({ later }) => later.some((name) => steady.includes(name)));
    const rows =
      step.block.forEach && !isUnlisted && restsOnRow
        ? within.map(({ element }) => rowKeyOf({ step, element: element! }, facts.state.progress))
        : undefined;
    values.push([step.id, { calls: shown, ...(rows && { rows }), ...(isUnlisted && { isUnlisted }) }]);
  }
  return Object.fromEntries(values);
}

/** The files that the writes name, where their text is not the one that the plan holds. */
function filesOf({ facts, preview }: DryRun, { files: held }: PlanState): PinnedFile[] {
  const files = new Map<string, PinnedFile>();
  for (const { step, tool: name, args } of preview.writes) {
    const tool = facts.tools.get(name)!;
    for (const path of pinnedPathsOf(tool, args)) {
      const [key, now] = [fileKeyOf({ step, path }), facts.readFile(tool, path)];
      if (typeof now !== "string" && now.digest !== held.get(key)?.digest)
        files.set(key, { step, path, ...now });
    }
  }
  return [...files.values()];
}

/** The calls that are out of bounds, and that one answer can admit or drop. */
function foreseenIn({ preview, facts }: DryRun): Foreseen[] {
  return preview.divergences.flatMap((each) => asForeseen(each, facts.state.progress) ?? []);
}

/** The writes that are left once the calls out of bounds are dropped, with whatever needs them. */
export function writesWithin(run: DryRun): PreviewedWrite[] {
  const {
    preview,
    facts: { state, tools },
  } = run;
  const dropped = foreseenIn(run);
  if (dropped.length === 0) return preview.writes;
  const divergences = dropped.map(({ divergence }) => divergence);
  const skip: Request = { type: "amendment", digest: "", divergences, patch: [] };
  const progress = progressUnder(state, new CompiledPlan(amendedPlan(state.plan, skip, "skip")));
  const placeOf = ({ step, element }: PreviewedWrite): string => `${step} ${element}`;
  const left = new Set(writesAhead({ progress, toolOf: ({ tool }) => tools.get(tool) }).map(placeOf));
  return preview.writes.filter((write) => left.has(placeOf(write)));
}

export interface PreviewChoices {
  admit: boolean;
  repeats: RepeatsChoice;
}

/** Makes the early reads of a plan that waits, and gives what a signature would cover beside the plan. */
export async function previewPlan(
  deps: Deps,
  state: PlanState,
  choices: PreviewChoices,
): Promise<{ preview: Preview; shown: Shown }> {
  const early = earlyReads(state);
  const options = {
    mayRead: (id: string) => early.has(id),
    timeoutMs: PREVIEW_TIMEOUT_MS,
    repeats: choices.repeats,
  };
  const run = await dryRun(deps, state, options);
  const { preview, repeats } = run;
  preview.divergences = preview.divergences.filter(({ kind }) => kind !== "content");
  const calls = foreseenIn(run);
  const [values, files] = [valuesOf(run, calls), filesOf(run, state)];
  if (!choices.admit) preview.writes = writesWithin(run);
  const shown: Shown = {
    ...(Object.keys(values).length > 0 && { values }),
    ...(calls.length > 0 && { outside: { action: choices.admit ? "admit" : "drop", calls } }),
    ...(repeats.length > 0 && { repeats }),
    ...(files.length > 0 && { files }),
  };
  return { preview, shown };
}
