import { stringsIn } from "../util/json.js";
import { count, figure, listed } from "../util/words.js";
import type { ReviewContext } from "./context.js";
import type { Review, ReviewCall, ReviewFlag, ReviewSigning, ReviewStep, ReviewWarning } from "./review.js";
import { plainName } from "./words.js";

const MOST_ALARMS = 5;
/** A Latin letter beside a Cyrillic one, or beside a Greek one that looks Latin. */
const MIXED_ALPHABETS =
  /[a-zA-Z][\p{sc=Cyrillic}οναρΑΒΕΗΙΚΜΝΟΡΤΧ]|[\p{sc=Cyrillic}οναρΑΒΕΗΙΚΜΝΟΡΤΧ][a-zA-Z]/u;

export const danger = (text: string): ReviewWarning => ({ level: "danger", text });
export const caution = (text: string): ReviewWarning => ({ level: "caution", text });

/** What a reader must not miss, gathered from the steps and calls below it. `when` says when a run asks about rows that are out of bounds, unless that `isAnswered` by the signature. */
export function warningsOf(
  steps: readonly ReviewStep[],
  calls: readonly ReviewCall[],
  when = "",
  isAnswered = false,
): ReviewWarning[] {
  const all = [...steps, ...calls].flatMap((holder) =>
    holder.arguments.map((argument) => ({
      ...argument,
      place: `${"id" in holder ? (holder.name ?? holder.id) : (holder.step ?? plainName(holder.tool))}.${plainName(argument.name)}`,
    })),
  );
  const flagged = (flag: ReviewFlag): string =>
    listed([...new Set(all.filter(({ flags }) => flags.includes(flag)).map(({ place }) => place))], 6);
  const alarms = [
    ...new Map(
      all.flatMap(({ marks, place }) =>
        marks.filter(({ alarm }) => alarm).map(({ text }) => [text, place] as const),
      ),
    ),
  ];
  const overLimit = steps.reduce((sum, { batch }) => sum + (batch?.overLimit ?? 0), 0);
  const outside = steps.reduce((sum, { batch }) => sum + (batch?.counts.outside ?? 0), 0) - overLimit;
  const disguised = all
    .filter(({ value, template = "", text }) =>
      [text, template, ...stringsIn(value)].some((each) => MIXED_ALPHABETS.test(each)),
    )
    .map(({ place }) => place);
  const [unbounded, chosen, free] = [
    flagged("UNBOUNDED"),
    flagged("CHOSEN AT RUN TIME"),
    flagged("FREE TEXT"),
  ];

  return [
    ...alarms.slice(0, MOST_ALARMS).map(([text, place]) => danger(`${place}: ${text}.`)),
    alarms.length > MOST_ALARMS &&
      danger(`${count(alarms.length - MOST_ALARMS, "more value is", "more values are")} marked below.`),
    disguised.length > 0 &&
      caution(`A word mixes alphabets, and may not be what it looks like: ${listed(disguised, 6)}.`),
    unbounded !== "" && danger(`UNBOUNDED: ${unbounded}.`),
    chosen !== "" && caution(`CHOSEN AT RUN TIME, by a tool's result alone: ${chosen}.`),
    free !== "" && caution(`FREE TEXT, which nobody reads before it is sent: ${free}.`),
    outside > 0 &&
      !isAnswered &&
      caution(
        `${count(outside, "call is", "calls are")} OUT OF BOUNDS already. Approving does not admit ${outside === 1 ? "it" : "them"}: the run asks again ${when}.`,
      ),
    overLimit > 0 &&
      !isAnswered &&
      caution(
        `${count(overLimit, "call is", "calls are")} OUT OF BOUNDS by a limit, and may be sent only in place of earlier rows that are not. If all are due, the run asks again.`,
      ),
  ].filter((warning) => warning !== false);
}

/** Whoever is about to approve a halt must know that a colleague has answered it otherwise. */
export function skipWarnings(type: Review["type"], signing: ReviewSigning | undefined): ReviewWarning[] {
  const names = signing?.given.filter(({ answer }) => answer.action === "skip").map(({ by }) => by) ?? [];
  return type === "amendment" && names.length > 0
    ? [caution(`${listed(names)} chose to skip these calls. Only equal answers add up.`)]
    : [];
}

export function budgetWarnings({ requests }: ReviewContext): ReviewWarning[] {
  if (!requests || requests.lastHour <= requests.perHour) return [];
  const { lastHour, perHour } = requests;
  return [
    caution(
      `This is over the approval budget: ${count(lastHour, "request")} in the last hour, against ${figure(perHour)}. Take your time.`,
    ),
  ];
}
