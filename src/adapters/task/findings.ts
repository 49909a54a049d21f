import type { Finding } from "../../internal.js";

const LONGEST_RESULT = 200_000;
const MOST_CHARACTERS = 2_000_000;

/** What an agent has read, for the review to trace a plan's values to. Past a size limit, the oldest are dropped. */
export class Findings {
  readonly #kept: { finding: Finding; size: number }[] = [];
  #size = 0;

  get all(): Finding[] {
    return this.#kept.map(({ finding }) => finding);
  }

  add(finding: Finding): void {
    const text = JSON.stringify(finding.result ?? null);
    const result =
      text.length > LONGEST_RESULT ? text.slice(0, LONGEST_RESULT) : structuredClone(finding.result);
    const size = Math.min(text.length, LONGEST_RESULT) + JSON.stringify(finding.args).length;
    this.#kept.push({ finding: { ...finding, result }, size });
    for (this.#size += size; this.#size > MOST_CHARACTERS;) this.#size -= this.#kept.shift()!.size;
  }
}
