import { visibleText } from "../../util/visible-text.js";

// A backslash does not stop a mention, an issue reference or an autolink, which are found after Markdown is parsed. A
// code span does. So only what is known to be harmless stays prose, and all else becomes code.

/** A word, in which quoted text may hold spaces. */
const WORD = /(?:"(?:[^"\\]|\\.){0,2000}"|`[^`]{0,2000}`|[^ ])+/g;
/** Letters, or a number. GitHub takes seven hexadecimal digits for a commit, and `www.` starts a link. */
const HARMLESS =
  /^(?![a-f]{7,}$|www$)(?:[\p{L}\p{M}]+(?:['-][\p{L}\p{M}]+)*|\d{1,6}(?:,\d{3})*(?:\.\d+)?%?|→)$/iu;

/** A run of backticks that is longer than any in the text. */
export function fenceFor(text: string, shortest: number): string {
  const runs = text.match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((longest, run) => Math.max(longest, run.length + 1), shortest));
}

function codeSpan(text: string): string {
  const fence = fenceFor(text, 1);
  // A parser takes one space off each end, unless there is nothing else.
  const pad = /^[ `]|[ `]$/.test(text) && /[^ ]/.test(text) ? " " : "";
  return text && `${fence}${pad}${text}${pad}${fence}`;
}

/** Parsers disagree about a bar inside a table's code span, so there it stands between two spans. */
export function codeText(text: string, isInTable: boolean): string {
  const visible = visibleText(text);
  return (isInTable ? visible.split("|") : [visible]).map(codeSpan).join("\\|");
}

export function proseText(text: string, isInTable: boolean): string {
  const words = (visibleText(text).match(WORD) ?? []).map((word) => {
    const [, before, core, after] = /^(\(?)(.+?)(\)?[.,:;]?)$/.exec(word)!;
    return `${before}${HARMLESS.test(core!) ? core : codeText(core!, isInTable)}${after}`;
  });
  // At the start of a line, `1.` and `1)` would open a list.
  return words.join(" ").replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");
}
