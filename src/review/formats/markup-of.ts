import { count } from "../../util/words.js";
import type { Review, ReviewFact, ReviewFlag } from "../review.js";
import { item, lineOf, list, paragraph, type Item, type Line, type Markup, type Row } from "./markup.js";
import { outlineOf } from "./outline-of.js";
import { linesOf } from "./outline-values.js";
import type {
  OutlineArgument,
  OutlineBatch,
  OutlineBlock,
  OutlineCall,
  OutlineChanges,
  OutlineEntry,
  OutlineRow,
  OutlineStep,
} from "./outline.js";

const LONGEST_INLINE = 80;

const plain = (text: string | undefined): Line => lineOf(["plain", text]);
const code = (text: string): Line => lineOf(["code", text]);

/** Commas keep two flags from reading as one where there is no stylesheet. */
function flagsOf(flags: readonly ReviewFlag[]): Line {
  return lineOf(["strong", flags.join(", "), "flags"]);
}

function omission(omitted: string | undefined): Markup[] {
  return paragraph("omitted", lineOf(["strong", omitted && `${omitted}, not shown here`]));
}

function factItem({ label, text }: ReviewFact): Item {
  return item("fact", lineOf(["label", label], ["plain", text]));
}

function argumentItem({ label, value, inline, text, flags, alarms, notes }: OutlineArgument): Item {
  const lines = linesOf(value, LONGEST_INLINE);
  const shown = lines ? plain(count(lines.length, "line")) : lineOf(["code", inline, "value"]);
  const sources = [
    ...alarms.map((alarm) => item("alarm", lineOf(["strong", alarm]))),
    ...notes.map((note) => item("source", plain(note))),
  ];
  return item(
    "argument",
    [...lineOf(["key", label]), ...shown, ...plain(text), ...flagsOf(flags)],
    [...(lines ? [{ kind: "lines" as const, lines }] : []), ...list(sources)],
  );
}

function changeTable({ items, sides }: OutlineChanges): Markup[] {
  const rows = items.map(({ subject, before, after }) => ({
    names: [],
    cells: [subject, before, after].map(plain),
  }));
  return rows.length > 0
    ? [{ kind: "table", name: "changes", head: ["what", ...sides].map(plain), rows }]
    : [];
}

function rowTable(head: readonly string[], rows: readonly OutlineRow[]): Markup {
  const hasRemarks = rows.some(({ remark }) => remark);
  const rowOf = ({ cells: [number, ...values], isOutside, remark }: OutlineRow): Row => {
    const note = [...flagsOf(isOutside ? ["OUT OF BOUNDS"] : []), ...plain(remark)];
    return {
      names: isOutside ? ["outside"] : [],
      cells: [plain(number), ...values.map(code), ...(hasRemarks ? [note] : [])],
    };
  };
  const titles = [plain(head[0]), ...head.slice(1).map(code), ...(hasRemarks ? [plain("note")] : [])];
  return { kind: "table", name: "rows", head: titles, rows: rows.map(rowOf) };
}

function batchMarkup({ summary, list: values, table, omitted }: OutlineBatch): Markup[] {
  return [
    ...summary.flatMap((sentence) => paragraph("summary", lineOf(["strong", sentence]))),
    ...paragraph("rows", lineOf(["key", values?.label], ["code", values?.values, "value"])),
    ...(table ? [rowTable(table.head, table.rows)] : []),
    ...omission(omitted),
  ];
}

function detailsOf(entry: OutlineEntry): Markup[] {
  return list([...entry.arguments.map(argumentItem), ...entry.facts.map(factItem)]);
}

function entryItem(name: string, entry: OutlineEntry, words: string | undefined, below: Markup[]): Item {
  const { title, tool, reversibility, flags } = entry;
  return {
    names: reversibility ? [name, reversibility] : [name],
    line: [...lineOf(["strong", title], ["code", tool, "tool"], ["plain", words]), ...flagsOf(flags)],
    below,
  };
}

function stepItem(step: OutlineStep): Item {
  const { times, classWords, batch } = step;
  const words = classWords ? `${times}, ${classWords}` : times;
  return entryItem("step", step, words, [...detailsOf(step), ...(batch ? batchMarkup(batch) : [])]);
}

function callItem(call: OutlineCall): Item {
  return entryItem("call", call, call.number, [
    ...paragraph("problem", plain(call.problem)),
    ...changeTable(call.differences),
    ...detailsOf(call),
    ...paragraph("effect", plain(call.effect && `→ ${call.effect}`)),
  ]);
}

function blockMarkup(block: OutlineBlock): Markup[] {
  switch (block.kind) {
    case "warnings":
      return list(
        block.items.map(({ level, text }) =>
          item(level, lineOf(["strong", level === "danger" ? "Danger:" : "Caution:"], ["plain", text])),
        ),
      );
    case "reasons":
      return list(block.items.map((reason) => item("reason", plain(reason))));
    case "sentences":
      return block.items.flatMap((sentence) => paragraph("summary", plain(sentence)));
    case "changes":
      return changeTable(block);
    case "calls":
      return [...list(block.items.map(callItem)), ...omission(block.omitted)];
    case "steps":
      return list(block.items.map(stepItem));
    case "facts":
      return list(block.items.map(factItem));
  }
}

/** Nothing is folded, since the reader has no way to ask for more. */
export function markupOf(review: Review): Markup {
  const { title, goal, headline, parts } = outlineOf(review, true);
  const sections = parts.map(({ name, heading, blocks }): Markup => ({
    kind: "section",
    name,
    heading,
    children: blocks.flatMap(blockMarkup),
  }));
  const children = [
    ...paragraph("goal", code(goal)),
    ...headline.flatMap((sentence) => paragraph("headline", lineOf(["strong", sentence]))),
    ...sections,
  ];
  return { kind: "section", name: "review", heading: title, children };
}
