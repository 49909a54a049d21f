import { fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { open } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { bank, PAYOUT } from "./bank.js";

const RACER = fileURLToPath(new URL("racer.mjs", import.meta.url));
const [PROCESSES, REFERENCES, ROWS_IN_A_FILE, KILLS] = [8, 400, 250, 8];

const references = Array.from({ length: REFERENCES }, (_, index) => `R-${String(index).padStart(3, "0")}`);

/** Each reference is in five files. Two files begin with the same rows, so that their processes meet at once. */
function fileOf(number: number) {
  const first = (Math.floor(number / 2) * 2 * REFERENCES) / PROCESSES;
  const refs = Array.from({ length: ROWS_IN_A_FILE }, (_, row) => references[(first + row) % REFERENCES]);
  return refs.map((ref) => ({ ref, account: "DE1", amount: 1 }));
}

describe.each(databases)("on $name", ({ fresh }) => {
  test("eight processes that race overlapping files, through kills, pay each reference once", async () => {
    const store = await fresh();
    const children = new Map();
    const killed = new Set<number>();
    let [payments, lookUps] = [0, 0];
    const { paid, tool } = await bank(({ lookUp, key, pid }, response, book) => {
      if (lookUp) {
        lookUps++;
        const isPaid = paid.some((each) => each.ref === lookUp && each.key === key);
        return Boolean(response.end(JSON.stringify({ isPaid })));
      }
      // A request that a dead process had sent must not be booked after somebody has looked it up.
      if (killed.has(pid)) return Boolean(response.destroy());
      if (++payments % 40 !== 0 || killed.size === KILLS) return false;
      if (killed.add(pid).size % 2 === 0) book();
      return children.get(pid).kill("SIGKILL");
    });
    const orchestrator = await open({ store });
    orchestrator.keyring.create();

    async function start() {
      const child = fork(RACER, { execArgv: [] });
      onTestFinished(() => void child.kill("SIGKILL"));
      children.set(child.pid, child);
      await once(child, "message");
      return child;
    }
    async function race(child, number: number) {
      let outcome;
      child.on("message", (message) => (outcome = message));
      const job = {
        document: PAYOUT,
        rows: fileOf(number),
        key: `file-${number}`,
        reconciles: number % 2 === 0,
      };
      child.send({ store, url: tool.http.url, ...job });
      await once(child, "close");
      return killed.has(child.pid) ? race(await start(), number) : outcome;
    }
    const outcomes = await Promise.all(
      (await Promise.all(Array.from({ length: PROCESSES }, start))).map(race),
    );

    expect(outcomes.map((outcome) => outcome?.reason ?? outcome?.status)).toEqual(
      Array(PROCESSES).fill("completed"),
    );
    expect(paid.map(({ ref }) => String(ref)).sort()).toEqual(references);
    expect(killed.size).toBe(KILLS);
    expect(lookUps).toBeGreaterThanOrEqual(KILLS);

    const payers = new Map(paid.map(({ ref, key }) => [ref, outcomes[key.replace("file-", "")].id]));
    for (const { id, skipped = [] } of outcomes) {
      // A plan that had a row in doubt may have found it unpaid, and left it to a third.
      const rows = (await orchestrator.results(id)).filter(({ error = "" }) => !error.includes("in doubt"));
      const sentBy = new Map(skipped.map(({ element, sentBy }) => [element + 1, sentBy]));
      expect(rows.map(({ status, row }) => (status === "made" ? id : sentBy.get(row)))).toEqual(
        rows.map(({ item }) => payers.get(item.ref)),
      );
    }
    expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true });
  });
});
