import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/shop.js";
import { fail, loseReply, payouts, payWhatIsDue, refuse } from "./support.js";

const one = (id: string, ref: string, more = {}) => ({ id, tool: "pay", args: { ref, amount: 10 }, ...more });
const refsOf = (sent) => sent.map(({ ref }) => ref);

describe("a call that the signature left out", () => {
  test("is asked about, and then sent, if the other plan has not made it after all", async () => {
    const { api, script, sent, approved, sign } = await payouts({
      once: ["ref"],
      reconcile: () => ({ outcome: "not-done" }),
    });
    script.push(loseReply, refuse);
    const first = await approved(["A"]);
    await api.run(first);
    const second = await approved(["A", "B"]);
    await api.run(first);
    await api.cancel(first);

    const { request } = await api.run(second);
    expect(request.divergences).toMatchObject([
      { message: expect.stringContaining("no longer counts as sent") },
    ]);
    expect((await api.review(second)).totals.irreversible).toBe(2);
    await sign(second);
    expect((await api.run(second)).status).toBe("completed");
    expect((await api.results(second)).map(({ status }) => status)).toEqual(["made", "made"]);
    expect(refsOf(sent)).toEqual(["A", "A", "A", "B"]);
  });

  test("is not passed off as sent to a live agent either", async () => {
    const { api, script, approved } = await payouts({
      once: ["ref"],
      reconcile: () => ({ outcome: "not-done" }),
    });
    script.push(loseReply, refuse);
    const first = await approved(["A"]);
    await api.run(first);
    const guard = await api.attach(await approved(["A"]));
    await api.run(first);
    expect((await guard.finish()).status).toBe("failed");
  });

  test("is told as the other plan has it by the time of the run", async () => {
    const { api, script, approved, resolve } = await payouts();
    script.push(loseReply);
    const first = await approved(["A"]);
    await api.run(first);
    const second = await approved(["A"]);
    await resolve(first, "done");
    expect((await api.run(second)).skipped).toMatchObject([{ reason: `it was sent by plan ${first}` }]);
  });
});

describe("a write with an expect", () => {
  const steps = (next: string) => [one("charge", "A", { expect: "result.isSettled" }), one("ship", next)];

  test("does not count as done where that was false", async () => {
    const { api, script, sent, approved } = await payouts();
    script.push(() => ({ isSettled: false }));
    const [first, second] = [
      await approved([], {}, { steps: steps("B") }),
      await approved([], {}, { steps: steps("C") }),
    ];
    await api.run(first);
    expect((await api.run(second)).status).toBe("halted");
    expect(refsOf(sent)).toEqual(["A"]);
  });

  test.each([
    ["in doubt", loseReply, ["A"], 0],
    ["made", () => ({ isSettled: true }), ["A", "B", "C"], 1],
  ])("that is %s in another plan decides whether the next step runs", async (_, reply, refs, shown) => {
    const { api, script, sent, approved, submit, sign } = await payouts();
    script.push(reply);
    await api.run(await approved([], {}, { steps: steps("B") }));
    const second = await submit([], { steps: steps("C") });
    expect((await api.review(second)).totals.irreversible).toBe(shown);
    await api.run(await sign(second));
    expect(refsOf(sent)).toEqual(refs);
  });
});

test("a row's later call goes with the one that once leaves out, and needs no choice", async () => {
  const { api, script, sent, approved, submit, sign } = await payouts();
  const [, pay] = payWhatIsDue({ forEach: undefined });
  const mail = { ...pay, id: "mail", tool: "mail" };
  const group = { steps: [{ id: "each", forEach: "params.rows", steps: [pay, mail] }] };
  script.push(
    () => null,
    () => null,
    refuse,
  );
  await api.run(await approved(["A", "B"], {}, group));
  const second = await submit(["A", "B"], group);
  const { headline, repeats } = await api.review(second);
  expect(repeats.needsChoice).toBe(false);
  expect(headline.filter((sentence) => /ALREADY.*leaves it out/.test(sentence))).toHaveLength(2);
  await api.run(await sign(second));
  expect(refsOf(sent)).toEqual(["A", "A", "B", "B", "B"]);
});

test("a clean-up that once leaves out waits in the inbox", async () => {
  const { api, approved } = await payouts();
  const runbook = (ref: string) => ({ steps: [one("work", ref)], finally: [one("release", "lock")] });
  const [first, second] = [await approved([], {}, runbook("A")), await approved([], {}, runbook("B"))];
  await api.run(first);
  expect((await api.run(second)).request).toMatchObject({
    type: "cleanup",
    divergences: [{ step: "release" }],
  });
  expect(await api.list({ waiting: true })).toMatchObject([{ id: second }]);
});

test.each([1, 3])("an agent's repeat leaves a step of %i open for another call", async (calls) => {
  const { api, sent, approved } = await payouts();
  await api.run(await approved(["A"]));
  const step = {
    id: "pay",
    tool: "pay",
    args: { amount: 10 },
    envelope: { ref: { in: ["A", "B"] } },
    limits: { calls },
  };
  const guard = await api.attach(await approved([], {}, { steps: [step] }));
  expect((await guard.call("pay", { ref: "A", amount: 10 })).message).toMatch(/sent by plan/);
  expect((await guard.call("pay", { ref: "B", amount: 10 })).status).toBe("ok");
  expect((await guard.finish()).status).toBe("completed");
  expect(refsOf(sent)).toEqual(["A", "B"]);
});

test("approving a halt does not take the choice to skip repeats", async () => {
  const { api, script, approved, sign } = await payouts();
  const [first, second] = [await approved(["A"]), await approved(["A"])];
  script.push(fail);
  await api.run(first);
  await api.run(second);
  await expect(sign(second, { repeats: "skip" })).rejects.toThrow(/reject \w+ --skip/);
});

test.each([[["ref", "amount"]], [undefined]])(
  "a call is still known once its tool's once is %j",
  async (once) => {
    const store = join(scratch(), "store.db");
    const before = await payouts({ once: ["ref"] }, { store });
    await before.api.run(await before.approved(["A"]));
    const { api, submit } = await payouts({ once }, { store });
    expect((await api.review(await submit(["A"]))).repeats.calls).toBe(1);
  },
);

describe("without once", () => {
  test("the headline counts the rows that equal a repeat", async () => {
    const { api, approved, submit } = await payouts({});
    await api.run(await approved(["A"]));
    const [, pay] = payWhatIsDue({ forEach: "params.rows", limits: { calls: 3, repeat: true } });
    const { headline } = await api.review(await submit(["A", "A", "A"], { steps: [pay] }));
    expect(headline.join(" ")).toMatch(/1 call was SENT ALREADY.*2 further calls here equal/);
  });

  test("an amendment says that another plan has sent its call", async () => {
    const { api, due, approved } = await payouts({});
    due.rows = [{ ref: "A", amount: 500 }];
    const first = await approved([], { preview: true, admit: true }, { steps: payWhatIsDue() });
    await api.run(first);
    const second = await approved([], {}, { steps: payWhatIsDue() });
    await api.run(second);
    expect((await api.review(second)).headline).toContain(
      `1 call was SENT ALREADY by plan ${first}. Approving sends it AGAIN.`,
    );
  });

  test("a review from before another plan stopped partway does not spare the choice", async () => {
    const { api, script, approved, submit } = await payouts({});
    const [first, second] = [await approved(["A", "B"]), await submit(["A", "B"])];
    const { digest } = await api.review(second);
    script.push(() => null, fail);
    await api.run(first);
    await expect(api.approve(second, { digest })).rejects.toThrow(/--repeats skip/);
  });
});
