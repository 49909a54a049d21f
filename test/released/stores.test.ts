import { describe, expect, test } from "vitest";
import { miscalculated, ordinary, scenariosOf } from "./scenarios/index.mjs";
import { stateOf } from "./support/actions.mjs";
import { expectSameFacts } from "./support/compare.js";
import { factsOf } from "./support/facts.mjs";
import { asLaterUser, reportedBy } from "./support/fixtures.js";
import { resume } from "./support/resume.js";
import { databases, releasedStore } from "./support/stores.js";

describe.each(databases)("the release's store on %s", (database) => {
  const reported = reportedBy(database);
  const ids = [...reported.keys()];

  describe("opened", () => {
    const store = releasedStore(database);

    test("holds every scenario, and nothing that a scenario did not make", async () => {
      const listed = await asLaterUser({ store: store() }, ({ orchestrator }) =>
        orchestrator.list({ limit: 1000 }),
      );
      expect(listed.map(({ id }) => id)).toEqual(ids.toReversed());
      expect(new Set(ids.map((id) => id.split(".")[0]))).toEqual(new Set(Object.keys(scenariosOf(database))));
    });

    test("lists the calls that each plan made, and not those that it tried", async () => {
      await asLaterUser({ store: store() }, async ({ orchestrator }) => {
        const rows = await orchestrator.list({ kind: "plan", limit: 1000 });
        for (const { id, calls } of rows.filter(({ status }) => status !== "running"))
          expect([id, calls]).toEqual([id, (await orchestrator.show(id)).calls]);
      });
    });

    test("passes an audit against the heads that the release gave", async () => {
      const heads = Array.from(reported.values(), ({ head }) => head);
      const audit = await asLaterUser({ store: store() }, ({ orchestrator }) =>
        orchestrator.verifyAudit({ against: { heads } }),
      );
      expect(audit.faults).toEqual([]);
      expect(audit.heads.map(({ id }) => id)).toEqual(ids);
    });

    test.each(ids.filter((id) => !(id in miscalculated)))("%s reads as the release read it", async (id) => {
      const facts = await asLaterUser({ store: store() }, ({ orchestrator }) => factsOf(orchestrator, id));
      expectSameFacts(facts, reported.get(id).facts);
    });
  });

  describe("resumed", () => {
    const store = releasedStore(database);

    test.each(Object.entries(ordinary))("%s", async (id, scenario) => {
      expect(stateOf(await resume(store(), id, scenario, reported.get(id)))).toBe(scenario.ends);
    });
  });
});
