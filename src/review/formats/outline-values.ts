import type { Json } from "../../util/json.js";
import { count, truncate } from "../../util/words.js";
import { valueText } from "../money.js";
import type { ReviewArgument, ReviewFact } from "../review.js";
import type { OutlineArgument } from "./outline.js";

const LONGEST_DESCRIPTION = 120;
/** Limits only the notes on where values came from. The values, and every alarm, are always shown. */
const MOST_NOTES = 3;

/** An author may choose an argument's name, so anything but a plain one is quoted. */
export const labelOf = (name: string): string => (/^[\w/.$@()-]+$/.test(name) ? name : JSON.stringify(name));

/** The lines of a value that reads better on several: a script, a letter, an object that is wider than `room`. */
export function linesOf(value: Json | undefined, room: number): string[] | undefined {
  if (typeof value === "string") return value.includes("\n") ? value.split("\n") : undefined;
  const isNested =
    typeof value === "object" &&
    value !== null &&
    (!Array.isArray(value) || value.some((each) => typeof each === "object"));
  return isNested && JSON.stringify(value).length > room
    ? JSON.stringify(value, undefined, 2).split("\n")
    : undefined;
}

export function outlineArgument(argument: ReviewArgument): OutlineArgument {
  const { name, template, value = template, decimals, flags, marks } = argument;
  const text = [template !== undefined && "‹…› is filled in", argument.text].filter(Boolean).join(", ");
  const notes = marks.filter(({ source, alarm }) => !alarm && source !== "request").map((mark) => mark.text);
  const more =
    notes.length > MOST_NOTES ? [`and ${count(notes.length - MOST_NOTES, "more value")} like these`] : [];
  return {
    label: labelOf(name),
    value,
    inline: value === undefined ? undefined : valueText(value, decimals),
    text: text && value !== undefined ? `(${text})` : text,
    flags,
    alarms: marks.filter(({ alarm }) => alarm).map((mark) => mark.text),
    notes: [...notes.slice(0, MOST_NOTES), ...more],
  };
}

/** The start of a tool's own description, since its name may say little. */
export function toolWords(tool: string, description = ""): ReviewFact[] {
  const [sentence = ""] = description.trim().split(/(?<=\.)\s|\n/, 1);
  const text = truncate(sentence, LONGEST_DESCRIPTION);
  return text === "" || text === tool ? [] : [{ label: "tool", text }];
}

/** Words that a model or an agent wrote, quoted and named as theirs. */
export function quotedWords(whose: string, words: string | undefined): ReviewFact[] {
  return words === undefined ? [] : [{ label: `${whose} says`, text: JSON.stringify(words) }];
}
