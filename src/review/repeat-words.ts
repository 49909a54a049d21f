import { isNews } from "../state/effects.js";
import { isSettled, type Repeat, type SignedPreview } from "../state/shown.js";
import { getOrCreate } from "../util/maps.js";
import { count, listed } from "../util/words.js";

const MOST_PLANS = 4;

type Decided = Repeat & { isSent: boolean };

function whatOf(repeats: readonly Decided[]): string {
  const [{ standing, seen }] = repeats as [Decided];
  const plans = [...new Set(repeats.map(({ plan }) => plan))];
  const by = `${plans.length > 1 ? "plans" : "plan"} ${listed(plans, MOST_PLANS)}`;
  const differing = repeats.filter(({ differs }) => differs).length;
  const other =
    differing > 0
      ? ` (${differing === repeats.length ? "" : `${count(differing, "call")} `}with other values)`
      : "";
  const calls = count(repeats.length, "call was", "calls were");
  if (standing === "in-doubt") return `${calls} SENT ALREADY by ${by}${other}, where the outcome is in doubt`;
  if (standing === "unsure")
    return `${calls} SENT ALREADY by ${by}${other}, failed there, and may have had an effect`;
  const stopped = seen === undefined && repeats.some(({ isUnfinished }) => isUnfinished);
  return `${calls} ${seen === undefined ? "SENT" : "DONE"} ALREADY by ${by}${other}${stopped ? `, which ${plans.length > 1 ? "did not all" : "did not"} complete` : ""}`;
}

/** What a review's headline says of the calls that other plans have sent. */
export function repeatSentences(decided: SignedPreview["repeats"], mustChoose: boolean): string[] {
  const all = [...decided.values()];
  const groups = new Map<string, Decided[]>();
  for (const each of all)
    getOrCreate(groups, `${each.standing} ${each.seen === undefined} ${each.isSent}`, () => []).push(each);
  const sentences = Array.from(groups.values(), (repeats) => {
    const [first] = repeats as [Decided];
    const them = repeats.length > 1 ? "them" : "it";
    if (mustChoose && !isSettled(first)) return `${whatOf(repeats)}.`;
    return `${whatOf(repeats)}. Approving ${first.isSent ? `sends ${them} AGAIN` : `leaves ${them} out`}.`;
  });
  // With `once`, only one of them can be sent.
  const copies = all
    .filter(({ seen, isSent }) => !(seen && isSent))
    .reduce((sum, each) => sum + (each.copies ?? 0), 0);
  if (copies > 0)
    sentences.push(
      `${count(copies, "further call here equals", "further calls here equal")} one of those, and ${copies > 1 ? "go" : "goes"} with it, even if that plan sent fewer.`,
    );
  if (all.some((each) => each.leadsRow && each.isUnfinished && !each.isSent))
    sentences.push(
      "The later steps of a row that is left out go with it, EVEN WHERE that plan did not make them.",
    );
  if (all.some(({ hasFile }) => hasFile))
    sentences.push("Only the paths of files are compared, so a file's text may be NEW.");
  const open = count(all.filter((each) => !isSettled(each)).length, "repeat");
  return mustChoose
    ? [...sentences, `Approving needs a choice: to skip the ${open}, or to send again.`]
    : sentences;
}

/** The same for the calls that an amendment would admit, under what was signed with the plan. */
export function admittedRepeatSentences(repeats: readonly Repeat[] = [], signed?: SignedPreview): string[] {
  const decided = repeats.flatMap((each): Decided | [] => {
    const { isSent, seen = [] } = signed?.repeats.get(each.key) ?? {};
    if (isSent && !each.seen?.some((mark) => isNews(mark, seen))) return { ...each, isSent };
    if (each.seen === undefined) return { ...each, isSent: signed?.choice !== "skip" };
    // `once` holds it, and the run asks about one that failed.
    return isSettled(each) ? { ...each, isSent: false } : [];
  });
  return repeatSentences(new Map(decided.map((each) => [each.key, each])), false);
}
