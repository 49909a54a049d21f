import type { Divergence } from "../divergence/divergence.js";
import type { Progress } from "../divergence/progress.js";
import type { PlanState } from "../state/plan-state.js";
import type { Foreseen } from "../state/shown.js";
import type { Transaction } from "../store/commit.js";
import { sha256 } from "../util/digest.js";
import { keyOf } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";

// Calls that are out of bounds, and that the plan's own approval has answered.

/** The divergence as an approval can answer it ahead of the run, if it can. */
export function asForeseen(divergence: Divergence, progress: Progress): Foreseen | undefined {
  const { kind, args, element, denied, call } = divergence;
  const step = progress.plan.steps.get(divergence.step ?? "");
  const isAboutCall = ["arguments", "limit", "reversibility"].includes(kind) && !denied && call === undefined;
  if (!isAboutCall || !step || step.isCompensation || element === undefined) return undefined;
  if (args) return { divergence };
  return (
    step.block.forEach && { divergence, item: sha256(keyOf(progress.bindingsOf(step.block, element).item)) }
  );
}

const contentOf = ({ divergence: { step, args }, item }: Foreseen): string =>
  `${step} ${item ?? keyOf(args)}`;

/** Applies the approval's answer to those of these divergences that it foresaw, wherever their rows now are, and gives those. */
export function applyForeseen(
  transaction: Transaction,
  state: PlanState,
  divergences: readonly Divergence[],
): Set<Divergence> {
  const { signedPreview, progress, request, ending } = state;
  const answered = new Set<Divergence>();
  if (!signedPreview?.foreseen.size || request || ending) return answered;
  const signed = new Map<string, number[]>();
  for (const [index, each] of signedPreview.foreseen)
    getOrCreate(signed, contentOf(each), () => []).push(index);
  const taken = new Set<string>();
  const places = divergences.flatMap((divergence) => {
    const found = asForeseen(divergence, progress);
    const place = `${divergence.step} ${divergence.element}`;
    const index = found && !taken.has(place) ? signed.get(contentOf(found))?.shift() : undefined;
    taken.add(place);
    if (index === undefined) return [];
    answered.add(divergence);
    return { index, element: divergence.element! };
  });
  if (places.length > 0) transaction.append(state, { type: "foreseen", places });
  return answered;
}
