import type { Outcome, Review, ReviewAnswer } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { callTitle } from "./calls.js";
import { otherChoices } from "./choices.js";
import { COMMENT, confirmed, form, hint, PASSPHRASE, REASON, submit } from "./forms.js";
import { factList } from "./values.js";
import { reviewPath } from "./words.js";

const RESOLUTIONS: Record<string, string> = { done: "Done", retry: "Retry", skip: "Skip" };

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
  return form(review, "resolve", [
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
  if (action === "approve") {
    const then = review.type === "undo" && " Then choose Undo again, to carry it out.";
    if (review.repeats?.needsChoice) return hint("Choose what becomes of the repeats first.");
    const choice = review.repeats?.choice;
    const repeats = choice && html`<input type="hidden" name="repeats" value="${choice}" />`;
    return form(review, "approve", [repeats, unlock, submit("Approve"), hint([text, then]), COMMENT]);
  }
  if (action === "reject")
    return confirmed(review, { verb: "reject", label: "Reject", text, fields: REASON });
  // Skipping is signed too, so it has a review of its own, which shows what will still run.
  return review.type === "skip"
    ? form(review, "skip", [REASON, unlock, submit("Skip these calls"), hint(text)])
    : html`<a class="button" href="${reviewPath(review.id)}?view=skip">Skip these calls…</a>`;
}

function answers(review: Review, unlock: Content): Content {
  const { id, type } = review;
  if (type === "outcome") return resolution(review, unlock);
  const path = reviewPath(id);
  const [first, ...others] = review.answers.map((answer) => answerTo(review, answer, unlock));
  return [
    first,
    (type === "plan" || type === "amendment") &&
      html`<a class="button" href="${path}/edit">Tighten or edit…</a>`,
    others,
    type === "plan" && otherChoices(review),
    type === "skip" && html`<a class="aside small" href="${path}">Back to the halt</a>`,
  ];
}

/** The actions that need no signature. */
function controls({ id, kind, type, status }: Review, plan: Outcome | undefined): Content[] {
  if (kind === "scope") {
    const text = "Plans that run under it halt at their next write.";
    return status === "approved"
      ? [confirmed({ id }, { verb: "revoke", label: "Revoke", text, fields: REASON })]
      : [];
  }
  if (!plan) return [];
  const isIdle = type === "none" && status !== "running";
  const isUnfinished =
    status === "approved" || status === "running" || (status === "failed" && plan.expiresAt !== undefined);
  const run = form({ id }, "run", [
    submit(
      plan.calls.reads + plan.calls.undoable + plan.calls.irreversible > 0 || plan.failures
        ? "Resume"
        : "Run",
    ),
    hint("Runs it in this server. Leave this if an agent, a worker or a command is waiting to run it."),
  ]);
  const undo = "Ends the run and reverses its undoable calls, newest first. What cannot be undone stays.";
  const cancel = "Calls in flight finish, the plan's clean-up runs, and nothing else starts.";
  return [
    isIdle && isUnfinished && run,
    plan.isRenewable &&
      form({ id }, "renew", [submit("Renew"), hint("Asks for it again. It goes on from where it stands.")]),
    (isIdle || type === "amendment") &&
      status !== "undone" &&
      plan.calls.undoable > 0 &&
      confirmed({ id }, { verb: "undo", label: "Undo", text: undo }),
    type === "none" &&
      isUnfinished &&
      confirmed({ id }, { verb: "cancel", label: "Cancel the run", text: cancel, fields: REASON }),
  ].filter(Boolean);
}

export function decisionPanel(review: Review, plan: Outcome | undefined, needsPassphrase: boolean): Html {
  const { digest, facts } = review;
  const more = controls(review, plan);
  const stale = html`<p id="stale" class="note caution" role="status" hidden>
    This changed after you opened it, so an answer from here is refused.
    <a href="${reviewPath(review.id)}">Show it as it is now</a>
  </p>`;
  return html`<aside class="panel stack" aria-label="Decision and details">
    ${
      (digest !== undefined || more.length > 0) &&
      html`<section class="card decision stack" tabindex="-1" data-stop>
        <h2>${digest ? "Your decision" : "Actions"}</h2>
        ${digest && [stale, answers(review, needsPassphrase && PASSPHRASE)]} ${more}
        <button type="button" data-sheet aria-expanded="false">More</button>
      </section>`
    }
    <section class="card details stack">
      <h2>Details</h2>
      ${factList(facts, "facts")}
      ${digest && factList([{ label: "Digest", text: html`<code>${digest}</code>` }], "facts")}
    </section>
  </aside>`;
}
