import { getOrCreate } from "../../util/maps.js";

/** Counts a step's failures in a row, in the order in which its calls started. Refusals often return before successes. */
export class FailureStreaks {
  /** By step: how many calls have started, and the length of each streak under its first and its last place. */
  readonly #steps = new Map<string, { started: number; lengths: Map<number, number> }>();

  /** Notes that a call starts. The function notes that it has failed, and gives the length of its streak. */
  start(step: string): () => number {
    const calls = getOrCreate(this.#steps, step, () => ({ started: 0, lengths: new Map<number, number>() }));
    const place = calls.started++;
    return () => {
      const { lengths } = calls;
      const [before, after] = [lengths.get(place - 1) ?? 0, lengths.get(place + 1) ?? 0];
      const length = before + 1 + after;
      lengths.set(place - before, length).set(place + after, length);
      return length;
    };
  }
}
