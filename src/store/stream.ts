import { sha256 } from "../util/digest.js";
import { messageOf, RefusedError } from "../util/errors.js";
import type { Script } from "./driver.js";

export interface JournalEvent {
  type: string;
}

/** An event with its time, in milliseconds since 1970. */
export type Timed<Event> = Event & { at: number };

/** An event as it is stored. */
export interface Entry {
  seq: number;
  body: string;
  /** SHA-256 of the previous entry's hash followed by `body`. */
  hash: string;
}

/** What lists show of a stream without folding it. Never used to decide anything. */
export interface Listing {
  status: string;
  /** The digest that waits for a person. */
  waiting: string | undefined;
  expiresAt: number | undefined;
  /** From when on it may need a person, though no event has come to say so. */
  dueAt?: number | undefined;
  summary: object;
  /** Not worked out for a routine event, which changes none of it. */
  details?(this: void): Details;
  /** The event with which its run failed, unless a request tells of that, and how many calls it had tried by then. */
  failure?: { event: JournalEvent; calls: number } | undefined;
}

/** What a list shows beyond the summary, and what it finds a stream by. */
export interface Details {
  shown: object;
  texts: string[];
  tools: string[];
  /** Public keys. */
  signers: string[];
  /** The names of the users whom those keys signed for. */
  users: string[];
  requester: string;
}

/** The state of one plan or scope: a fold over its hash-chained events. */
export abstract class Stream<Event extends JournalEvent = JournalEvent> {
  abstract readonly kind: "plan" | "scope";
  abstract readonly tenant: string | undefined;
  /** Set for a plan that is found again by its conversation. */
  conversation: string | undefined;
  /** Its row in the store. 0 until it has one. */
  number = 0;
  /** The hash of the key that it was submitted with. */
  keyHash: string | undefined;
  seq = 0;
  hash: string;
  /** Set when it holds events that the store did not take. It must then be loaded again. */
  needsReload = false;

  constructor(
    readonly storeId: string,
    readonly id: string,
  ) {
    this.hash = sha256(`${storeId}/${id}`);
  }

  /** Changes the state. `seq` and `hash` are still those of the entry before. */
  protected abstract fold(event: Timed<Event>): void;

  abstract listing(now: number): Listing;

  /** True for the many events of single calls, which change no status and are in no index. */
  abstract isRoutine(event: Event): boolean;

  /** The changes that its new events call for in what all plans share. Each is given once. */
  indexWork(): Script<unknown>[] {
    return [];
  }

  /** Takes a new event, and returns the entry to store. */
  extend(event: Timed<Event>): Entry {
    const body = JSON.stringify(event);
    const hash = sha256(this.hash + body);
    this.fold(event);
    this.hash = hash;
    return { seq: ++this.seq, body, hash };
  }

  /** Takes a stored entry. Throws RefusedError if it is not the next link of the chain. */
  follow({ seq, body, hash }: Entry): Timed<Event> {
    if (seq !== this.seq + 1) throw this.tampered(`event ${this.seq + 1} is missing`);
    if (sha256(this.hash + body) !== hash) throw this.tampered(`event ${seq} does not match its hash`);
    try {
      const event = JSON.parse(body) as Timed<Event>;
      this.fold(event);
      this.seq = seq;
      this.hash = hash;
      return event;
    } catch (error) {
      throw this.tampered(`event ${seq} makes no sense: ${messageOf(error)}`);
    }
  }

  tampered(finding: string): RefusedError {
    return new RefusedError(
      "tampered",
      `The journal of ${this.kind} ${this.id} was changed outside asplanned: ${finding}.`,
    );
  }
}
