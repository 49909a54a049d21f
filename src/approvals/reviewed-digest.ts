import type { AnyState } from "../state/load.js";
import { digestOfChoice, type RepeatsChoice } from "../state/shown.js";
import type { Answer } from "../state/statement.js";
import { RefusedError } from "../util/errors.js";

// Which review a digest belongs to.

export function isPreview(state: AnyState, digest: string): boolean {
  return state.kind === "plan" && state.request?.type === "plan" && state.previews.has(digest);
}

/** For the digest of a review that shows one choice: that choice, and the digest without it. */
function choiceIn(
  state: AnyState,
  chosen: string,
): { digest: string; choice: NonNullable<RepeatsChoice> } | undefined {
  const { request } = state;
  if (state.kind !== "plan" || !request) return undefined;
  for (const digest of request.type === "plan" ? state.previews.keys() : [request.digest])
    for (const choice of ["skip", "send"] as const)
      if (digestOfChoice(digest, choice) === chosen) return { digest, choice };
  return undefined;
}

/** The answer that signing the review with this digest gives, to any request but one about an outcome. */
export function reviewedAnswer(state: AnyState, reviewed: string): Answer {
  const { digest = reviewed, choice } = choiceIn(state, reviewed) ?? {};
  if (state.request?.type !== "plan") return { action: choice === "skip" ? "skip" : "approve" };
  return { action: "approve", preview: isPreview(state, digest) ? digest : undefined, repeats: choice };
}

export function checkDigest(state: AnyState, digest: string): void {
  const { request, kind, id } = state;
  if (digest === request?.digest || isPreview(state, digest) || choiceIn(state, digest)) return;
  const why = "so what was reviewed is not what would be signed. Review it again.";
  throw new RefusedError("digest", `That digest is not the one that ${kind} ${id} waits on, ${why}`);
}

/** The options with the digest's choice spelt out. Throws RefusedError if the answer is not the one that was reviewed. */
export function withChoice<Options extends { digest: string; repeats?: RepeatsChoice }>(
  state: AnyState,
  { action }: Answer,
  options: Options,
): Options {
  const { digest, choice } = choiceIn(state, options.digest) ?? {};
  if (!choice) return options;
  const isPlan = state.request!.type === "plan";
  if (choice === (isPlan ? (options.repeats ?? choice) : action))
    return { ...options, digest, ...(isPlan && { repeats: choice }) };
  const reviewed = isPlan ? `with the choice to ${choice} repeats` : "of a skip";
  throw new RefusedError("digest", `That digest is of a review ${reviewed}, and signs nothing else.`);
}
