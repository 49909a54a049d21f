import type { Divergence } from "../divergence/divergence.js";
import type { ShownValues } from "../divergence/step-states.js";
import type { EarlierCall } from "../divergence/step-states.js";
import type { PinnedFile } from "../plan/pinned-file.js";
import { sha256 } from "../util/digest.js";
import type { Answer } from "./statement.js";

// What a review has shown of a plan beyond its document, and what a signature makes of that.

/** A call of the plan that another plan has sent. */
export interface Repeat extends EarlierCall {
  key: string;
  /** Set for a tool with `once`: the marks of the other plans' calls. A yes to the repeat covers no others. */
  seen?: string[];
  /** That plan is not completed. */
  isUnfinished?: true;
  /** How many further calls of this plan are equal to it. */
  copies?: number;
  /** It names a file, whose text may be another by now. */
  hasFile?: true;
  /** Its row has later writes, which are left out if it is. */
  leadsRow?: true;
  /** It needs a call that `once` leaves out, and so goes with that one. */
  isDependent?: true;
}

/** A call that is known to be out of bounds. */
export interface Foreseen {
  divergence: Divergence;
  /** For a call that cannot be built: the hash of its element. */
  item?: string;
}

export interface Shown {
  /** By step, where its calls depend on what was read. */
  values?: Record<string, ShownValues>;
  outside?: { action: "admit" | "drop"; calls: Foreseen[] };
  repeats?: Repeat[];
  files?: PinnedFile[];
}

/** How many of the calls out of bounds have no arguments to admit, and so are dropped whatever the answer. */
export const unbuildableIn = ({ calls }: NonNullable<Shown["outside"]>): number =>
  calls.filter(({ divergence }) => !divergence.args).length;

export type RepeatsChoice = Answer["repeats"];

/** What the plan's approval holds beyond its document. */
export interface SignedPreview {
  choice: RepeatsChoice;
  /** By key. */
  repeats: Map<string, Repeat & { isSent: boolean }>;
  action: "admit" | "drop";
  /** By their place in what was shown, the calls out of bounds that the run has not come to yet. */
  foreseen: Map<number, Foreseen>;
}

/** The digest to sign, which covers the request too. */
export function digestOfShown(request: string, shown: Shown): string {
  return sha256(`${request}\n${JSON.stringify(shown)}`);
}

/** The digest of a review that shows one answer only: a skip, or a choice about repeats. */
export function digestOfChoice(digest: string, choice: NonNullable<RepeatsChoice>): string {
  return sha256(`${digest}\n${choice}`);
}

/** Whether it is left out with no choice to make: its tool has `once`, and the other plan has made it or answers for it. */
export const isSettled = ({ seen, standing, isDependent }: Repeat): boolean =>
  isDependent ?? (seen !== undefined && standing !== "unsure");

export function needsChoice(repeats: readonly Repeat[] = []): boolean {
  return repeats.some((each) => !isSettled(each) && (each.isUnfinished ?? each.standing !== "made"));
}

/** Whether reviews have shown each of these repeats, as it stands now. */
export function wereShown(repeats: readonly Repeat[], reviews: Iterable<Shown>): boolean {
  const contentOf = ({ key, seen }: Repeat): string => `${key} ${seen?.join()}`;
  const shown = new Set([...reviews].flatMap((each) => each.repeats ?? []).map(contentOf));
  return repeats.every((each) => shown.has(contentOf(each)));
}

/**
 * `send` reaches settled calls only where there are no others, so that a yes to five failed rows never pays 4,995 again.
 * While a choice is open its calls count as sent, since a review is an upper bound.
 */
export function decideRepeats(
  repeats: readonly Repeat[] = [],
  choice: RepeatsChoice,
): SignedPreview["repeats"] {
  const areAllSettled = repeats.every(isSettled);
  const isSent = (repeat: Repeat): boolean =>
    choice === undefined ? !isSettled(repeat) : choice === "send" && (areAllSettled || !isSettled(repeat));
  return new Map(repeats.map((repeat) => [repeat.key, { ...repeat, isSent: isSent(repeat) }]));
}

export function signedPreviewOf({ repeats, outside }: Shown, choice: RepeatsChoice): SignedPreview {
  return {
    choice,
    repeats: decideRepeats(repeats, choice),
    action: outside?.action ?? "drop",
    foreseen: new Map(outside?.calls.entries()),
  };
}

/** What a review of a plan that waits has beside the plan. */
export interface Reviewed {
  /** What is shown, with the digest that signs both. */
  shown?: { digest: string; content: Shown } | undefined;
  /** The choice made about the calls that other plans have sent. */
  repeats?: RepeatsChoice;
}
