import { Document, Scalar, visit } from "yaml";
import {
  getOrCreate,
  RefusedError,
  visibleText,
  type Orchestrator,
  type PlanDocument,
} from "../../internal.js";
import { boundsOf, type Bound } from "../bounds.js";
import { html, type Content, type Html } from "../html.js";
import { buttons, form, hint, submit, type Subject } from "./forms.js";
import { block, type Page } from "./layout.js";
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

function input(bound: Bound): Html {
  const { argument, words, field } = bound;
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
        required
    /></label>`;
  }
  const choices = bound.value.map(
    (choice, index) =>
      html`<label class="choice"
        ><input type="checkbox" name="${field}-${index}" checked />${value(choice)}</label
      >`,
  );
  return html`<fieldset class="bound-list">
    <legend>${label}</legend>
    ${choices}
  </fieldset>`;
}

function tightenForm(subject: Subject, bounds: readonly Bound[]): Content {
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
  return form(subject, "tighten", [groups, buttons(submit("Review the tighter plan"))]);
}

export async function editPage(orchestrator: Orchestrator, id: string): Promise<Page> {
  // The digest is read first, so that a plan that changes in between leaves a form that is refused.
  const review = await orchestrator.review(id);
  if (review.type !== "plan" && review.type !== "amendment")
    throw new RefusedError(
      "state",
      `${review.title} is ${review.status}. Only a plan that waits for approval can be edited.`,
    );
  const plan = await orchestrator.document(id);
  const editor = form(review, "edit", [
    html`<textarea
      name="document"
      class="data"
      rows="26"
      wrap="off"
      spellcheck="false"
      aria-label="The plan, as YAML"
      required
    >
${yamlOf(plan)}</textarea>`,
    buttons(submit("Review the edited plan")),
  ]);
  return {
    title: `Edit ${review.title.toLowerCase()}`,
    section: "/",
    body: html`${reviewHeading(review)}
      <p class="soft">
        Nothing is signed here. The changed plan is checked again, and shown for approval.
        <a href="${reviewPath(id)}">Back to the review</a>
      </p>
      <div class="halves">
        ${block("Tighten its bounds", tightenForm(review, boundsOf(plan)))}
        ${block("Or edit the document", editor)}
      </div>`,
  };
}
