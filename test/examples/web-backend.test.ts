import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/command.js";
import { sql } from "../support/postgres.js";
import { hasPostgres, postgres } from "../support/stores.js";

const APP = join(ROOT, "examples/web-backend/app.mjs");

async function start(env) {
  const child = spawn(process.execPath, [APP], {
    env: { ...process.env, ...env, PORT: "0" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill());
  const [url] = String((await once(child.stdout, "data"))[0]).match(/http\S+/);
  const ask = async (user, path, body?) =>
    (await fetch(url + path, { headers: { "x-user": user }, ...(body && { method: "POST", body }) })).json();
  return { ask, kill: () => child.kill("SIGKILL") && once(child, "exit") };
}

test.runIf(hasPostgres)(
  "a plan outlasts a question, two approvals and two restarts, within its tenant",
  async () => {
    const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
    const env = { DATABASE_URL: await postgres.fresh(), SIGNING_KEY: key };
    let server = await start(env);
    const restart = async () => (await server.kill(), (server = await start(env)));
    const says = (tenant, text) => server.ask(`${tenant}/clerk`, "/chat", text);
    const waitingFor = async (user) => (await server.ask(user, "/approvals")).map(({ id }) => id);
    async function answers(user, id, answer = "approve") {
      const { digest } = await server.ask(user, `/approvals/${id}`);
      return server.ask(user, `/approvals/${id}/${answer}`, JSON.stringify({ digest, reason: "not now" }));
    }

    const [{ waits: north }, { waits: south }] = [await says("north", "Pay"), await says("south", "Pay")];
    expect((await says("north", "Is it paid?")).reply).toContain(`Plan ${north} waits`);
    expect(await Promise.all(["north/clerk", "north/finance-1", "south/finance-1"].map(waitingFor))).toEqual([
      [],
      [north],
      [south],
    ]);
    expect((await server.ask("north/finance-1", `/approvals/${north}`)).html).toMatch(/adds up to 200/);
    expect((await answers("south/finance-1", north)).error).toMatch(/There is no plan/);
    expect((await answers("north/clerk", north)).error).toMatch(/does not count/);
    expect(await answers("north/finance-1", north)).toEqual({ status: "pending" });

    await restart();
    expect(await says("north", "Go on")).toEqual({ waits: north });
    expect(await answers("north/finance-2", north)).toEqual({ status: "approved" });
    expect(await answers("south/finance-2", south, "reject")).toEqual({ status: "rejected" });
    await restart();
    expect((await says("north", "Go on")).reply).toBe(`Plan ${north} is completed.`);
    await says("north", "Go on");
    await says("south", "Go on");
    expect(await sql(env.DATABASE_URL, "SELECT * FROM payments ORDER BY invoice")).toEqual([
      { tenant: "north", invoice: "INV-1", amount: 120, booked_by: "clerk" },
      { tenant: "north", invoice: "INV-2", amount: 80, booked_by: "clerk" },
    ]);
  },
);

test("under 30 of its lines concern asplanned", () => {
  const lines = readFileSync(APP, "utf8")
    .split("\n")
    .filter((line) => /^(?!\/\/)\s*\S/.test(line));
  expect(lines.length).toBeLessThan(30);
});
