import { createOrchestrator, InputError } from "asplanned";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { query } from "../../dist/store/driver.js";
import { Lease, livenessOf } from "../../dist/store/leases.js";
import { listStreams } from "../../dist/store/listings.js";
import { databases } from "../support/stores.js";
import { Notes, openJournal } from "./notes.js";

describe.each(databases)("a journal on $name", ({ fresh }) => {
  test("gives any process the same events, over many pages", async () => {
    const store = await fresh();
    const [writer, reader] = [await openJournal(store), await openJournal(store)];
    const notes = await writer.create("a");
    const behind = await reader.load("a");
    const texts = [
      "\0",
      "\ud800",
      "🙂 é",
      "'; --",
      "?",
      "$1",
      ...Array.from({ length: 4500 }, (_, n) => `${n}`),
    ];
    await writer.write(notes, ...texts);

    await reader.journal.refresh(behind);
    for (const copy of [behind, await reader.load("a")]) {
      expect(copy.texts).toEqual(["first", ...texts]);
      expect(copy.hash).toBe(notes.hash);
    }
  });

  test("decides each commit on all that went before, whoever wrote it", async () => {
    const store = await fresh();
    const writers = await Promise.all([openJournal(store), openJournal(store), openJournal(store)]);
    await writers[0].create("a");
    await writers[0].create("b");
    const count = async ({ journal, load }, ids) => {
      const streams = await Promise.all(ids.map(load));
      for (let turn = 0; turn < 10; turn++) {
        await journal.commit(streams, (transaction) => {
          for (const notes of streams)
            transaction.append(notes, { type: "note", text: `${notes.texts.length}` });
        });
      }
    };
    await Promise.all(writers.flatMap((writer) => [count(writer, ["a", "b"]), count(writer, ["b", "a"])]));
    for (const id of ["a", "b"])
      expect((await writers[0].load(id)).texts.slice(1)).toEqual(
        Array.from({ length: 60 }, (_, n) => `${n + 1}`),
      );
  });

  test.each([
    ["the decision throws", () => JSON.parse("{"), SyntaxError],
    ["a later statement fails", (transaction) => transaction.also(query("DELETE FROM nowhere")), /nowhere/],
  ])("stores nothing of a commit when %s", async (_name, fail, error) => {
    const { journal, create, load, write } = await openJournal(await fresh());
    const notes = await create("a");
    const commit = journal.commit([notes], (transaction) => {
      transaction.append(notes, { type: "note", text: "lost" });
      fail(transaction);
    });
    await expect(commit).rejects.toThrow(error);
    await expect(write(notes, "after a gap")).rejects.toThrow(/earlier write/);
    await write(await load("a"), "second");
    expect((await load("a")).texts).toEqual(["first", "second"]);
  });

  test.each([
    ["changed", "UPDATE events SET body = replace(body, 'two', 'ten')", /event 2 does not match/],
    ["removed", "DELETE FROM events WHERE place % 4294967296 = 2", /event 2 is missing/],
    ["cut from the end", "DELETE FROM events WHERE place % 4294967296 = 3", /ends at event 2/],
  ])("refuses an event that was %s", async (_name, change, finding) => {
    const { driver, create, load, write } = await openJournal(await fresh());
    await write(await create("a"), "two", "three");
    await driver.write(query(change));
    await expect(load("a")).rejects.toThrow(finding);
  });

  test("gives a key to one of those that race for it", async () => {
    const store = await fresh();
    const racers = await Promise.all([0, 1, 2, 3].map(() => openJournal(store)));
    const key = "nightly\0".repeat(2000);
    const won = await Promise.all(
      racers.map(({ journal }, index) => {
        const notes = new Notes(journal.id, `plan-${index}`);
        return journal.create(notes, key, (transaction) =>
          transaction.append(notes, { type: "note", text: "" }),
        );
      }),
    );
    expect(won.filter(Boolean)).toHaveLength(1);
    expect((await racers[0].journal.head({ key })).id).toBe(`plan-${won.indexOf(true)}`);
    expect(await racers[0].driver.read(query("SELECT hash FROM events"))).toHaveLength(1);
    expect(await racers[0].journal.head({ id: "no\0such" })).toBeUndefined();
  });

  test("lists newest first, in pages that new entries do not shift", async () => {
    const { driver, create, write } = await openJournal(await fresh());
    const ids = async (filter, now = 0) =>
      (await driver.read(listStreams(filter, now))).map(({ id }) => id).join("");
    for (const id of "abcde") await write(await create(id), "bd".includes(id) ? "pending" : "completed");
    expect(await ids({ limit: 2 })).toBe("ed");
    await create("f");
    expect(await ids({ limit: 2, before: "d" })).toBe("cb");
    expect(await ids({ kind: "plan", status: "completed", before: "e" })).toBe("ca");
    expect(await ids({ kind: "scope" })).toBe("");
    expect(await ids({ waiting: true })).toBe("db");
    expect(await ids({ waiting: true }, Notes.EXPIRY)).toBe("");
    expect(await ids({ status: "expired" }, Notes.EXPIRY)).toBe("db");
  });

  test("keeps a lease while it is renewed, by the database's clock", async () => {
    const { driver } = await openJournal(await fresh());
    const liveness = async () => [
      ...(await driver.read(livenessOf(driver.dialect, ["one", "two"]))).values(),
    ];
    const expiry = async () =>
      Number((await driver.read(query("SELECT MIN(expires_at) AS at FROM leases")))[0].at);
    const [one, two] = [new Lease(driver, "one", 600), new Lease(driver, "two", 60_000)];
    onTestFinished(() => [one, two].forEach((lease) => lease.stopRenewing()));
    await driver.write(one.take());
    await driver.write(two.take());
    await expect.poll(expiry, { timeout: 30_000 }).toBeGreaterThan(await expiry());

    one.stopRenewing();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
    onTestFinished(() => void vi.useRealTimers());
    await expect.poll(liveness, { timeout: 30_000 }).toEqual(["silent", "alive"]);
    await driver.write(two.give());
    expect(await liveness()).toEqual(["silent", "gone"]);
  });

  test("refuses a newer format, and changes nothing", async () => {
    const store = await fresh();
    const { driver } = await openJournal(store);
    await driver.write(query("UPDATE meta SET value = '99' WHERE name = 'version'"));
    await expect(createOrchestrator({ store })).rejects.toThrow(/format version 99/);
    expect(await driver.read(query("SELECT value FROM meta WHERE name = 'version'"))).toEqual([
      { value: "99" },
    ]);
  });

  test("treats odd input alike on both databases", async () => {
    const orchestrator = await createOrchestrator({ store: await fresh(), clock: () => Date.now() + 0.5 });
    onTestFinished(() => orchestrator.close());
    for (const limit of [-1, 1.5, NaN])
      await expect(orchestrator.list({ limit })).rejects.toThrow(InputError);
    expect(await orchestrator.list({ waiting: true })).toEqual([]);
  });
});
