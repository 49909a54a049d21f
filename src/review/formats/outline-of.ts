import { count } from "../../util/words.js";
import type { Review, ReviewCall, ReviewPreview, ReviewSection, ReviewStep } from "../review.js";
import { outlineBatch } from "./outline-batch.js";
import { labelOf, outlineArgument, quotedWords, toolWords } from "./outline-values.js";
import type { Outline, OutlineBlock, OutlineCall, OutlinePart, OutlineStep } from "./outline.js";

/** A long goal must not push the totals off the screen. It is prose, and decides nothing. */
const LONGEST_GOAL = 240;
const FIRST_WRITES = 20;

const CLASS_WORDS = { irreversible: undefined, undoable: "can be undone", reversible: "read-only" };

const CALL_HEADINGS: Partial<Record<Review["type"], string>> = {
  amendment: "What differs from the approved plan",
  plan: "Out of bounds, and answered with the plan",
  skip: "What is dropped",
  outcome: "Failed or in doubt",
  undo: "What is undone",
};

export const callsHeading = ({ type }: Review): string => CALL_HEADINGS[type] ?? "Calls";

function outlineStep(step: ReviewStep, isWhole: boolean): OutlineStep {
  const { id, name = id, tool, reversibility, flags, times, batch } = step;
  return {
    title: name,
    // A scope's entry is named by its tool.
    tool: step.name === tool ? "" : tool,
    reversibility,
    flags,
    times,
    classWords: CLASS_WORDS[reversibility],
    arguments: step.arguments.map(outlineArgument),
    facts: [
      ...(reversibility === "irreversible" ? toolWords(tool, step.description) : []),
      ...step.conditions,
      ...quotedWords("author", step.why),
    ],
    batch: batch && outlineBatch(batch, isWhole),
  };
}

function outlineCall(call: ReviewCall): OutlineCall {
  const { title, tool, reversibility, flags, problem, effect } = call;
  return {
    title,
    tool: tool && labelOf(tool),
    reversibility,
    flags,
    number: call.call === undefined ? undefined : `call ${call.call}`,
    problem,
    differences: { items: call.differences, sides: ["approved", "proposed"] },
    arguments: call.arguments.map(outlineArgument),
    facts: [
      ...(call.kind && call.step === undefined ? toolWords(tool, call.description) : []),
      ...quotedWords("agent", call.note),
    ],
    effect,
  };
}

function sectionPart(
  { key, title, steps, folded }: ReviewSection,
  review: Review,
  isWhole: boolean,
): OutlinePart {
  const items = steps.filter((step) => isWhole || !step.folded).map((step) => outlineStep(step, isWhole));
  return {
    name: key === "onFailure" ? "rollback" : key,
    heading: title,
    // A plan's main steps need no heading, except where they are what is left after skipping.
    isPlain: key === "steps" && review.type !== "skip",
    blocks: [{ kind: "steps", items, folded: isWhole ? undefined : folded }],
  };
}

/** A part of one block, or none if that block is empty. */
function partOf(name: string, heading: string, block: OutlineBlock, isPlain = false): OutlinePart[] {
  return block.items.length > 0 ? [{ name, heading, isPlain, blocks: [block] }] : [];
}

function previewParts({ summary, outside, writes, total }: ReviewPreview, isWhole: boolean): OutlinePart[] {
  const first = (calls: ReviewCall[]): OutlineCall[] =>
    calls.slice(0, isWhole ? Infinity : FIRST_WRITES).map(outlineCall);
  const items = first(writes);
  const omitted = total > items.length ? `and ${count(total - items.length, "more write")}` : undefined;
  const blocks: OutlineBlock[] = [
    { kind: "sentences", items: summary },
    { kind: "calls", items, omitted },
  ];
  return [
    { name: "preview", heading: "With today's data", blocks },
    ...partOf("out-of-bounds", "Out of bounds", { kind: "calls", items: first(outside) }),
  ];
}

/** With `isWhole`, reads are unfolded, and every row that the review holds is listed. */
export function outlineOf(review: Review, isWhole: boolean): Outline {
  const { title, revision, goal, headline, warnings, reasons, changes, preview, digest } = review;
  const facts = [...review.facts, ...(digest === undefined ? [] : [{ label: "Digest", text: digest }])];
  const isCut = goal.length > LONGEST_GOAL && !isWhole;
  return {
    title: revision > 1 ? `${title}, revision ${revision}` : title,
    goal: isCut ? `${JSON.stringify(goal.slice(0, LONGEST_GOAL))}…` : JSON.stringify(goal),
    headline,
    parts: [
      ...partOf("warnings", "Warnings", { kind: "warnings", items: warnings }, true),
      ...partOf("reasons", "Why you are asked", { kind: "reasons", items: reasons }),
      ...partOf("changed", "Changed from the last revision", {
        kind: "changes",
        items: changes,
        sides: ["was", "now"],
      }),
      ...partOf("calls", callsHeading(review), { kind: "calls", items: review.calls.map(outlineCall) }, true),
      ...review.sections.map((section) => sectionPart(section, review, isWhole)),
      ...partOf("progress", "Progress", { kind: "facts", items: review.progress }, true),
      ...(preview ? previewParts(preview, isWhole) : []),
      ...partOf("details", "Details", { kind: "facts", items: facts }, true),
    ],
  };
}
