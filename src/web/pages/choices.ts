import type { Review } from "../../internal.js";
import { html, type Content } from "../html.js";
import { reviewPath } from "./words.js";

/** Links to the review of a waiting plan under another choice. Each choice changes the totals, so each has its own page. */
export function otherChoices({ id, repeats, outside, preview }: Review): Content {
  const link = (label: string, admits: boolean, choice: string | undefined): Content => {
    const view = [outside && (admits ? "admit" : "drop"), choice && `${choice}-repeats`]
      .filter(Boolean)
      .join();
    return html`<a class="button" href="${reviewPath(id)}${view && `?view=${view}`}">${label}</a>`;
  };
  const admits = outside?.action === "admit";
  return [
    repeats && repeats.choice !== "skip" && link("Skip the repeats…", admits, "skip"),
    repeats && repeats.choice !== "send" && link("Send the repeats again…", admits, "send"),
    outside && link(`${admits ? "Drop" : "Admit"} what is out of bounds…`, !admits, repeats?.choice),
    preview &&
      html`<a class="aside small" href="${reviewPath(id)}?view=bounds"
        >Sign the bounds alone, without today's data</a
      >`,
  ];
}
