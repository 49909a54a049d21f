import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { query, type Dialect, type Driver, type Script } from "./driver.js";

function readOrEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}

let thisMachine: string | undefined;

/** Identifies the process-id namespace, within which a pid can be checked. Each container on a host has its own. */
function machine(): string {
  return (thisMachine ??= [
    hostname(),
    readOrEmpty(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()),
    readOrEmpty(() => readlinkSync("/proc/self/ns/pid")),
  ].join(" "));
}

function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
  // A killed process stays a zombie, and still accepts signal 0, until its parent reaps it.
  return /\) Z [^)]*$/.test(readOrEmpty(() => readFileSync(`/proc/${pid}/stat`, "utf8")));
}

/** A `silent` holder's lease has expired, but its process may be suspended and resume later. */
export type Liveness = "alive" | "silent" | "gone";

export function* livenessOf({ nowMs }: Dialect, holders: Iterable<string>): Script<Map<string, Liveness>> {
  const found = new Map<string, Liveness>();
  for (const holder of holders) {
    const [row] = yield* query(
      `SELECT machine, pid, expires_at - ${nowMs} AS left_ms FROM leases WHERE holder = ?`,
      holder,
    );
    const hasDied = row?.machine === machine() && isGone(Number(row.pid));
    found.set(holder, !row || hasDied ? "gone" : Number(row.left_ms) > 0 ? "alive" : "silent");
  }
  return found;
}

/** The holders that are no longer alive, and whose plans nobody has looked at since. */
export function* lapsedHolders(dialect: Dialect): Script<string[]> {
  const rows = yield* query<{ holder: string }>("SELECT holder FROM leases WHERE stream_id IS NOT NULL");
  const found = yield* livenessOf(
    dialect,
    rows.map(({ holder }) => holder),
  );
  return [...found].filter(([, liveness]) => liveness !== "alive").map(([holder]) => holder);
}

/** Has the next list look at the plan that this holder had. */
export function* markAbandoned(holder: string): Script<void> {
  yield* query(
    "UPDATE streams SET due_at = 0 WHERE id = (SELECT stream_id FROM leases WHERE holder = ?)",
    holder,
  );
  yield* query("UPDATE leases SET stream_id = NULL WHERE holder = ?", holder);
}

/** A row that is renewed on a timer, to show other processes that the holder is alive. */
export class Lease {
  #renewedAt = 0;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(
    private readonly driver: Driver,
    readonly holder: string,
    readonly durationMs: number,
    private readonly streamId: string | null = null,
  ) {}

  get isHeld(): boolean {
    return this.#heartbeat !== undefined;
  }

  /** Whether it is held, and half of it has passed with no heartbeat, as after the process was suspended. */
  get isFading(): boolean {
    return this.isHeld && Date.now() - this.#renewedAt > this.durationMs / 2;
  }

  /** Takes or renews it, inside a transaction that names the holder. */
  *take(): Script<void> {
    this.#renewedAt = Date.now();
    const { nowMs } = this.driver.dialect;
    yield* query(
      `INSERT INTO leases (holder, machine, pid, expires_at, stream_id) VALUES (?, ?, ?, ${nowMs} + ?, ?)
       ON CONFLICT (holder) DO UPDATE SET expires_at = excluded.expires_at, stream_id = excluded.stream_id`,
      this.holder,
      machine(),
      process.pid,
      this.durationMs,
      this.streamId,
    );
    this.#heartbeat ??= setInterval(() => void this.#renew(), this.durationMs / 4).unref();
  }

  async #renew(): Promise<void> {
    const startedAt = Date.now();
    const sql = `UPDATE leases SET expires_at = ${this.driver.dialect.nowMs} + ?, stream_id = ? WHERE holder = ?`;
    try {
      await this.driver.write(query(sql, this.durationMs, this.streamId, this.holder), false);
      this.#renewedAt = startedAt;
    } catch {
      // The run's own next write meets the same fault, and reports it.
    }
  }

  *give(isAbandoned = false): Script<void> {
    this.stopRenewing();
    if (isAbandoned) yield* markAbandoned(this.holder);
    yield* query("DELETE FROM leases WHERE holder = ?", this.holder);
  }

  stopRenewing(): void {
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
  }
}
