const NUMBER = /^-?\d+(,\d{3})*(\.\d+)?$/;

/** A number with a point or a comma is found however it is written, and not at the end of a larger one. */
function patternOf(word: string): RegExp | undefined {
  if (!NUMBER.test(word) || !/[.,]/.test(word)) return undefined;
  const [whole, fraction = ""] = word.replaceAll(",", "").split(".");
  const digits = fraction.replace(/0+$/, "");
  const same = digits ? `${whole}\\.${digits}0*(?!\\d)` : `${whole}(\\.0+)?(?![.\\d])`;
  // Quotes, spaces and signs may come before a number, but a letter or a hyphen makes it part of a name.
  return new RegExp(`(?<!\\d)${word.replace(".", "\\.")}|(?<![\\w.]|\\w-)${same}`);
}

/** Tests whether a lower-case text holds every word of a search. */
export function matcherOf(search: string): (text: string) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const patterns = words.map(patternOf);
  return (text) => words.every((word, index) => patterns[index]?.test(text) ?? text.includes(word));
}
