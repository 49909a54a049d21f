import type { Review } from "./review.js";
import { sumSentences } from "./sum-words.js";
import { worstCase } from "./worst-case.js";

const WOULD_MAKE = "A run now would make";

/** Takes the totals out of a batch's and a preview's summary, where they are exactly those of the headline. */
export function sayTotalsOnce<Body extends Pick<Review, "headline" | "totals" | "sections" | "preview">>(
  body: Body,
): Body {
  const { headline, totals, sections, preview } = body;
  const [, ...sums] = worstCase(totals, "");
  if (!sums.every((sentence) => headline.includes(sentence))) return body;

  for (const { tool, batch } of sections.flatMap(({ steps }) => steps)) {
    if (!batch) continue;
    const own = totals.sums.filter((sum) => sum.tool === tool);
    const said = [...sumSentences(own, ""), ...sumSentences(own, " within the plan")];
    batch.summary = batch.summary.filter((sentence) => !said.includes(sentence));
  }

  const same = worstCase(totals, WOULD_MAKE, "");
  const start = preview?.summary.indexOf(same[0] ?? "") ?? -1;
  if (preview && start >= 0 && same.every((sentence, index) => preview.summary[start + index] === sentence))
    preview.summary.splice(start, same.length, `${WOULD_MAKE} all that the totals above allow.`);
  return body;
}
