import type { Orchestrator, Outcome, Review, ReviewSigning, ScopeOutcome } from "../../internal.js";
import type { Content } from "../html.js";
import { activity } from "./activity.js";
import type { Update } from "./layout.js";
import { picture } from "./picture.js";
import { relatedSection, type Setback } from "./progress.js";
import { signatureRegions } from "./signatures.js";
import { MOST_CARDS, stepSection } from "./steps.js";
import { summary } from "./summary.js";

// What keeps the page of a plan or scope current: regions that are filled anew, and a version for all else.

/** For a page that asks for an answer. It changes when that answer would be refused. */
export function versionOfRequest(status: string, digest: string, signing: ReviewSigning | undefined): string {
  return [status, digest, signing?.signer?.canSign].join(" ");
}

/** For any other page. A run or an undo can begin and end between two looks, and leave the status as it was. */
export function versionOf(outcome: Outcome | ScopeOutcome, setback: Setback | undefined): string {
  if (outcome.kind === "scope") return outcome.status;
  const { status, isUnderWay, calls, spend, cleanUp, rollback, hasSignedUndo } = outcome;
  const work = isUnderWay ? [] : [spend.calls, calls.undoable, cleanUp, rollback, hasSignedUndo];
  return [status, setback !== undefined, ...work].join(" ");
}

/** The rows of a plan that is under way would be out of date at once, so its activity is shown instead. */
export function stepsOf({ sections }: Review, isUnderWay: boolean): Content {
  return sections.map((section) =>
    stepSection(section, !isUnderWay, section.key === "steps" && picture(section.steps)),
  );
}

/** `digest` is that of the review on the page, if it asks for an answer. */
export async function reviewUpdate(
  orchestrator: Orchestrator,
  id: string,
  digest: string | undefined,
  setback: Setback | undefined,
): Promise<Update> {
  const outcome = await orchestrator.show(id);
  const { status, request } = outcome;
  if (request) {
    const signing = await orchestrator.signing(id, { digest, signer: "local" });
    return {
      version: versionOfRequest(status, request.digest, signing),
      regions: signatureRegions(id, signing, request.type === "amendment" && digest === request.digest),
    };
  }
  const version = versionOf(outcome, setback);
  const plan = outcome.kind === "plan" ? outcome : undefined;
  if (plan ? !plan.isUnderWay : status !== "approved") return { version, regions: {} };
  const review = await orchestrator.review(id);
  const regions = {
    summary: summary(review, plan),
    related: relatedSection(review),
    activity: await activity(orchestrator, id),
  };
  // A table of steps is left as it is, since somebody may be searching it.
  const isSmall = review.sections.every(({ steps }) => steps.length <= MOST_CARDS);
  return { version, regions: isSmall ? { ...regions, steps: stepsOf(review, true) } : regions };
}
