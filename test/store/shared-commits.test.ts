import { describe, expect, test, vi } from "vitest";
import { query } from "../../dist/store/driver.js";
import { databases } from "../support/stores.js";
import { openJournal } from "./notes.js";

describe.each(databases)("commits under one scope on $name", ({ fresh }) => {
  async function underScope(...ids) {
    const store = await openJournal(await fresh());
    const scope = Object.assign(await store.create("scope"), { kind: "scope" });
    const plans = [];
    for (const id of ids) plans.push(await store.create(id));
    const note = (plan, then = () => {}) =>
      store.journal.commit([plan, scope], (transaction) => {
        for (const notes of [plan, scope])
          transaction.append(notes, { type: "note", text: `${notes.texts.length}` });
        then(transaction);
      });
    const stored = async (id) => (await store.load(id)).texts.slice(1).join();
    return { ...store, scope, plans, note, stored, writes: vi.spyOn(store.driver, "write") };
  }
  const faultsOf = async (commits) =>
    (await Promise.allSettled(commits)).map(({ reason }) => reason?.message);
  const refuse = () => {
    throw new Error("refused");
  };

  test("share a transaction, and each sees what those before it wrote", async () => {
    const { plans, note, stored, writes } = await underScope("a", "b", "c");
    const seen = [];
    const count = (transaction) => {
      transaction.readShared(query("SELECT name FROM locks"), (rows) => seen.push(rows.length));
      transaction.also(query("INSERT INTO locks (name, stream) VALUES (?, 0)", `lock ${seen.length}`));
    };
    await Promise.all(plans.map((plan) => note(plan, count)));
    expect([writes.mock.calls.length, seen]).toEqual([1, [0, 1, 2]]);
    expect([await stored("scope"), await stored("c")]).toEqual(["1,2,3", "1"]);
  });

  test("take turns if they hold two states of one plan", async () => {
    const { plans, load, note, stored } = await underScope("a");
    await Promise.all([plans[0], await load("a")].map((plan) => note(plan)));
    expect(await stored("a")).toBe("1,2");
  });

  test("are not held up by one that refuses, or whose journal is broken", async () => {
    const { journal, driver, scope, plans, note, stored } = await underScope("a", "b", "c");
    const place = BigInt(plans[1].number) * 2n ** 32n + 2n;
    await driver.write(query("INSERT INTO events (place, body, hash) VALUES (?, '{}', 'x')", place));
    const faults = await faultsOf([
      journal.commit([plans[0], scope], refuse),
      note(plans[1]),
      note(plans[2]),
    ]);
    expect(faults).toEqual(["refused", expect.stringContaining("changed outside"), undefined]);
    expect(await stored("scope")).toBe("1");
  });

  test("all fail if one throws after it has changed the scope", async () => {
    const { scope, plans, note, stored } = await underScope("a", "b");
    const faults = await faultsOf([note(plans[0]), note(plans[1], refuse)]);
    expect(faults).toEqual([expect.stringContaining("Another run's write failed"), "refused"]);
    expect([await stored("scope"), await stored("a"), scope.needsReload]).toEqual(["", "", true]);
  });
});
