import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../util/errors.js";
import { oneAtATime } from "../util/promises.js";
import { query, type Driver, type Script } from "./driver.js";
import type { Stream } from "./stream.js";

/** An event that the store has held. `restoredAt` is the last restore that had been dealt with by then. */
interface Mark extends Pick<Stream, "id" | "seq" | "hash"> {
  restoredAt: number;
}

const SAVE_AFTER_MS = 1000;

export const BEHIND =
  "The store has gone back in time, as after a restore, so it may not know of every call, and its approvals may have been used already. Nothing runs until somebody has run `asplanned restored`.";

function setMeta(name: string, value: string): Script<unknown> {
  const sql =
    "INSERT INTO meta (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
  return query(sql, name, value);
}

/** What the store says of restores, and which of these events it holds. An archived plan has its head, and no events. */
function* look(marks: readonly Mark[]): Script<{ restoredAt: number; isMarked: boolean; held: Mark[] }> {
  const events = marks.map(
    (_, index) => `SELECT '${index}', (SELECT hash FROM events WHERE place = number * 4294967296 + ?)
      FROM streams WHERE id = ? AND head_seq >= ?`,
  );
  const rows = yield* query<{ name: string; value: string | null }>(
    ["SELECT name, value FROM meta WHERE name IN ('restored_at', 'behind')", ...events].join(" UNION ALL "),
    ...marks.flatMap(({ id, seq }) => [seq, id, seq]),
  );
  const found = new Map(rows.map(({ name, value }) => [name, value]));
  return {
    restoredAt: Number(found.get("restored_at") ?? 0),
    isMarked: found.has("behind"),
    held: marks.filter(({ hash }, index) => [hash, null].includes(found.get(String(index))!)),
  };
}

/** Remembers the store's latest event in a file outside it, and so notices when the store has gone back in time. */
export class Witness {
  readonly #inTurn = oneAtATime();
  /** The last mark that this process saved, in case the file cannot be written. */
  #saved: Mark | undefined;
  #latest: Omit<Mark, "restoredAt"> | undefined;
  /** A check that has not begun, which all who ask meanwhile share. */
  #nextCheck: Promise<boolean> | undefined;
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
    if (!this.file) return Promise.resolve(false);
    return (this.#nextCheck ??= this.#inTurn(() => {
      this.#nextCheck = undefined;
      return this.#checkAndSave();
    }));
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
    const { restoredAt, isMarked, held } = await this.driver.read(look(noted ? [...marks, noted] : marks));
    const isLost = (mark: Mark): boolean => mark.restoredAt === restoredAt && !held.includes(mark);
    const isBehind =
      isMarked ||
      (noted !== undefined && isLost(noted)) ||
      marks.some((mark) => mark.restoredAt > restoredAt || isLost(mark));
    if (this.#latest === latest) this.#latest = undefined;
    // The store itself then says so, to machines that never saw the later state.
    if (isBehind) await this.driver.write(setMeta("behind", "true"));
    else if (noted && held.includes(noted)) this.#write({ ...latest!, restoredAt });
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
