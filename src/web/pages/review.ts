import { callsHeading, type Orchestrator, type Outcome, type Review } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { activity } from "./activity.js";
import { callList, previewSection } from "./calls.js";
import { decisionPanel } from "./decision.js";
import { block, type Page, type Update } from "./layout.js";
import { picture } from "./picture.js";
import { MOST_CARDS, stepSection } from "./steps.js";
import { summary } from "./summary.js";
import { changeTable } from "./values.js";
import { badge, reviewPath } from "./words.js";

const LONGEST_HEADING = 140;

/** Changes whenever the page would offer something else to do. */
function versionOf(status: string, digest: string | undefined, runProblem: string | undefined): string {
  return [status, status !== "expired" && digest, runProblem !== undefined].join(" ");
}

export function reviewHeading({ title, goal, type, status, revision }: Review): Html {
  return html`<header class="heading">
    <p class="eyebrow soft small">
      ${badge(status)} ${type === "undo" && badge("undo waits", "caution")}
      <span>${title}${revision > 1 && `, revision ${revision}`}</span>
    </p>
    <h1 class="${goal.length > LONGEST_HEADING && "long"}">${goal}</h1>
  </header>`;
}

function signedSoFar({ quorum }: Review): Content {
  const names = [...new Set(quorum.flatMap(({ signedBy }) => signedBy))];
  return (
    names.length > 0 &&
    html`<p class="note good">Signed so far by ${names.join(" and ")}. It needs more signatures.</p>`
  );
}

/** A running plan's rows would be out of date at once, so its activity is shown instead. */
function stepsOf({ sections, status }: Review): Content {
  return sections.map((section) =>
    stepSection(section, status !== "running", section.key === "steps" && picture(section.steps)),
  );
}

/** `runProblem` is why a run that this server started could not go on. */
export async function reviewPage(
  orchestrator: Orchestrator,
  id: string,
  view?: string,
  runProblem?: string,
): Promise<Page> {
  const views = view?.split(",") ?? [];
  const options = {
    allRows: true,
    skip: views.includes("skip"),
    preview: views.includes("preview") || (!views.includes("bounds") && ("auto" as const)),
    admit: views.includes("admit") || undefined,
    repeats: (["skip", "send"] as const).find((choice) => views.includes(`${choice}-repeats`)),
  };
  const review = await orchestrator.review(id, options);
  const { kind, type, status, digest, changes, calls, preview } = review;
  const plan = kind === "plan" && type !== "plan" ? ((await orchestrator.show(id)) as Outcome) : undefined;
  const needsPassphrase =
    orchestrator.keyring.info()?.isProtected === true && !process.env.ASPLANNED_PASSPHRASE;
  const steps = html`<div id="steps">${stepsOf(review)}</div>`;
  const log =
    type !== "plan" && type !== "scope" && html`<div id="activity">${await activity(orchestrator, id)}</div>`;
  const changed = html`<div class="card call stack">${changeTable(changes, ["Before", "Now"])}</div>`;
  const foldedLog = html`<details class="block" ${type === "none" && "open"}>
    <summary>Activity</summary>
    ${log}
  </details>`;
  const sections = [
    changes.length > 0 && block("Changed from the last revision", changed),
    calls.length > 0 && block(callsHeading(review), callList(calls)),
    preview && previewSection(preview),
    status === "running" ? [block("Activity", log), steps] : [steps, log && foldedLog],
  ];
  return {
    title: review.title,
    section: digest ? "/" : `/${kind}s`,
    live: {
      address: `/live${reviewPath(id)}`,
      version: versionOf(status, review.requestDigest ?? digest, runProblem),
    },
    body: html`${reviewHeading(review)}
      <div class="columns">
        <div>
          ${runProblem && status !== "completed" && html`<p class="note danger lines">The run could not go on. ${runProblem}</p>`}
          ${signedSoFar(review)}
          <div id="summary">${summary(review, plan)}</div>
          ${sections}
        </div>
        ${decisionPanel(review, plan, needsPassphrase)}
      </div>`,
  };
}

export async function reviewUpdate(
  orchestrator: Orchestrator,
  id: string,
  runProblem?: string,
): Promise<Update> {
  const outcome = await orchestrator.show(id);
  const version = versionOf(outcome.status, outcome.request?.digest, runProblem);
  if (outcome.status !== "running") return { version, regions: {} };
  const review = await orchestrator.review(id);
  const regions = { summary: summary(review, outcome), activity: await activity(orchestrator, id) };
  // A table of steps is left as it is, since somebody may be searching it.
  const isSmall = review.sections.every(({ steps }) => steps.length <= MOST_CARDS);
  return { version, regions: isSmall ? { ...regions, steps: stepsOf(review) } : regions };
}
