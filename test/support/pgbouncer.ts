import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { freePort, sql } from "./postgres.js";
import { scratch } from "./shop.js";

export const pgbouncer = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "pgbouncer"))
  .find(existsSync);

/** A PgBouncer on loopback in front of the database, until the test ends. Gives the URL that goes through it. */
export async function startPooler(store: string, mode: string, size: number) {
  const url = new URL(store);
  const port = await freePort();
  const file = join(scratch(), "pgbouncer.ini");
  const password = url.password && `password=${decodeURIComponent(url.password)}`;
  const lines = [
    "[databases]",
    `* = host=${url.hostname} port=${url.port || 5432} user=${url.username} ${password}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = any",
    `pool_mode = ${mode}`,
    `default_pool_size = ${size}`,
    // So that a client seldom gets the same session twice.
    "server_round_robin = 1",
  ];
  writeFileSync(file, lines.join("\n"));
  // It refuses to run as root.
  const child = spawn(pgbouncer!, process.getuid?.() === 0 ? ["-u", "nobody", file] : [file], {
    stdio: "ignore",
  });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  url.host = `127.0.0.1:${port}`;
  await vi.waitFor(() => sql(url.href, "SELECT"), 30_000);
  return url.href;
}
