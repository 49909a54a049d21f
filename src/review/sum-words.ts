import { getOrCreate } from "../util/maps.js";
import { amountText } from "./money.js";
import type { ReviewSum } from "./review.js";
import { plainName } from "./words.js";

/** A sum that has a bound, such as `12.50 EUR`. */
export function sumText({ argument, most, unit }: ReviewSum): string {
  return [amountText(argument, most!), unit].filter(Boolean).join(" ");
}

/** One sentence for each argument, such as `amount adds up to 400 EUR at most.` */
export function sumSentences(sums: readonly ReviewSum[], ending = " at most", verb = "adds up to"): string[] {
  const namesTool = new Set(sums.map(({ tool }) => tool)).size > 1;
  const groups = new Map<string, ReviewSum[]>();
  for (const sum of sums) {
    const subject = `${plainName(sum.argument)}${namesTool ? ` of ${sum.tool}` : ""}`;
    getOrCreate(groups, subject, () => []).push(sum);
  }
  return Array.from(groups, ([subject, parts]) =>
    parts.some(({ most }) => most === undefined)
      ? `The total of ${subject} is UNBOUNDED.`
      : `${subject} ${verb} ${parts.map(sumText).join(" plus ")}${ending}.`,
  );
}
