import { visibleText } from "../../util/visible-text.js";
import type { Review } from "../review.js";
import { codeText, fenceFor, proseText } from "./markdown-text.js";
import { markupOf } from "./markup-of.js";
import type { Item, Line, Markup, Piece } from "./markup.js";

function pieceText({ style, text }: Piece, isInTable: boolean): string {
  const shown = (style === "code" || style === "key" ? codeText : proseText)(text, isInTable);
  if (style === "label" || style === "key") return `${shown}:`;
  return style === "strong" && shown ? `**${shown}**` : shown;
}

const lineText = (line: Line, isInTable = false): string =>
  line.map((piece) => pieceText(piece, isInTable)).join(" ");

const rowText = (cells: readonly Line[]): string =>
  `| ${cells.map((cell) => lineText(cell, true)).join(" | ")} |`;

function itemText({ line, below }: Item): string {
  // Only a list can follow a line directly, and be read the same by every parser.
  const rest = below.map(
    (each, index) => `${index === 0 && each.kind === "list" ? "\n" : "\n\n"}${write(each)}`,
  );
  return `- ${lineText(line)}${rest.join("").replace(/\n(?=.)/g, "\n  ")}`;
}

function write(markup: Markup, level = 2): string {
  switch (markup.kind) {
    case "section": {
      const heading = `${"#".repeat(level)} ${proseText(markup.heading, false)}`;
      return [heading, ...markup.children.map((child) => write(child, level + 1))].join("\n\n");
    }
    case "paragraph":
      return lineText(markup.line);
    case "list":
      return markup.items.map(itemText).join("\n");
    case "table": {
      const rule = `|${" --- |".repeat(markup.head.length)}`;
      return [rowText(markup.head), rule, ...markup.rows.map(({ cells }) => rowText(cells))].join("\n");
    }
    case "lines": {
      const text = markup.lines.map((line) => visibleText(line)).join("\n");
      const fence = fenceFor(text, 3);
      return `${fence}\n${text}\n${fence}`;
    }
  }
}

/** A review as GitHub Flavored Markdown. Text from a person, a model or a tool cannot become markup in it. */
export function reviewToMarkdown(review: Review): string {
  return `${write(markupOf(review))}\n`;
}
