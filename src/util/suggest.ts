function pairsOf(name: string): Set<string> {
  const padded = ` ${name.toLowerCase().replace(/[^a-z\d]/g, "")} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, index) => padded.slice(index, index + 2)));
}

/** "; did you mean x?" when a known name is close to the one given, and nothing otherwise. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const given = pairsOf(name);
  let best = { name: "", score: 0.55 };
  let looked = 0;
  for (const candidate of known) {
    if (++looked > 500) break;
    const pairs = pairsOf(candidate);
    const score = (2 * [...pairs].filter((pair) => given.has(pair)).length) / (pairs.size + given.size);
    if (score > best.score) best = { name: candidate, score };
  }
  return best.name ? `; did you mean ${best.name}?` : "";
}
