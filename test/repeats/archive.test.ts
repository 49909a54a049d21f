import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { approve, scratch } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { bench, failing, HOUR, planOf, step } from "../support/toolkit.js";

const pay = (ref) => planOf({ id: "pay", tool: "pay", args: { ref } });

describe.each(databases)("on $name", ({ fresh }) => {
  /** Two old plans that are over, one that waits for a person, and a recent one. */
  async function aged() {
    const set = await bench({ store: await fresh(), tools: { pay: { once: ["ref"] }, send: failing() } });
    const { orchestrator, time } = set;
    const ran = async (plan, options?) => {
      const { id } = await orchestrator.submit(plan, options);
      await approve(orchestrator, id);
      return (await orchestrator.run(id)).id;
    };
    const [first, second, open] = [
      await ran(pay("a"), { key: "job" }),
      await ran(pay("b")),
      await ran(planOf(step("s", "send"))),
    ];
    time.now += 100 * 24 * HOUR;
    const recent = await ran(pay("c"));
    const file = join(scratch(), "old.jsonl");
    return {
      ...set,
      ran,
      first,
      second,
      open,
      recent,
      file,
      archive: () => orchestrator.archive({ until: "90d", file }),
    };
  }

  test("only old plans that are over leave the store, and lists, keys and once still know them", async () => {
    const { orchestrator, archive, ran, first, second, open, made } = await aged();
    const before = await orchestrator.list();
    expect(await archive()).toEqual({
      plans: [first, second],
      kept: [{ id: open, reason: "it is not over" }],
    });
    expect(await orchestrator.list()).toEqual(before);
    const refusal = { reason: "archived", message: expect.stringContaining("old.jsonl") };
    await expect(orchestrator.log(first)).rejects.toMatchObject(refusal);
    await expect(orchestrator.submit(pay("a"), { key: "job" })).rejects.toMatchObject(refusal);
    expect((await orchestrator.show(await ran(pay("b")))).skipped).toMatchObject([{ sentBy: second }]);
    expect(made("pay").map(({ ref }) => ref)).toEqual(["a", "b", "c"]);
    expect((await orchestrator.report({ since: "200d" })).totals).toMatchObject({ plans: 2, approvals: 2 });
  });

  test("the audit holds with the file, and says what it could not check without it", async () => {
    const { orchestrator, archive, file, first, second } = await aged();
    const against = await orchestrator.verifyAudit();
    await archive();
    expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true, unchecked: 2 });
    expect((await orchestrator.verifyAudit({ against })).faults.map(({ id }) => id)).toEqual([first, second]);
    const whole = await orchestrator.verifyAudit({ against, archives: [file] });
    expect(whole).toMatchObject({ ok: true, unchecked: 0, signatures: against.signatures });
  });

  test("a plan comes back whole, and can be archived again", async () => {
    const { orchestrator, archive, file, first, time } = await aged();
    const { entries } = await orchestrator.log(first);
    await archive();
    expect(await orchestrator.unarchive(file, first)).toEqual([first]);
    expect((await orchestrator.log(first)).entries).toEqual([
      ...entries,
      expect.objectContaining({ type: "archived" }),
    ]);
    expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true, unchecked: 1 });
    time.now += HOUR;
    const again = `${file}.2`;
    expect((await orchestrator.archive({ until: "1m", file: again })).plans).toContain(first);
    expect(await orchestrator.verifyAudit({ archives: [file, again] })).toMatchObject({
      ok: true,
      unchecked: 0,
    });
  });

  test.each([
    ["an edited", (text) => text.replaceAll('\\"a\\"', '\\"x\\"')],
    ["a shortened", (text) => text.split("\n").toSpliced(5, 1).join("\n")],
  ])("%s archive neither verifies nor comes back", async (_, change) => {
    const { orchestrator, archive, file, first } = await aged();
    await archive();
    writeFileSync(file, change(readFileSync(file, "utf8")));
    expect((await orchestrator.verifyAudit({ archives: [file] })).faults).toMatchObject([{ id: first }]);
    await expect(orchestrator.unarchive(file)).rejects.toMatchObject({ reason: "tampered" });
    await expect(orchestrator.log(first)).rejects.toMatchObject({ reason: "archived" });
  });

  test("a file that exists, or cannot be written, costs nothing", async () => {
    const { orchestrator, archive, file, first } = await aged();
    await expect(orchestrator.archive({ until: "90d", file: join(file, "x") })).rejects.toThrow(/Cannot/);
    await expect(orchestrator.archive({ until: "soon", file })).rejects.toThrow(/until must be/);
    expect(existsSync(file)).toBe(false);
    writeFileSync(file, "earlier");
    await expect(archive()).rejects.toThrow(/Cannot create/);
    expect([readFileSync(file, "utf8"), (await orchestrator.show(first)).status]).toEqual([
      "earlier",
      "completed",
    ]);
  });
});
