import { visibleText, type Review } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { reviewPath } from "./words.js";

/** What a form acts on. `digest` is that of the review on the same page. */
export type Subject = Pick<Review, "id" | "digest">;

export function form({ id, digest }: Subject, verb: string, content: Content): Html {
  return html`<form class="stack" method="post" action="${reviewPath(id)}/${verb}">
    ${digest && html`<input type="hidden" name="digest" value="${digest}" />`} ${content}
    <p class="note danger lines" role="alert"></p>
  </form>`;
}

export const submit = (label: string, look = "primary"): Html =>
  html`<button type="submit" class="${look}">${label}</button>`;

export const buttons = (all: Content): Html => html`<div class="buttons">${all}</div>`;

export const hint = (text: Content): Html => html`<p class="hint">${text}</p>`;

export function reasonField(given = ""): Html {
  // A field cannot hold the markup that highlights a hidden character.
  const text = given.replace(/[^\n]+/g, (line) => visibleText(line));
  return html`<label class="field stack"
    >Reason
    <textarea name="reason" rows="3" required placeholder="The agent and the log will show this">
${text}</textarea>
  </label>`;
}

export const COMMENT = html`<label class="field stack"
  >Comment, if any
  <textarea name="comment" rows="1" placeholder="Signed with your answer"></textarea>
</label>`;

export const PASSPHRASE = html`<label class="field stack"
  >Passphrase of your key
  <input type="password" name="passphrase" required autocomplete="current-password" />
</label>`;

interface Confirmation {
  verb: string;
  /** Names the button that opens it, and the one that confirms. */
  label: string;
  text: string;
  fields?: Content;
}

/** A button that asks once more, in a dialog, before it acts. */
export function confirmed(subject: Subject, { verb, label, text, fields }: Confirmation): Html {
  const choices = buttons([
    html`<button type="button" data-closes>Back</button>`,
    submit(label, "destructive"),
  ]);
  return html`<button type="button" data-opens="dialog-${verb}">${label}…</button>
    <dialog id="dialog-${verb}" aria-labelledby="title-${verb}">
      <h2 id="title-${verb}">${label}</h2>
      <p class="note caution" role="status" data-when-stale hidden>
        This has changed since you opened it. Go back, to see it as it is now.
      </p>
      ${form(subject, verb, [hint(text), fields, choices])}
    </dialog>`;
}
