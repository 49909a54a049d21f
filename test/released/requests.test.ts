import { join } from "node:path";
import { ExportedRequest } from "asplanned";
import { describe, expect, test } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { exported } from "./scenarios/index.mjs";
import { stateOf } from "./support/actions.mjs";
import { OPENED_AT } from "./support/config.mjs";
import { keys, readFixture, reportedBy } from "./support/fixtures.js";
import { resume } from "./support/resume.js";
import { databases, releasedStore } from "./support/stores.js";

describe.each(databases)("requests that the release exported from %s", (database) => {
  const reported = reportedBy(database);
  const fileOf = (id: string, kind: string) => JSON.parse(readFixture(database, `${id}.${kind}.json`));

  async function importAndResume(store: string, id: string, signature: unknown) {
    const scenario = exported[id];
    const actions = [({ orchestrator }) => orchestrator.importSignature(signature), ...scenario.resume];
    return stateOf(await resume(store, id, { ...scenario, resume: actions }, reported.get(id)));
  }

  describe("signed by the release", () => {
    const store = releasedStore(database);

    test.each(Object.keys(exported))("%s imports and runs", async (id) => {
      expect(await importAndResume(store(), id, fileOf(id, "signature"))).toBe(exported[id].ends);
    });
  });

  describe("signed now", () => {
    const store = releasedStore(database);

    test.each(Object.keys(exported))("%s verifies, is signed, imports and runs", async (id) => {
      const keyring = new Keyring(join(keys, "finance-2"));
      const request = new ExportedRequest(fileOf(id, "request"), { keyring, clock: () => OPENED_AT });
      const { type, status, digest } = reported.get(id).facts.review;
      expect(await request.review()).toMatchObject({ id, type, status, digest });
      expect(await importAndResume(store(), id, await request.sign({ digest }))).toBe(exported[id].ends);
    });
  });
});
