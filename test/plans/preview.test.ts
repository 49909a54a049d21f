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
