import type { Reversibility } from "../../plan/tool-contract.js";
import type { Json } from "../../util/json.js";
import type { ReviewChange, ReviewFact, ReviewFlag, ReviewWarning } from "../review.js";

// What a reader is shown of a review, and in which order. The terminal, Markdown and HTML only lay this out, so none of
// them can leave out what another says. Its strings are still raw.

export interface OutlineArgument {
  label: string;
  value: Json | undefined;
  /** The value on one line. */
  inline: string | undefined;
  text: string;
  flags: ReviewFlag[];
  /** Where its values came from: what must stand out, and the rest. */
  alarms: string[];
  notes: string[];
}

export interface OutlineRow {
  /** Its number, and then its values as JSON. */
  cells: string[];
  isOutside: boolean;
  remark: string | undefined;
}

export interface OutlineBatch {
  summary: string[];
  /** A few rows of one value each, which need no table. */
  list?: { label: string; values: string };
  table?: { head: string[]; rows: OutlineRow[] };
  /** Such as `and 993 more rows`. */
  omitted?: string | undefined;
}

/** What a step and a call have in common. */
export interface OutlineEntry {
  title: string;
  tool: string;
  reversibility: Reversibility | undefined;
  flags: ReviewFlag[];
  arguments: OutlineArgument[];
  facts: ReviewFact[];
}

export interface OutlineStep extends OutlineEntry {
  times: string;
  /** For a class that has no flag. */
  classWords: string | undefined;
  batch: OutlineBatch | undefined;
}

export interface OutlineCall extends OutlineEntry {
  /** Such as `call 3`. */
  number: string | undefined;
  problem: string;
  differences: OutlineChanges;
  effect: string;
}

export interface OutlineChanges {
  items: ReviewChange[];
  /** The words for `before` and `after`. */
  sides: [string, string];
}

export type OutlineBlock =
  | { kind: "warnings"; items: ReviewWarning[] }
  | { kind: "reasons" | "sentences"; items: string[] }
  | ({ kind: "changes" } & OutlineChanges)
  | { kind: "calls"; items: OutlineCall[]; omitted?: string | undefined }
  | { kind: "steps"; items: OutlineStep[]; folded: string | undefined }
  | { kind: "facts"; items: ReviewFact[] };

export interface OutlinePart {
  /** It is also a class name of the HTML, so it must not change. */
  name: string;
  heading: string;
  /** The part is plain enough to go without its heading, where room is short. */
  isPlain?: boolean;
  blocks: OutlineBlock[];
}

export interface Outline {
  title: string;
  /** In quotes. */
  goal: string;
  headline: string[];
  parts: OutlinePart[];
}
