import { InfrastructureError, NothingHappenedError, RefusedError } from "asplanned";
import fc from "fast-check";
import { expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { isSoak, lostReply, scene } from "./support/harness.js";
import { propose, watchingCommits } from "./support/operator.mjs";
import { planOf, step } from "./support/world.mjs";

class Crash extends Error {}

const ERRORS = {
  failure: () => new Error("declined"),
  lostReply,
  nothingHappened: () => new NothingHappenedError("closed"),
};

/** Makes one moment of the store or of the handlers go wrong. After a crash nothing is stored and nothing acts. */
function faultAt({ fault, inStore, moment: faulty }) {
  let [count, hasCrashed] = [0, false];
  return (moment) => {
    const isNow = moment.endsWith("commit") === inStore && count++ === (inStore ? faulty : faulty % 4);
    hasCrashed ||= isNow && fault === "crash";
    if (hasCrashed) throw new Crash();
    if (!isNow) return;
    if (inStore) throw new InfrastructureError("the connection was lost");
    throw ERRORS[fault === "nothingHappened" && moment.startsWith("after") ? "lostReply" : fault]();
  };
}

const actor = fc.record({
  action: fc.constantFrom("run", "run", "run", "run", "agent", "agent", "undo"),
  fault: fc.constantFrom("crash", "crash", ...Object.keys(ERRORS)),
  inStore: fc.boolean(),
  moment: fc.nat(11),
});
const steps = fc.array(
  fc.record({ tool: fc.constantFrom("refund", "post", "mail", "tag"), isFree: fc.boolean() }),
  { minLength: 1, maxLength: 4 },
);
/** The actors of a round act at the same time. Then a person answers, rightly or not, or stays away. */
const round = fc.record({
  actors: fc.array(actor, { minLength: 1, maxLength: 3 }),
  answer: fc.constantFrom("retry", "retry", "done", "skip", undefined),
});
const rounds = fc.array(round, { minLength: 2, maxLength: 5 });

test("law 5: a call runs at most once, unless its tool is idempotent or a person signs a retry", async () => {
  const store = await sqlite.fresh();
  const seen = { retries: 0, resends: 0, effects: 0 };
  const property = fc.asyncProperty(fc.noBias(steps), fc.noBias(rounds), async (steps, rounds) => {
    const { open, world } = await scene(sqlite, { store });
    const plan = planOf(
      ...steps.map(({ tool, isFree }, index) => step(tool, `n${index}`, isFree && { after: [] })),
    );
    const calls = plan.steps.map(({ tool, args }) => [tool, args]);
    const person = await open();
    const id = await approved(person, plan);
    const signedRetries = [];
    person.on(
      ({ type, answer }) =>
        type === "granted" && answer.action === "retry" && signedRetries.push(answer.call),
    );

    async function act({ action, ...fault }) {
      const at = faultAt(fault);
      const orchestrator = await open(at);
      const faulty = {
        run: () => orchestrator.run(id),
        agent: () => propose(orchestrator, id, calls),
        undo: () => orchestrator.undo(id),
      }[action];
      try {
        await watchingCommits(at, faulty);
      } catch (error) {
        if (![Crash, InfrastructureError, RefusedError].some((known) => error instanceof known)) throw error;
      }
      await orchestrator.close();
    }
    for (const { actors, answer } of rounds) {
      await Promise.all(actors.map(act));
      const { request: { type, digest, divergences } = {} } = await person.show(id);
      if (answer && type === "undo") await person.approve(id, { digest });
      if (answer && type === "outcome") {
        await person
          .resolve(id, { digest, action: answer, call: divergences[0].call })
          .catch((error) => expect(error.message).toContain("has been stopped"));
      }
    }

    // Whatever happened, the run can be brought to an end.
    for (let turn = 0; turn < 5; turn++) {
      const { request } = await person.show(id);
      if (request?.type === "outcome") await person.resolve(id, { digest: request.digest, action: "done" });
      else if (request?.type === "amendment") await person.cancel(id);
      await person.run(id).catch((error) => expect(error.message).toContain("has already run"));
    }
    expect((await person.show(id)).status).toMatch(/completed|cancelled|undone/);

    const effects = world.lines("effect");
    for (const { name, key } of effects) {
      const retries = signedRetries.filter((call) => key === `${id}-${call}`).length;
      const times = effects.filter((effect) => effect.name === name).length;
      expect(times, name).toBeLessThanOrEqual(1 + retries);
    }
    const { entries } = await person.log(id);
    const mayHaveActed = entries.filter(
      ({ type, account, undoes }) => type === "call" && !undoes && account !== "refused",
    );
    const made = new Set(world.effects().filter((name) => !name.startsWith("untag")));
    expect(
      mayHaveActed.filter(({ reversibility }) => reversibility !== "reversible").length,
    ).toBeGreaterThanOrEqual(made.size);
    expect((await person.verifyAudit({ id })).faults).toEqual([]);
    await person.close();
    seen.retries += signedRetries.length;
    seen.resends += world.sent().length - new Set(world.sent()).size;
    seen.effects += effects.length;
  });
  await fc.assert(property, { numRuns: isSoak ? 300 : 30 });
  if (isSoak) console.info(seen);
  // The histories must reach the cases that the law is about.
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(0);
}, 1_800_000);
