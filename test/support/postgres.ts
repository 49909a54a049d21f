import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";

/** The folder that holds `initdb` and `pg_ctl`, if Postgres is installed. */
export const binaries = [
  ...(process.env.PATH ?? "").split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
].find((folder) => ["initdb", "pg_ctl", "postgres"].every((name) => existsSync(join(folder, name))));

/** Postgres refuses to run as root. */
function run(name: string, ...args: string[]) {
  const command = [join(binaries!, name), ...args];
  if (process.getuid?.() === 0) command.unshift("runuser", "-u", "postgres", "--");
  return promisify(execFile)(command[0]!, command.slice(1), { cwd: tmpdir() });
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export interface Cluster {
  url: string;
  start(): Promise<unknown>;
  /** `immediate` is a crash: the next start recovers from the log. */
  stop(mode?: "fast" | "immediate"): Promise<unknown>;
  remove(): Promise<void>;
}

/** A throwaway Postgres on loopback. `settings` are lines such as `fsync=off`. */
export async function startCluster(settings: string[] = []): Promise<Cluster> {
  const folder = join(tmpdir(), `asplanned-postgres-${randomUUID()}`);
  const port = await freePort();
  const options = [`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", ...settings];
  const flags = options.map((option) => `-c ${option}`).join(" ");
  const control = (...args: string[]) => run("pg_ctl", "-D", folder, "-w", ...args);
  await run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "-N", "-D", folder);
  const cluster: Cluster = {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    start: () => control("-l", join(folder, "log"), "-o", flags, "start"),
    stop: (mode = "fast") => control("-m", mode, "stop"),
    async remove() {
      if (existsSync(join(folder, "postmaster.pid"))) await cluster.stop("immediate");
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await cluster.start();
  return cluster;
}

/** Runs one statement on a connection of its own, and returns its rows. */
export async function sql(url: string, text: string, values: unknown[] = []) {
  const client = new pg.Client(url);
  client.on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** An empty database on the server. */
export async function createDatabase(server: string) {
  const name = `asplanned_test_${randomUUID().replaceAll("-", "")}`;
  await sql(server, `CREATE DATABASE ${name}`);
  const url = new URL(server);
  url.pathname = name;
  return { url: url.href, drop: () => sql(server, `DROP DATABASE ${name} WITH (FORCE)`) };
}
