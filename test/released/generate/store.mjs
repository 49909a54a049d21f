import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { exported, scenariosOf } from "../scenarios/index.mjs";
import { OPENED_AT, WRITTEN_AT } from "../support/config.mjs";
import { factsOf } from "../support/facts.mjs";
import { asUser } from "../support/user.mjs";
import { writerOf } from "./release.mjs";

const KILLED = fileURLToPath(new URL("killed.mjs", import.meta.url));

async function playHistory(version, target, id, history) {
  for (const [index, action] of history.entries()) {
    if (action.kills) {
      const job = JSON.stringify({ target, id, index });
      const { signal } = spawnSync(process.execPath, [KILLED, job], { stdio: "inherit", timeout: 60_000 });
      assert.equal(signal, "SIGKILL");
    } else await asUser(writerOf(version, target, id), action);
  }
}

async function exportRequest({ version, keys, orchestrator, id }, write) {
  const file = await orchestrator.exportRequest(id);
  const keyring = new version.Keyring(join(keys, "finance-2"));
  const request = new version.ExportedRequest(file, { keyring, clock: () => WRITTEN_AT });
  write(`${id}.request.json`, file);
  write(`${id}.signature.json`, await request.sign({ digest: file.digest }));
}

/** One line for each plan or scope: its last event, what the release says of it, and what its tools received. */
async function report({ orchestrator }, callsFile) {
  const calls = readFileSync(callsFile, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { faults, heads } = await orchestrator.verifyAudit();
  assert.deepEqual(faults, []);
  let lines = "";
  for (const head of heads) {
    const sent = calls.flatMap(({ plan, ...call }) => (plan === head.id ? [call] : []));
    lines += `${JSON.stringify({ head, facts: await factsOf(orchestrator, head.id), sent })}\n`;
  }
  return lines;
}

/** Has the release fill one store, and writes that store's fixtures into `folder`. */
export async function writeStore(version, target, dump, folder) {
  mkdirSync(folder);
  const write = (name, value) => writeFileSync(join(folder, name), `${JSON.stringify(value, null, 2)}\n`);
  for (const [id, { history }] of Object.entries(scenariosOf(target.database))) {
    await playHistory(version, target, id, history).catch((cause) => {
      throw new Error(`The history of ${id} failed.`, { cause });
    });
    if (id in exported) await asUser(writerOf(version, target, id), (user) => exportRequest(user, write));
  }
  // The dump comes first, since looking at a killed run adds to its journal.
  writeFileSync(join(folder, "store.sql"), await dump());
  const reader = { ...writerOf(version, target), now: OPENED_AT };
  writeFileSync(
    join(folder, "reported.jsonl"),
    await asUser(reader, (user) => report(user, target.callsFile)),
  );
}
