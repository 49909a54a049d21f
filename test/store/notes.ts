import { onTestFinished } from "vitest";
import { Stream } from "../../dist/store/stream.js";
import { createDeps } from "../../dist/deps.js";

/** The smallest stream: a list of texts, of which the last is its status. */
export class Notes extends Stream {
  static EXPIRY = 5_000_000_000_000;
  kind = "plan";
  texts: string[] = [];

  fold({ text }) {
    this.texts.push(text);
  }

  isRoutine() {
    return false;
  }

  listing() {
    const status = this.texts.at(-1);
    const waits = status === "pending";
    return {
      status,
      waiting: waits ? "digest" : undefined,
      expiresAt: waits ? Notes.EXPIRY : undefined,
      summary: {},
    };
  }
}

/** A connection of its own to the store, as another process would have. */
export async function openJournal(store: string) {
  const { journal } = await createDeps({ store });
  onTestFinished(() => journal.driver.close());
  return {
    journal,
    driver: journal.driver,
    create: async (id: string) => {
      const notes = new Notes(journal.id, id);
      await journal.create(notes, undefined, (transaction) =>
        transaction.append(notes, { type: "note", text: "first" }),
      );
      return notes;
    },
    load: async (id: string) => {
      const notes = new Notes(journal.id, id);
      await journal.load(notes, await journal.head({ id }));
      return notes;
    },
    write: (notes: Notes, ...texts: string[]) =>
      journal.commit([notes], (transaction) =>
        texts.forEach((text) => transaction.append(notes, { type: "note", text })),
      ),
  };
}
