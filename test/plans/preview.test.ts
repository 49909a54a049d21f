import { expect, test } from "vitest";
import { payouts, payWhatIsDue, refuse } from "./support.js";

const rowsOf = (...amounts: number[]) => amounts.map((amount) => ({ ref: `R${amount}`, amount }));

test("a row that a preview dropped causes no halt when another row is refused", async () => {
  const { api, script, due, approved } = await payouts();
  due.rows = rowsOf(10, 60);
  const id = await approved([], { preview: true }, { steps: payWhatIsDue(), onDivergence: "defer" });
  script.push(refuse);
  expect(await api.run(id)).toMatchObject({ status: "failed", standing: "resumable" });
  expect(await api.run(id)).toMatchObject({ status: "completed", skipped: [{ element: 1 }] });
});

test.each([
  ["as often as it was shown", [40, 1, 40], "completed", 3],
  ["no more often, in the place of a row that is gone", [40, 40, 40], "halted", 2],
])("a step that may repeat sends a row %s", async (_, amounts, status, calls) => {
  const { api, sent, due, approved } = await payouts({});
  due.rows = rowsOf(1, 40, 40);
  const steps = payWhatIsDue({ limits: { calls: 10, repeat: true } });
  const id = await approved([], { preview: true }, { steps });
  due.rows = rowsOf(...amounts);
  expect([(await api.run(id)).status, sent.length]).toEqual([status, calls]);
});

test.each([
  [
    "halts when two rows swap their amounts",
    [
      { ref: "A", amount: 40 },
      { ref: "B", amount: 10 },
    ],
    "halted",
  ],
  [
    "goes on when they swap places",
    [
      { ref: "B", amount: 40, seen: 1 },
      { ref: "A", amount: 10 },
    ],
    "completed",
  ],
])("a preview of calls whose payee comes from their row's earlier call %s", async (_, rows, status) => {
  const { api, due, script, approved } = await payouts({});
  const [read, { envelope, limits }] = payWhatIsDue();
  const create = { id: "create", tool: "mail", envelope: { ref: envelope.ref }, limits };
  const pay = { id: "pay", tool: "pay", envelope: { ...envelope, ref: { from: "steps.create.id" } }, limits };
  due.rows = [
    { ref: "A", amount: 10 },
    { ref: "B", amount: 40 },
  ];
  const steps = [read, { id: "each", forEach: "steps.due.rows", steps: [create, pay] }];
  const id = await approved([], { preview: true }, { steps });
  due.rows = rows;
  script.push(...[1, 2, 3].map((number) => () => ({ id: `payee-${number}` })));
  expect((await api.run(id)).status).toBe(status);
});

test("a dropped copy of an admitted row is listed as skipped to the end", async () => {
  const { api, due, approved } = await payouts({});
  const large = { ref: "A", amount: 500 };
  due.rows = [large];
  const id = await approved([], { preview: true, admit: true }, { steps: payWhatIsDue() });
  due.rows = [large, large];
  const { request } = await api.run(id);
  await api.reject(id, { skip: true, reason: "twice", digest: request.digest });
  expect(await api.run(id)).toMatchObject({ status: "completed", skipped: [{ element: 1 }] });
});

test("the log gives a call's row", async () => {
  const { api, approved } = await payouts();
  const id = await approved(["A", "B"]);
  await api.run(id);
  const calls = (await api.log(id)).entries.filter(({ type }) => type === "call");
  expect(calls.map(({ row }) => row)).toEqual([1, 2]);
});

test("a preview does not let one row's first call lead to another row's second", async () => {
  const { api, due, sent, approved } = await payouts({});
  const [read, { envelope, limits }] = payWhatIsDue();
  const debit = { id: "debit", tool: "mail", envelope: { ref: "item.payer" }, limits };
  due.rows = [
    { payer: "X", ref: "A", amount: 5 },
    { payer: "Y", ref: "B", amount: 50 },
  ];
  const steps = [
    read,
    { id: "each", forEach: "steps.due.rows", steps: [debit, { id: "pay", tool: "pay", envelope, limits }] },
  ];
  const id = await approved([], { preview: true }, { steps });
  due.rows = [{ payer: "X", ref: "B", amount: 50 }];
  expect([(await api.run(id)).status, sent]).toEqual(["halted", []]);
});

test("the choice to skip repeats covers an admitted row", async () => {
  const { api, due, sent, approved } = await payouts({});
  due.rows = [{ ref: "A", amount: 500 }];
  const plan = () => approved([], { preview: true, admit: true, repeats: "skip" }, { steps: payWhatIsDue() });
  for (const id of [await plan(), await plan()]) expect((await api.run(id)).status).toBe("completed");
  expect(sent).toHaveLength(1);
});
