// What a person has read and signed of one plan. With the world, it is all that the laws know.
import type { Plan, Row } from "./history.js";

export const nameOf = (tool: string, { ref, amount }: Row) => `${tool}(${ref}, ${amount})`;

function nameOfShown({ tool, arguments: shown }) {
  return nameOf(tool, Object.fromEntries(shown.map(({ name, value }) => [name, value])) as Row);
}

/** The calls that a review lists as to be sent. A preview lists them only if it has read something. */
function dueIn({ preview, sections, calls }): string[] {
  if (preview?.total > 0) return preview.writes.map(nameOfShown);
  const rows = sections[0].steps.flatMap(({ tool, batch, arguments: shown }) => {
    const shared = Object.fromEntries(shown.map(({ name, value }) => [name, value]));
    return (batch?.rows ?? [])
      .filter(({ status }) => status === "due" || (status === "outside" && !preview))
      .map(({ values }) => nameOf(tool, { ...shared, ...values }));
  });
  return [...rows, ...calls.map(nameOfShown)];
}

/** A review of the whole plan, with the choice that it was made under, and how the world stood then. */
export interface Reading {
  review;
  repeats: string | undefined;
  /** How many attempts the world had seen. */
  since: number;
  read: Row[];
}

export class Ledger {
  /** A review that has been read, and not signed yet. */
  reading?: Reading;
  /** The totals of the last signed review, and how many attempts the world had seen by then. */
  bound?: { totals; since: number };
  /** The last signed review of the whole plan. */
  approval?: {
    since: number;
    due: Set<string>;
    isPreview: boolean;
    /** What the read gave when it was previewed. */
    read: Row[];
    outside: Set<string>;
    saysAgain: boolean;
    skipsRepeats: boolean;
  };
  /** The calls that an amendment admitted, or the approval though they were out of bounds. */
  readonly admitted = new Set<string>();
  /** By name, the calls that a halt showed as repeats, and how many attempts the world had seen when they were signed. */
  readonly signedRepeats = new Map<string, number>();
  /** The references of the rows of which a person dropped or skipped a call. */
  readonly dropped = new Set<string>();
  /** The references of rows that were left out, and that a halt has admitted since. Their later calls are in its totals. */
  readonly revived = new Set<string>();
  /** Attempts before this one no longer keep the lock, since the plan expired after them. */
  lockedFrom = 0;
  isExpired = false;
  wasRenewed = false;

  constructor(
    readonly plan: Plan,
    readonly id: string,
  ) {}

  approve({ review, repeats, since, read }: Reading) {
    const outside = review.outside?.action === "admit" ? review.calls : (review.preview?.outside ?? []);
    this.approval = {
      since,
      due: new Set(dueIn(review)),
      isPreview: review.preview !== undefined,
      read,
      outside: new Set(outside.map(nameOfShown)),
      saysAgain: review.headline.some((sentence) => /ALREADY by plan.* AGAIN/.test(sentence)),
      skipsRepeats: repeats === "skip",
    };
    for (const call of outside) {
      if (review.outside?.action === "admit") this.admitted.add(nameOfShown(call));
      else this.dropped.add(call.arguments.find(({ name }) => name === "ref").value);
    }
    this.isExpired = false;
  }

  admit({ calls }, since: number) {
    for (const call of calls) {
      this.admitted.add(nameOfShown(call));
      if (/sent by plan/.test(call.problem))
        this.revived.add(call.arguments.find(({ name }) => name === "ref").value);
      if (/sent by/.test(call.problem)) this.signedRepeats.set(nameOfShown(call), since);
    }
  }
}
