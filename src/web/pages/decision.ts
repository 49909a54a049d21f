import type { Outcome, Review, ReviewAnswer } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { callTitle } from "./calls.js";
import { otherChoices } from "./choices.js";
import { controls } from "./controls.js";
import { COMMENT, confirmed, form, hint, PASSPHRASE, reasonField, submit } from "./forms.js";
import { skipReason } from "./signatures.js";
import { factList } from "./values.js";
import { reviewPath } from "./words.js";

const RESOLUTIONS: Record<string, string> = { done: "Done", retry: "Retry", skip: "Skip" };

/** Stands in place of the form that the local key could not sign. */
function whyNotSigning({ signing }: Review): Content {
  const signer = signing?.signer;
  return signer && !signer.canSign && html`<p class="note quiet">${signer.reason}</p>`;
}

function resolution(review: Review, unlock: Content): Html {
  const { calls, answers } = review;
  const options = calls.map((call) => html`<option value="${call.call}">${callTitle(call)}</option>`);
  const choices = answers.map(
    ({ action, text }) =>
      html`<label class="choice"
        ><input type="radio" name="action" value="${action}" required /><span
          ><strong>${RESOLUTIONS[action]}</strong> ${text}</span
        ></label
      >`,
  );
  // An answer that names the only call does not add up with one that names none.
  const named = calls.length === 1 ? review.signing?.given[0]?.answer.call : undefined;
  return form(review, "resolve", [
    named !== undefined && html`<input type="hidden" name="call" value="${named}" />`,
    calls.length > 1 &&
      html`<label class="field stack"
        >Call
        <select name="call">
          ${options}
          <option value="">Each of the ${calls.length} calls</option>
        </select></label
      >`,
    html`<fieldset>
        <legend>What became of it?</legend>
        ${choices}
      </fieldset>
      <label class="field stack if-done"
        >Its result, as JSON, if later steps need it <textarea name="result" rows="2" class="data"></textarea>
      </label>`,
    COMMENT,
    unlock,
    submit("Resolve"),
  ]);
}

function answerTo(review: Review, { action, text }: ReviewAnswer, unlock: Content): Content {
  const barred = whyNotSigning(review);
  if (action === "approve") {
    if (barred) return barred;
    const then = review.type === "undo" && " Then choose Undo again, to carry it out.";
    if (review.repeats?.needsChoice) return hint("Choose what becomes of the repeats first.");
    const choice = review.repeats?.choice;
    const repeats = choice && html`<input type="hidden" name="repeats" value="${choice}" />`;
    return form(review, "approve", [repeats, unlock, submit("Approve"), hint([text, then]), COMMENT]);
  }
  if (action === "reject")
    return confirmed(review, { verb: "reject", label: "Reject", text, fields: reasonField() });
  // Skipping is signed too, so it has a review of its own, which shows what will still run.
  return review.type === "skip"
    ? barred ||
        form(review, "skip", [
          reasonField(skipReason(review.signing)),
          unlock,
          submit("Skip these calls"),
          hint(text),
        ])
    : html`<a class="button" href="${reviewPath(review.id)}?view=skip">Skip these calls…</a>`;
}

function answers(review: Review, unlock: Content): Content {
  const { id, type } = review;
  if (type === "outcome") return whyNotSigning(review) || resolution(review, unlock);
  const path = reviewPath(id);
  const [first, ...others] = review.answers.map((answer) => answerTo(review, answer, unlock));
  return [
    first,
    (type === "plan" || type === "amendment") &&
      html`<a class="button" href="${path}/edit">Tighten or edit…</a>`,
    others,
    type === "plan" && otherChoices(review),
    type === "skip" && html`<a class="aside small" href="${path}?view=halt">Back to the halt</a>`,
  ];
}

/** `quorum` is what the details say of the signatures that are needed. */
export function decisionPanel(
  review: Review,
  plan: Outcome | undefined,
  needsPassphrase: boolean,
  quorum: Content,
): Html {
  const { digest, signing } = review;
  // Those about the signatures are kept live, in a region of their own.
  const facts = review.facts.filter(
    (fact) => !signing?.facts.some(({ label, text }) => label === fact.label && text === fact.text),
  );
  const more = controls(review, plan);
  // Without this notice a page reloads, which is right for somebody who only waits for the others.
  const hasSigned = signing?.signer?.canSign === false && signing.signer.hasSigned;
  const stale = html`<p id="stale" class="note caution" role="status" hidden>
    This changed after you opened it, so an answer from here is refused.
    <a href="${reviewPath(review.id)}">Show it as it is now</a>
  </p>`;
  return html`<aside class="panel stack" aria-label="Decision and details">
    ${
      (digest !== undefined || more.length > 0) &&
      html`<section class="card decision stack" tabindex="-1" data-stop>
        <h2>${digest ? "Your decision" : "Actions"}</h2>
        ${digest && [!hasSigned && stale, answers(review, needsPassphrase && PASSPHRASE)]} ${more}
        <button type="button" data-sheet aria-expanded="false">More</button>
      </section>`
    }
    <section class="card details stack">
      <h2>Details</h2>
      ${factList(facts, "facts")}
      <div id="quorum">${quorum}</div>
      ${digest && factList([{ label: "Digest", text: html`<code>${digest}</code>` }], "facts")}
    </section>
  </aside>`;
}
