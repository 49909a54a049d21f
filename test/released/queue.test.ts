import { describe, expect, test } from "vitest";
import { hasPostgres } from "../support/stores.js";
import { queued } from "./scenarios/index.mjs";
import { inTurn } from "./support/actions.mjs";
import { asLaterUser, reportedBy } from "./support/fixtures.js";
import { withKeysChecked } from "./support/resume.js";
import { releasedStore } from "./support/stores.js";

describe.runIf(hasPostgres)("the release's queue", () => {
  const store = releasedStore("postgres");

  test("a worker finishes the plans that were queued, and runs no other", async () => {
    const scenarios = Object.entries(queued);
    const reported = reportedBy("postgres");
    const received = [];
    const ended = {};
    for (const [id, { resume }] of scenarios) await asLaterUser({ store: store(), id }, inTurn(...resume));

    // A worker waits for a third of its lease before it takes a dead worker's job.
    const options = {
      store: store(),
      record: (call) => received.push(call),
      change: () => ({ lease: "3s" }),
    };
    await asLaterUser(options, async ({ orchestrator }) => {
      const stop = new AbortController();
      const onOutcome = ({ id, status }) => {
        ended[id] = status;
        if (Object.keys(ended).length === scenarios.length) stop.abort();
      };
      const timer = setTimeout(() => stop.abort(), 60_000);
      await orchestrator.work({ signal: stop.signal, onOutcome }).finally(() => clearTimeout(timer));
    });

    expect(ended).toEqual(Object.fromEntries(scenarios.map(([id, { ends }]) => [id, ends])));
    for (const [id, { calls }] of scenarios) {
      const own = received.filter(({ plan }) => plan === id);
      expect(withKeysChecked(own, reported.get(id).sent), id).toEqual(calls);
    }
  });
});
