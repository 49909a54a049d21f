import { escapeToBuffer } from "hono/utils/html";
import { visibleText } from "../internal.js";

/** Markup that `html` made. Nothing else can be one, so nothing else reaches a page unescaped. */
class Html {
  constructor(private readonly markup: string) {}

  toString(): string {
    return this.markup;
  }
}

export type { Html };
export type Content = Html | string | number | false | undefined | readonly Content[];

const inAttribute = (escaped: string): string => escaped;
const inText = (escaped: string): string =>
  escaped === "\\n" ? "\n" : `<mark class="unseen" title="A hidden character">${escaped}</mark>`;

function render(content: Content, mark: (escaped: string) => string): string {
  if (content === undefined || content === false) return "";
  if (typeof content === "string") {
    const escaped: [string] = [""];
    escapeToBuffer(content, escaped);
    return visibleText(escaped[0], mark);
  }
  if (typeof content === "number" || content instanceof Html) return content.toString();
  return content.map((each) => render(each, mark)).join("");
}

/** Escapes each value, and shows its hidden characters. Attribute values must stand in quotes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  let markup = "";
  let isInTag = false;
  for (const [index, part] of parts.entries()) {
    const [opens, closes] = [part.lastIndexOf("<"), part.lastIndexOf(">")];
    if (opens !== closes) isInTag = opens > closes;
    markup += part + render(values[index], isInTag ? inAttribute : inText);
  }
  return new Html(markup);
}
