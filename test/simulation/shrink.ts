const REQUIRED = "plan plans steps rows faults events id tool members do ref kind step changes".split(" ");

/** Each copy of a value with one element or optional key left out, the outermost first. */
function* smaller(value, isPlain = false) {
  if (typeof value !== "object") return;
  if (Array.isArray(value)) {
    for (const index of value.keys()) yield value.toSpliced(index, 1);
    for (const [index, each] of value.entries())
      for (const less of smaller(each, isPlain)) yield value.with(index, less);
    return;
  }
  for (const key of Object.keys(value)) {
    const { [key]: _, ...rest } = value;
    if (!REQUIRED.includes(key) && !(isPlain && ["amount", "max"].includes(key))) yield rest;
  }
  for (const [key, each] of Object.entries(value)) {
    // A row needs its amount, and a scope its bound.
    for (const less of smaller(each, key === "rows" || key === "scopes")) yield { ...value, [key]: less };
  }
}

/** Leaves things out for as long as the history still fails. */
export async function shrink<History>(history: History, stillFails: (history: History) => Promise<boolean>) {
  for (let hasShrunk = true; hasShrunk;) {
    hasShrunk = false;
    let candidates: History[] = [...smaller(history)];
    for (let index = 0; index < candidates.length;) {
      if (await stillFails(candidates[index])) {
        history = candidates[index];
        candidates = [...smaller(history)];
        hasShrunk = true;
      } else index++;
    }
  }
  return history;
}
