import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { query } from "../../dist/store/driver.js";
import { openPostgres } from "../../dist/store/postgres.js";
import { calls, team } from "../fleet/team.js";
import { binaries, sql, startCluster, type Cluster } from "../support/postgres.js";
import { scratch } from "../support/shop.js";
import { available } from "../support/stores.js";

const MODES = ["", "disable", "allow", "prefer", "require", "verify-ca", "verify-full", "requier"];
const WAY =
  "SELECT CASE WHEN ssl THEN 'tls' ELSE 'plain' END AS way FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

describe.runIf(available(Boolean(binaries), "the tests of TLS need Postgres installed."))(
  "TLS to Postgres",
  () => {
    let folder: string;
    let secure: Cluster;
    let plain: Cluster;
    const file = (name: string) => join(folder, name);
    const urlOf = (user: string, search: string, cluster = secure, host = "127.0.0.1") =>
      `postgres://${user}@${host}:${new URL(cluster.url).port}/postgres?${search}`;

    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), "asplanned-tls-"));
      chmodSync(folder, 0o755);
      for (const [name, subject] of Object.entries({
        server: "127.0.0.1",
        other: "other",
        client: "certified",
      })) {
        const options = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${subject} -keyout ${name}.key -out ${name}.crt`;
        execFileSync("openssl", options.split(" "), { cwd: folder, stdio: "ignore" });
      }
      if (process.getuid?.() === 0) execFileSync("chown", ["postgres", file("server.key")]);
      const rules = ["host all postgres", "hostssl all tls_only", "hostnossl all plain_only"];
      writeFileSync(
        file("hba"),
        `${rules.map((rule) => `${rule} all trust\n`).join("")}hostssl all certified all cert\n`,
      );
      const files = {
        ssl_cert_file: "server.crt",
        ssl_key_file: "server.key",
        ssl_ca_file: "client.crt",
        hba_file: "hba",
      };
      const settings = Object.entries(files).map(([setting, name]) => `${setting}=${file(name)}`);
      [secure, plain] = await Promise.all([
        startCluster(["fsync=off", "ssl=on", ...settings]),
        startCluster(["fsync=off"]),
      ]);
      for (const role of ["tls_only", "plain_only", "certified"])
        await sql(secure.url, `CREATE ROLE ${role} LOGIN SUPERUSER`);
    });
    afterAll(async () => {
      await Promise.all([secure?.remove(), plain?.remove()]);
      rmSync(folder, { recursive: true, force: true });
    });
    beforeEach(() => void vi.stubEnv("HOME", scratch()));

    async function ours(url: string) {
      const driver = await openPostgres(url).catch(() => undefined);
      if (!driver) return "refused";
      // Several at once, so that new connections are opened.
      const answers = await Promise.all([0, 1, 2].map(() => driver.read(query(WAY)))).finally(() =>
        driver.close(),
      );
      return [...new Set(answers.map(([{ way }]) => way))].join();
    }

    const psql = (url: string) =>
      spawnSync("psql", ["-XAtwc", WAY, url], { encoding: "utf8" }).stdout.trim() || "refused";

    test("each mode connects as psql does, with each server and root certificate", async () => {
      const seen = new Set();
      const places = [
        ["postgres", secure],
        ["postgres", secure, "localhost"],
        ["tls_only", secure],
        ["plain_only", secure],
        ["postgres", plain],
      ] as const;
      for (const [user, cluster, host] of places)
        for (const mode of MODES)
          for (const root of ["", "server.crt", "other.crt", "missing.crt"]) {
            const search = [mode && `sslmode=${mode}`, root && `sslrootcert=${file(root)}`]
              .filter(Boolean)
              .join("&");
            const url = urlOf(user, search, cluster, host);
            const expected = psql(url);
            expect(await ours(url), url).toBe(expected);
            seen.add(expected);
          }
      expect(seen).toEqual(new Set(["tls", "plain", "refused"]));
    }, 300_000);

    test("the environment and the home folder fill in what the URL leaves out", async () => {
      vi.stubEnv("PGSSLMODE", "require");
      expect(await ours(urlOf("postgres", ""))).toBe("tls");
      expect(await ours(urlOf("postgres", "", plain))).toBe("refused");
      expect(await ours(urlOf("postgres", "sslmode=disable"))).toBe("plain");
      mkdirSync(join(process.env.HOME!, ".postgresql"));
      copyFileSync(file("other.crt"), join(process.env.HOME!, ".postgresql/root.crt"));
      expect(await ours(urlOf("postgres", ""))).toBe("refused");
      vi.stubEnv("PGSSLROOTCERT", file("server.crt"));
      expect(await ours(urlOf("postgres", "sslmode=verify-full"))).toBe("tls");
    });

    test("a client's certificate is sent, and pg's own spellings keep their meaning", async () => {
      const pair = `sslcert=${file("client.crt")}&sslkey=${file("client.key")}`;
      expect(await ours(urlOf("certified", `sslmode=require&${pair}`))).toBe("tls");
      expect(await ours(urlOf("certified", "sslmode=require"))).toBe("refused");
      expect(await ours(urlOf("postgres", "sslmode=no-verify"))).toBe("tls");
      await expect(openPostgres(urlOf("postgres", "ssl=true"))).rejects.toThrow(/self.signed/);
      await expect(openPostgres(urlOf("postgres", "sslrootcert=system"))).rejects.toThrow(/self.signed/);
    });

    test("a restart of the server does not make prefer give up TLS", async () => {
      const driver = await openPostgres(urlOf("postgres", "sslmode=prefer"));
      await secure.stop();
      for (let tries = 0; tries < 3; tries++)
        await expect(driver.read(query(WAY))).rejects.toThrow(/cannot be used/);
      await secure.start();
      expect(await driver.read(query(WAY))).toEqual([{ way: "tls" }]);
      await driver.close();
    });

    test.each(["require", "allow"])("a worker's queue connects with %s too", async (mode) => {
      const { queue, desk, startProcess } = await team(urlOf("tls_only", `sslmode=${mode}`), {
        environment: mode,
      });
      await startProcess();
      const id = await queue(calls("pay a"));
      await expect.poll(async () => (await desk.show(id)).status, { timeout: 60_000 }).toBe("completed");
      const listeners =
        "SELECT ssl FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE query LIKE 'LISTEN%'";
      expect(await sql(secure.url, listeners)).toContainEqual({ ssl: true });
    });
  },
);
