import { Document, Scalar, visit } from "yaml";
import {
  getOrCreate,
  listed,
  visibleText,
  type Orchestrator,
  type PlanDocument,
  type Review,
} from "../../internal.js";
import { boundsOf, type Bound } from "../bounds.js";
import { html, type Content, type Html } from "../html.js";
import { buttons, form, hint, submit } from "./forms.js";
import { block, type Page, type Update } from "./layout.js";
import { reviewHeading } from "./review.js";
import { value } from "./values.js";
import { reviewPath } from "./words.js";

/** YAML that reads back as the same document, with each hidden character written as an escape. */
function yamlOf(plan: PlanDocument): string {
  const document = new Document(plan, { aliasDuplicateObjects: false, merge: true });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && visibleText(node.value) !== node.value)
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  const lines = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).split("\n");
  return lines.map((line) => visibleText(line)).join("\n");
}

/** No field may be refilled by the browser: after Back, it would put an old value in whichever bound now has its name. */
function input(bound: Bound): Html {
  const { step, argument, words, field } = bound;
  const place = [`step ${step},`, argument, words].filter(Boolean).join(" ");
  const label = html`${argument !== undefined && html`<code>${argument}</code> `}${words}`;
  if (bound.kind !== "list") {
    const limit = bound.kind === "most" ? "max" : "min";
    return html`<label class="bound"
      ><span>${label}</span>
      <input
        type="number"
        name="${field}"
        value="${bound.value}"
        ${limit}="${bound.value}"
        step="any"
        data-words="${place}"
        autocomplete="off"
        required
    /></label>`;
  }
  const choices = bound.value.map(
    (choice, index) =>
      html`<label class="choice"
        ><input
          type="checkbox"
          name="${field}-${index}"
          data-words="${place} ${JSON.stringify(choice)}"
          autocomplete="off"
          checked
        />${value(choice)}</label
      >`,
  );
  return html`<fieldset class="bound-list">
    <legend>${label}</legend>
    ${choices}
  </fieldset>`;
}

function boundFields(bounds: readonly Bound[]): Content {
  if (bounds.length === 0)
    return hint("This plan has no number or list to narrow. Change its document instead.");
  const byStep = new Map<string, Html[]>();
  for (const bound of bounds) getOrCreate(byStep, bound.step, () => []).push(input(bound));
  const groups = [...byStep].map(
    ([step, inputs]) =>
      html`<fieldset class="card bounds">
        <legend>${step}</legend>
        ${inputs}
      </fieldset>`,
  );
  return [groups, buttons(submit("Review the tighter plan"))];
}

function editor(plan: PlanDocument): Html {
  return html`<div class="editor">
      <pre class="gutter" aria-hidden="true"></pre>
      <textarea
        name="document"
        wrap="off"
        spellcheck="false"
        autocomplete="off"
        autocapitalize="off"
        aria-label="The plan, as YAML"
        required
      >
${yamlOf(plan)}</textarea>
    </div>
    ${buttons([html`<div id="faulty-lines" class="small"></div>`, submit("Review the edited plan")])}`;
}

function signatureWarning({ signing }: Review): Content {
  const names = [...new Set(signing?.given.map(({ by }) => by))];
  const lost = names.length > 1 ? "Their signatures" : "That signature";
  return (
    names.length > 0 &&
    html`<p class="note caution">
      ${listed(names)} ${names.length > 1 ? "have" : "has"} signed this revision. ${lost} will be lost if you
      change the plan.
    </p>`
  );
}

const DRAFT_NOTES = html`<p id="restored" class="note draft" hidden>
    <span>The changes that you had not sent are back in place.</span>
    <button type="button">Discard them</button>
  </p>
  <div id="outdated" class="note caution draft" hidden>
    <span>The plan has changed since you made these changes, so they are not applied.</span>
    <button type="button">Forget them</button>
    <textarea class="data" rows="5" readonly autocomplete="off" aria-label="Your earlier changes"></textarea>
  </div>`;

/** An edit is about the request alone, and not about the repeats or the preview that a review may add to it. */
const digestOf = ({ requestDigest, digest = "" }: Review): string => requestDigest ?? digest;

/** It still shows the changes that were not sent. */
function closedPage(review: Review): Page {
  return {
    title: `Edit ${review.title.toLowerCase()}`,
    section: "/",
    body: html`${reviewHeading(review)}
      <p class="note caution">
        ${review.title} is ${review.status}. Only a plan that waits for approval can be edited.
        <a href="${reviewPath(review.id)}">Back to the review</a>
      </p>
      ${DRAFT_NOTES}`,
  };
}

export async function editPage(orchestrator: Orchestrator, id: string): Promise<Page> {
  // The digest is read first, so that a plan that changes in between leaves a form that is refused.
  const review = await orchestrator.review(id);
  if (review.type !== "plan" && review.type !== "amendment") return closedPage(review);
  const plan = await orchestrator.document(id);
  const [bounds, digest, path] = [boundsOf(plan), digestOf(review), `${reviewPath(id)}/edit`];
  // One form, so that either button sends the changes on both sides.
  const halves = html`<div class="halves edit">
    ${block("Tighten its bounds", boundFields(bounds))} ${block("Edit the document", editor(plan))}
  </div>`;
  return {
    title: `Edit ${review.title.toLowerCase()}`,
    section: "/",
    live: { address: `/live${path}`, version: digest },
    body: html`${reviewHeading(review)}
      <p class="soft">
        Nothing is signed here. The plan is checked again with all your changes, and shown for approval.
        <a href="${reviewPath(id)}">Back to the review</a>
      </p>
      <p id="stale" class="note caution" role="status" hidden>
        This changed after you opened it, so an edit from here is refused.
        <a href="${path}">Edit it as it is now</a>
      </p>
      <div id="signatures" role="status">${signatureWarning(review)}</div>
      ${DRAFT_NOTES} ${form({ id, digest }, bounds.length > 0 ? "tighten" : "edit", halves)}`,
  };
}

/** Somebody may sign while the page is open. */
export async function editUpdate(orchestrator: Orchestrator, id: string): Promise<Update> {
  const review = await orchestrator.review(id);
  return { version: digestOf(review), regions: { signatures: signatureWarning(review) } };
}
