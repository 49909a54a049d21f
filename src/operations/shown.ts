import type { Deps } from "../deps.js";
import { findRepeats } from "../executor/repeats.js";
import type { ReviewContext } from "../review/context.js";
import { remainingWorkOf } from "../review/remaining-work.js";
import type { PlanState } from "../state/plan-state.js";
import { digestOfShown, type Shown } from "../state/shown.js";
import { RefusedError } from "../util/errors.js";

/** What can be shown beside a waiting plan with no read, and no tool at hand. */
export async function shownWithoutReads(deps: Deps, state: PlanState): Promise<Shown> {
  const work = remainingWorkOf(state, { now: deps.clock(), tools: deps.tools() });
  const repeats = await findRepeats(deps, work.uncheckedView, state.number);
  return repeats.length > 0 ? { repeats } : {};
}

/** Stores what a review shows beside the plan, so that its digest can be signed from anywhere. Nothing, if it shows no more. */
export async function storeShown(
  deps: Deps,
  state: PlanState,
  given: Shown,
): Promise<ReviewContext["shown"]> {
  if (Object.keys(given).length === 0) return undefined;
  const content = JSON.parse(JSON.stringify(given)) as Shown;
  const { request } = state;
  const digest = digestOfShown(request!.digest, content);
  if (!state.previews.has(digest))
    await deps.journal.commit([state], (transaction) => {
      if (state.request !== request)
        throw new RefusedError("digest", `Plan ${state.id} has changed in the meantime. Look at it again.`);
      transaction.append(state, { type: "previewed", digest, shown: content });
    });
  return { digest, content };
}
