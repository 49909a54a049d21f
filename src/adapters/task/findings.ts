import { cutFinding, type Finding } from "../../internal.js";

const MOST_CHARACTERS = 2_000_000;

/** What an agent has read, for the review to trace a plan's values to. Past a size limit, the oldest are dropped. */
export class Findings {
  readonly #kept: { finding: Finding; size: number }[] = [];
  #size = 0;

  get all(): Finding[] {
    return this.#kept.map(({ finding }) => finding);
  }

  add(finding: Finding): void {
    const kept = { ...finding, result: cutFinding(finding.result ?? null) };
    const size = JSON.stringify(kept).length;
    this.#kept.push({ finding: kept, size });
    for (this.#size += size; this.#size > MOST_CHARACTERS;) this.#size -= this.#kept.shift()!.size;
  }
}
