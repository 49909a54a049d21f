import { ANSWER_LABEL, callsHeading, type Orchestrator, type Outcome, type Review } from "../../internal.js";
import { html, type Html } from "../html.js";
import { activity } from "./activity.js";
import { callList, previewSection } from "./calls.js";
import { decisionPanel } from "./decision.js";
import { block, type Page } from "./layout.js";
import { answerSection, relatedSection, setbackNote, standingBadges, type Setback } from "./progress.js";
import { stepsOf, versionOf, versionOfRequest } from "./review-update.js";
import { opensAsSkip, signatureRegions } from "./signatures.js";
import { summary } from "./summary.js";
import { changeTable } from "./values.js";
import { badge, reviewPath } from "./words.js";

const LONGEST_HEADING = 140;

export function reviewHeading(review: Review, plan?: Outcome): Html {
  const { title, goal, status, revision } = review;
  return html`<header class="heading">
    <p class="eyebrow soft small">
      ${badge(status)} ${standingBadges(review, plan)}
      <span>${title}${revision > 1 && `, revision ${revision}`}</span>
    </p>
    <h1 class="${goal.length > LONGEST_HEADING && "long"}">${goal}</h1>
  </header>`;
}

/** `view` lists the choices that the page is to show, with commas between them. */
function reviewAs(orchestrator: Orchestrator, id: string, view: string): Promise<Review> {
  const views = view.split(",");
  return orchestrator.review(id, {
    allRows: true,
    signer: "local",
    skip: views.includes("skip"),
    preview: views.includes("preview") || (!views.includes("bounds") && "auto"),
    admit: views.includes("drop") ? false : views.includes("admit") || undefined,
    repeats: (["skip", "send"] as const).find((choice) => views.includes(`${choice}-repeats`)),
  });
}

export async function reviewPage(
  orchestrator: Orchestrator,
  id: string,
  view?: string,
  setback?: Setback,
): Promise<Page> {
  // Read before the review, so that a change between the two makes the page out of date, and not the version.
  const outcome = await orchestrator.show(id);
  const isSkip =
    view === undefined && opensAsSkip(outcome.request, outcome.request && (await orchestrator.signing(id)));
  const review = await reviewAs(orchestrator, id, isSkip ? "skip" : (view ?? ""));
  const { kind, type, status, digest, changes, calls, preview, signing } = review;
  const plan = outcome.kind === "plan" && type !== "plan" ? outcome : undefined;
  const isUnderWay = type === "none" && (status === "running" || plan?.isUnderWay === true);
  const needsPassphrase =
    orchestrator.keyring.info()?.isProtected === true && !process.env.ASPLANNED_PASSPHRASE;
  const steps = html`<div id="steps">${stepsOf(review, isUnderWay)}</div>`;
  const hasHistory = type === "plan" ? review.progress.length > 0 : type !== "scope";
  const log = hasHistory && html`<div id="activity">${await activity(orchestrator, id)}</div>`;
  const changed = html`<div class="card call stack">${changeTable(changes, ["Before", "Now"])}</div>`;
  const foldedLog = html`<details class="block" ${type === "none" && "open"}>
    <summary>Activity</summary>
    ${log}
  </details>`;
  const related = html`<div id="related">${relatedSection(review)}</div>`;
  const sections = [
    answerSection(review),
    changes.length > 0 && block("Changed from the last revision", changed),
    calls.length > 0 && block(callsHeading(review), callList(calls)),
    preview && previewSection(preview),
    isUnderWay ? [block("Activity", log), steps, related] : [steps, related, log && foldedLog],
  ];
  // The answer has a section of its own.
  const progress = review.progress.filter(({ label }) => label !== ANSWER_LABEL);
  const { signed, quorum } = signatureRegions(id, signing, type === "amendment");
  const version = digest
    ? versionOfRequest(status, review.requestDigest ?? digest, signing)
    : versionOf(outcome, setback);
  return {
    title: review.title,
    section: digest ? "/" : `/${kind}s`,
    live: { address: `/live${reviewPath(id)}${digest ? `?digest=${digest}` : ""}`, version },
    body: html`${reviewHeading(review, plan)}
      <div class="columns">
        <div>
          ${setbackNote(review, setback)}
          <div id="signed" role="status">${signed}</div>
          <div id="summary">${summary({ ...review, progress }, plan)}</div>
          ${sections}
        </div>
        ${decisionPanel(review, plan, needsPassphrase, quorum)}
      </div>`,
  };
}
