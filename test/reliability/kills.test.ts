import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { databases, sqlite } from "../support/stores.js";
import { database, inLanes, isSoak, scene, startChild } from "./support/harness.js";
import { bringToEnd } from "./support/operator.mjs";
import { mixed } from "./support/world.mjs";

/** Every handler that was entered has its intent in the journal, and every resend its reason. */
async function expectAccountedFor({ world }, tables) {
  const sent = world.lines("sent");
  if (sent.length === 0) return;
  const [{ plan }] = sent;
  const events = await tables.events(plan);
  for (const { name, key, args } of sent) {
    const call = events.findLastIndex((event, index) => (event.key ?? `${plan}-${index + 1}`) === key) + 1;
    expect(events[call - 1], name).toMatchObject({ type: "intent", args });
    const signed = events.filter(({ type, answer }) => type === "granted" && answer.action === "retry");
    const excuses = [
      ...signed.filter(({ answer }) => answer.call === call),
      ...events.filter((event) => event.reconciled && event.call === call),
    ];
    const attempts = sent.filter((line) => line.name === name);
    expect(new Set(attempts.map((line) => line.key)).size, name).toBe(1);
    if (!name.startsWith("post")) expect(attempts.length, name).toBeLessThanOrEqual(1 + excuses.length);
  }
}

/** Brings the plan to its end in this process, with each effect once and in order. */
async function expectEnds(place, tables, { plan, calls, effects }, key) {
  const { world } = place;
  const orchestrator = await place.open();
  const outcome = await bringToEnd(orchestrator, world, { plan, calls, key });
  const { faults } = await orchestrator.verifyAudit({ id: outcome.id });
  await orchestrator.close();
  expect(faults).toEqual([]);
  // Refunds that overlap may land in either order.
  const anyRefund = (names) => names.map((name) => name.replace(/A-\d/, ""));
  expect(world.effects().toSorted()).toEqual(effects.toSorted());
  expect(anyRefund(world.effects())).toEqual(anyRefund(effects));
  expect(outcome).toMatchObject({ undone: [{}, {}], notUndone: [], calls: { undoable: 0, irreversible: 4 } });
  const saved = world.lines("effect").flatMap((line) => line.saved?.was ?? []);
  expect(saved).toEqual(["old last", "old first"]);
  await expectAccountedFor(place, tables);
}

describe.each(databases)("on $name", (kind) => {
  test.each(["the executor", "a live agent"])(
    "%s is killed at the boundaries of run, amendment and undo",
    async (who) => {
      const job = { ...mixed(), calls: who === "a live agent" ? mixed().agentCalls : undefined };
      const { plan, fees, calls } = job;
      // Each kill costs a process. The executor on SQLite always gets them all, and the others do in a soak.
      const stride = isSoak || (kind === sqlite && !calls) ? 1 : 9;
      const whole = await scene(kind, { fees });
      const { store } = whole.config;
      const tables = await database(store);
      const { moments } = await (
        await startChild()
      ).start(whole.job("bringToEnd", { plan, calls, key: "whole" })).reply;
      expect(whole.world.effects()).toEqual(job.effects);
      expect(moments.filter((moment) => moment === "after commit").length).toBeGreaterThan(
        job.effects.length,
      );

      await inLanes(
        [...moments.entries()].filter(([number]) => number % stride === 0),
        2,
        async ([number, moment]) => {
          const place = await scene(kind, { fees, store });
          const key = `${number}: ${moment}`;
          try {
            await place.crash("bringToEnd", { plan, calls, key }, number);
            await expectAccountedFor(place, tables);
            await expectEnds(place, tables, job, key);
          } catch (cause) {
            throw new Error(`After a kill at moment ${key}`, { cause });
          }
        },
      );
      if (isSoak) console.info(`${kind.name}, ${who}: ${moments.length} boundaries`);
    },
    600_000,
  );

  const kills = isSoak ? 1000 : 6;
  test(`${kills} random kills, also of the processes that recover`, async () => {
    const job = mixed(2);
    const { plan, fees } = job;
    const store = await kind.fresh();
    const tables = await database(store);
    // A process that is killed from outside runs on a little, so it may die inside a transaction.
    const stops = fc.sample(fc.noBias(fc.record({ at: fc.nat(29), fromOutside: fc.boolean() })), kills * 10);
    let [killed, plans] = [0, 0];

    await inLanes([1, 2], 2, async () => {
      while (killed < kills) {
        const place = await scene(kind, { fees, store });
        const key = `plan ${plans++}`;
        while (killed < kills) {
          const { at, fromOutside } = stops.pop();
          const child = await startChild();
          const stop = { at, signal: fromOutside ? undefined : "SIGKILL" };
          const { reached, reply } = child.start(place.job("bringToEnd", { plan, key, stop }));
          await Promise.race([reached, reply]);
          child.kill();
          await child.exited;
          const { error, signal } = await reply;
          expect(error).toBeUndefined();
          if (!signal) break;
          killed++;
          await expectAccountedFor(place, tables);
        }
        await expectEnds(place, tables, job, key);
      }
    });
    if (isSoak) console.info(`${kind.name}: ${killed} kills in ${plans} plans`);
  }, 3_600_000);
});
