import type { Outcome, Review } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { block, itemList } from "./layout.js";
import { badge, reviewPath } from "./words.js";

// The parts of a plan's or scope's page that tell what has come of it.

/** Why a run or an undo that this server started could not go on. The journal has no word of it. */
export interface Setback {
  of: "run" | "undo";
  message: string;
}

export function setbackNote({ status }: Review, setback: Setback | undefined): Content {
  const isOvertaken = status === (setback?.of === "run" ? "completed" : "undone");
  return (
    setback &&
    !isOvertaken &&
    html`<p class="note danger lines">The ${setback.of} could not go on. ${setback.message}</p>`
  );
}

/** What the status alone would hide. */
export function standingBadges({ type, status }: Review, plan: Outcome | undefined): Content {
  return [
    plan?.failures?.some(({ account }) => account === "in-doubt") && badge("in doubt", "danger"),
    plan?.isUnderWay && status !== "running" && badge("still at work", "accent"),
    plan?.isPartlyUndone && badge("partly undone", "caution"),
    type === "undo" && badge("undo waits", "caution"),
    type === "cleanup" && badge("clean-up owed", "danger"),
    type === "plan" && status === "halted" && badge("further steps", "accent"),
  ];
}

export function answerSection({ answer }: Review): Content {
  return (
    answer !== undefined &&
    block(
      "The model's answer",
      html`<div id="answer" class="card call stack">
        <blockquote class="lines">${answer}</blockquote>
        <p class="hint">These are the model's own words, and nothing has checked them.</p>
      </div>`,
    )
  );
}

export function relatedSection({ kind, related }: Review): Content {
  const items = related.map(
    (other): Html =>
      html`<a href="${reviewPath(other.id)}">${other.kind === "plan" ? "Plan" : "Scope"} ${other.id}</a>
        ${other.text}`,
  );
  const title = kind === "scope" ? "Its latest plans" : "Related";
  return items.length > 0 && block(title, itemList(items, "card divided related"));
}
