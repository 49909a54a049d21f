import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { query, type Dialect, type Driver, type Script } from "./driver.js";

function attempt(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}

let thisMachine: string | undefined;

/** Names the space in which process ids mean the same. Containers on one host each have their own. */
function machine(): string {
  return (thisMachine ??= [
    hostname(),
    attempt(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()),
    attempt(() => readlinkSync("/proc/self/ns/pid")),
  ].join(" "));
}

function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
  // A killed process still answers until its parent has collected it.
  return /\) Z [^)]*$/.test(attempt(() => readFileSync(`/proc/${pid}/stat`, "utf8")));
}

/** Those of the holders whose lease is current and whose process is not known to be dead. */
export function* livingHolders({ nowMs }: Dialect, holders: Iterable<string>): Script<Set<string>> {
  const living = new Set<string>();
  for (const holder of holders) {
    const [row] = yield* query(
      `SELECT machine, pid FROM leases WHERE holder = ? AND expires_at > ${nowMs}`,
      holder,
    );
    if (row && !(row.machine === machine() && isGone(Number(row.pid)))) living.add(holder);
  }
  return living;
}

/** Tells other processes that whoever runs a plan under this name is alive. */
export class Lease {
  readonly holder: string;
  readonly durationMs: number;
  readonly #driver: Driver;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(driver: Driver, holder: string, durationMs: number) {
    this.#driver = driver;
    this.holder = holder;
    this.durationMs = durationMs;
  }

  get isHeld(): boolean {
    return this.#heartbeat !== undefined;
  }

  /** Runs inside the transaction that first names the holder. */
  *take(): Script<void> {
    const { nowMs } = this.#driver.dialect;
    yield* query(
      `INSERT INTO leases (holder, machine, pid, expires_at) VALUES (?, ?, ?, ${nowMs} + ?)
       ON CONFLICT (holder) DO UPDATE SET expires_at = excluded.expires_at`,
      this.holder,
      machine(),
      process.pid,
      this.durationMs,
    );
    // A beat that fails needs no report: the run's own next write meets the same fault.
    this.#heartbeat ??= setInterval(
      () => void this.#driver.write(this.#renew(), false).catch(() => {}),
      this.durationMs / 4,
    ).unref();
  }

  *#renew(): Script<void> {
    const { nowMs } = this.#driver.dialect;
    yield* query(
      `UPDATE leases SET expires_at = ${nowMs} + ? WHERE holder = ?`,
      this.durationMs,
      this.holder,
    );
  }

  *give(): Script<void> {
    this.stopRenewing();
    yield* query("DELETE FROM leases WHERE holder = ?", this.holder);
  }

  stopRenewing(): void {
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
  }
}
