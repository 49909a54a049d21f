/** Whatever moves the cursor, reorders text or takes no room: controls, format characters, fillers and lone surrogates. */
const HIDDEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

const SHORT: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** JSON's own notation, so that escaped JSON still parses to the same value. */
function escape(character: string): string {
  const units = character.split("").map((unit) => unit.charCodeAt(0).toString(16).padStart(4, "0"));
  return SHORT[character] ?? `\\u${units.join("\\u")}`;
}

/** Text from a model, a tool or a file as one line, with every hidden character escaped and passed through `mark`. */
export function visibleText(text: string, mark: (escaped: string) => string = (escaped) => escaped): string {
  return text.replace(HIDDEN, (character) => mark(escape(character)));
}
