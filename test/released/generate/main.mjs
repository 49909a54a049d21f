// Writes the fixtures with the code of a built checkout. See ../README.md.
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { PASSPHRASE } from "../support/config.mjs";
import { asUser } from "../support/user.mjs";
import { DATABASES } from "./databases.mjs";
import { loadRelease, writerOf } from "./release.mjs";
import { writeStore } from "./store.mjs";

const [checkout, output] = process.argv.slice(2).map((path) => resolve(path));
if (!output || existsSync(output)) {
  console.error("Usage: node test/released/generate/main.mjs BUILT_CHECKOUT NEW_FOLDER");
  process.exit(2);
}

const version = await loadRelease(checkout);
const keys = join(output, "keys");
const keyringOf = (name) => new version.Keyring(join(keys, name));
keyringOf("operator").create();
keyringOf("operator").vaultKey();
keyringOf("finance-1").create(PASSPHRASE);
keyringOf("finance-2").create();

await asUser(writerOf(version, { store: ":memory:", keys }), async ({ orchestrator }) => {
  const { refusals } = await orchestrator.updateLock({ file: join(output, "asplanned.lock.json") });
  assert.deepEqual(refusals, []);
});

for (const [database, create] of Object.entries(DATABASES)) {
  const scratch = mkdtempSync(join(tmpdir(), "asplanned-fixtures-"));
  const made = await create(version, scratch);
  try {
    const target = { checkout, database, store: made.store, keys, callsFile: join(scratch, "calls.jsonl") };
    await writeStore(version, target, () => made.dump(), join(output, database));
  } finally {
    await made.remove();
    rmSync(scratch, { recursive: true });
  }
}
