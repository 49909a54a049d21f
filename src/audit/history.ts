import type { Deps } from "../deps.js";
import type { StoredEvent } from "../state/emitter.js";
import { emptyState, findHead, type AnyState } from "../state/load.js";
import type { Head } from "../store/journal.js";
import type { Entry, Stream } from "../store/stream.js";

export interface History {
  /** Updated as `events` is read: it includes at least the last event yielded, and all of them at the end. */
  state: AnyState;
  events: AsyncGenerator<{ event: StoredEvent; entry: Entry }>;
}

/** A stream's events, each checked against the chain before it is given. */
export function historyOf({ journal }: Pick<Deps, "journal">, head: Head): History {
  const state = emptyState(journal.id, head);
  async function* replay(): History["events"] {
    for await (const page of journal.replay(state as Stream, head)) {
      for (const { event, ...entry } of page)
        yield { event: { ...event, id: state.id, kind: state.kind, seq: entry.seq } as StoredEvent, entry };
    }
  }
  return { state, events: replay() };
}

/** The events of a plan or scope as they are stored, oldest first. Throws RefusedError where the chain breaks. */
export async function* events(deps: Pick<Deps, "journal">, id: string): AsyncGenerator<StoredEvent> {
  // A copy, because the state keeps references into the event.
  for await (const { event } of historyOf(deps, await findHead(deps, id)).events)
    yield structuredClone(event);
}
