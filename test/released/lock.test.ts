import { join } from "node:path";
import { expect, test } from "vitest";
import { asLaterUser, FIXTURES } from "./support/fixtures.js";

function checkLock(overrides: object) {
  const options = { store: ":memory:", change: () => overrides };
  return asLaterUser(options, ({ orchestrator }) =>
    orchestrator.checkLock({ file: join(FIXTURES, "asplanned.lock.json") }),
  );
}

test("the release's lock file passes the configuration that it was written for", async () => {
  expect(await checkLock({})).toMatchObject({ ok: true, changes: [] });
});

test("it fails a configuration that has lost its rules", async () => {
  expect(await checkLock({ policy: [] })).toMatchObject({ ok: false });
});
