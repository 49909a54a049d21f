import { unescaped, type Span } from "./replace.js";
import { valueSpan, type ValueSyntax } from "./value-span.js";

const DATA: ValueSyntax = {
  stop: /[,;\]})\r\n]|["'](?![\p{L}\p{N}])|\\["'nr]| #| \/\//uy,
  number: /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?(?=\.? [a-z]|\.?$)/y,
};

/** The values of the masked keys that stand in quotation marks, as in JSON, Python or a printed Map. */
export function quotedKeyValues(text: string, fields: ReadonlySet<string>): Span[] {
  const spans: Span[] = [];
  const keyEnd = /["']\s*(?::|=>)/g;
  for (let match = keyEnd.exec(text); match; match = keyEnd.exec(text)) {
    const { index } = match;
    const open = index > 0 ? text.lastIndexOf(text[index]!, index - 1) : -1;
    if (open < 0 || !fields.has(unescaped(text.slice(open + 1, index)).toLowerCase())) continue;
    const span = valueSpan(text, keyEnd.lastIndex, DATA, index);
    if (!span) continue;
    spans.push(span);
    keyEnd.lastIndex = span.end;
  }
  return spans;
}
