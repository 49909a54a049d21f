import { describe, expect, test } from "vitest";
import { miscalculated } from "./scenarios/index.mjs";
import { expectSameFacts } from "./support/compare.js";
import { factsOf } from "./support/facts.mjs";
import { asLaterUser, reportedBy } from "./support/fixtures.js";
import { resume } from "./support/resume.js";
import { databases, releasedStore } from "./support/stores.js";

const scenarios = Object.entries(miscalculated);

describe.each(databases)("plans that the release miscalculated, on %s", (database) => {
  const reported = reportedBy(database);

  describe("opened", () => {
    const store = releasedStore(database);
    const read = (id: string) => asLaterUser({ store: store() }, (user) => factsOf(user.orchestrator, id));

    test.each(scenarios)("%s tells what was really sent", async (id, { sent }) => {
      const facts = await read(id);
      const released = reported.get(id).facts;
      expect(facts.log.map(({ tool, args }) => ({ tool, args }))).toEqual(sent);
      // Which steps an open run has left follows from its expressions, so that may have changed.
      const { remaining } = released.show.status === "completed" ? released.show : facts.show;
      expectSameFacts(facts, { ...released, show: { ...released.show, remaining } });
    });
  });

  describe("resumed", () => {
    const store = releasedStore(database);

    test.each(scenarios)("%s", async (id, scenario) => {
      const { status, request } = await resume(store(), id, scenario, reported.get(id));
      const [first] = request?.divergences ?? [];
      expect({ status, haltsAt: first?.step }).toEqual({ status: scenario.ends, haltsAt: scenario.haltsAt });
    });
  });
});
