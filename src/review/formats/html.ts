import { escapeUTF8 } from "entities/escape";
import { visibleText } from "../../util/visible-text.js";
import type { Review } from "../review.js";
import { markupOf } from "./markup-of.js";
import type { Item, Line, Markup, Piece } from "./markup.js";

function element(tag: string, names: readonly string[], inner: string): string {
  const classes = escapeUTF8(names.map((name) => `asplanned-${name}`).join(" "));
  // A direction of its own keeps a value in a right-to-left script from changing places with its neighbours.
  return `<${tag}${classes && ` class="${classes}"`}${tag === "code" ? ' dir="ltr"' : ""}>${inner}</${tag}>`;
}

const textHtml = (text: string): string =>
  visibleText(escapeUTF8(text), (escaped) => element("mark", ["escaped"], escaped));

function pieceHtml({ style, text, name }: Piece): string {
  const shown = textHtml(text);
  if (style === "plain") return shown;
  if (style === "label" || style === "key")
    return `${element(style === "key" ? "code" : "span", [style], shown)}:`;
  return element(style, name ? [name] : [], shown);
}

const lineHtml = (line: Line): string => line.map(pieceHtml).join(" ");

const container = (tag: string, names: readonly string[], children: readonly string[]): string =>
  element(tag, names, `\n${children.join("\n")}\n`);

const rowHtml = (tag: string, cells: readonly Line[], names: readonly string[] = []): string =>
  element("tr", names, cells.map((cell) => element(tag, [], lineHtml(cell))).join(""));

const itemHtml = ({ names, line, below }: Item): string =>
  element("li", names, [lineHtml(line), ...below.map((each) => write(each))].join("\n"));

function write(markup: Markup, level = 2): string {
  switch (markup.kind) {
    case "section": {
      const children = markup.children.map((child) => write(child, level + 1));
      return container(
        "section",
        [markup.name],
        [element(`h${level}`, [], textHtml(markup.heading)), ...children],
      );
    }
    case "paragraph":
      return element("p", [markup.name], lineHtml(markup.line));
    case "list":
      return container("ul", [], markup.items.map(itemHtml));
    case "table": {
      const rows = markup.rows.map(({ cells, names }) => rowHtml("td", cells, names));
      const head = element("thead", [], rowHtml("th", markup.head));
      return container("table", [markup.name], [head, container("tbody", [], rows)]);
    }
    case "lines":
      return element("pre", [], element("code", ["value"], markup.lines.map(textHtml).join("\n")));
  }
}

/** A review as one HTML element, with no script, form, link or style. All text in it is escaped. */
export function reviewToHtml(review: Review): string {
  return `${write(markupOf(review))}\n`;
}
