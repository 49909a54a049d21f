import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../util/errors.js";
import { oneAtATime } from "../util/promises.js";
import { query, type Driver, type Script } from "./driver.js";
import { placeOf } from "./journal.js";
import type { Stream } from "./stream.js";

/** An event that the store has held. `restoredAt` is the last restore that had been dealt with by then. */
interface Mark extends Pick<Stream, "id" | "seq" | "hash"> {
  restoredAt: number;
}

const SAVE_AFTER_MS = 1000;

function* readMeta(): Script<{ restoredAt: number; isBehind: boolean }> {
  const rows = yield* query<{ name: string; value: string }>(
    "SELECT name, value FROM meta WHERE name IN ('restored_at', 'behind')",
  );
  const meta = Object.fromEntries(rows.map(({ name, value }) => [name, value]));
  return { restoredAt: Number(meta.restored_at ?? 0), isBehind: meta.behind !== undefined };
}

function setMeta(name: string, value: string): Script<unknown> {
  const sql =
    "INSERT INTO meta (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
  return query(sql, name, value);
}

/** An archived plan has its head, and no events. */
function* holds({ id, seq, hash }: Mark): Script<boolean> {
  const [head] = yield* query<{ number: number; head_seq: number }>(
    "SELECT number, head_seq FROM streams WHERE id = ?",
    id,
  );
  if (!head || head.head_seq < seq) return false;
  const [event] = yield* query<{ hash: string }>(
    "SELECT hash FROM events WHERE place = ?",
    placeOf(head.number, seq),
  );
  return (event?.hash ?? hash) === hash;
}

/** Remembers the store's latest event in a file outside it, and so notices when the store has gone back in time. */
export class Witness {
  readonly #inTurn = oneAtATime();
  /** The last mark that this process saved, in case the file cannot be written. */
  #saved: Mark | undefined;
  #latest: Omit<Mark, "restoredAt"> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #hasWarned = false;

  /** A store in memory has no `file`. */
  constructor(
    private readonly driver: Driver,
    private readonly file: string | undefined,
    private readonly warn: (message: string) => void,
  ) {}

  /** Called after each commit. It is saved within a second. */
  note({ id, seq, hash }: Stream): void {
    if (!this.file) return;
    this.#latest = { id, seq, hash };
    this.#timer ??= setTimeout(() => void this.isBehind().catch(() => {}), SAVE_AFTER_MS).unref();
  }

  /** Whether the store lacks what it is known to have held. If not, what has been noted is saved. */
  isBehind(): Promise<boolean> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.file ? this.#inTurn(() => this.#checkAndSave()) : Promise.resolve(false);
  }

  /** Saves what has been noted. A store that cannot be reached has shown that elsewhere. */
  async save(): Promise<void> {
    if (this.#latest) await this.isBehind().catch(() => {});
  }

  /** From now on the store counts as it is, on every machine. */
  async accept(): Promise<void> {
    const at = Math.max(Date.now(), ...this.#marks().map(({ restoredAt }) => restoredAt + 1));
    const script = function* (): Script<void> {
      yield* setMeta("restored_at", String(at));
      yield* query("DELETE FROM meta WHERE name = 'behind'");
    };
    await this.#inTurn(() => this.driver.write(script()));
  }

  async #checkAndSave(): Promise<boolean> {
    // Read before the store is, so that no mark is newer than what the store shows.
    const [marks, latest] = [this.#marks(), this.#latest];
    // What has been noted may be from before a restore that another machine has dealt with since.
    const noted = latest && { ...latest, restoredAt: marks[0]?.restoredAt ?? 0 };
    const look = function* (): Script<{ restoredAt: number; isBehind: boolean; holdsLatest: boolean }> {
      const meta = yield* readMeta();
      const { restoredAt } = meta;
      const holdsLatest = noted !== undefined && (yield* holds(noted));
      let isBehind = meta.isBehind || (noted?.restoredAt === restoredAt && !holdsLatest);
      for (const mark of marks)
        isBehind ||=
          mark.restoredAt > restoredAt || (mark.restoredAt === restoredAt && !(yield* holds(mark)));
      return { restoredAt, isBehind, holdsLatest };
    };
    const { restoredAt, isBehind, holdsLatest } = await this.driver.read(look());
    if (this.#latest === latest) this.#latest = undefined;
    // The store itself then says so, to machines that never saw the later state.
    if (isBehind) await this.driver.write(setMeta("behind", "true"));
    else if (holdsLatest) this.#write({ ...latest!, restoredAt });
    return isBehind;
  }

  #marks(): Mark[] {
    try {
      return [JSON.parse(readFileSync(this.file!, "utf8")) as Mark];
    } catch {
      return this.#saved ? [this.#saved] : [];
    }
  }

  #write(mark: Mark): void {
    const file = this.file!;
    const draft = `${file}.${randomUUID()}`;
    this.#saved = mark;
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      writeFileSync(draft, JSON.stringify(mark), { mode: 0o600 });
      renameSync(draft, file);
    } catch (error) {
      if (!this.#hasWarned) this.warn(`A restore of the store may go unnoticed here: ${messageOf(error)}`);
      this.#hasWarned = true;
    }
  }
}
