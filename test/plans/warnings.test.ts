import { expect, test } from "vitest";
import { payouts, refuse } from "./support.js";

test("a skip says which step will halt for want of the one that it drops", async () => {
  const { api, approved } = await payouts();
  const pay = (id: string, more = {}) => ({ id, tool: "pay", args: { ref: id, amount: 1 }, ...more });
  const steps = [
    { id: "due", tool: "due", expect: "size(result.rows) > 0" },
    pay("a"),
    pay("b", { after: ["a"] }),
  ];
  const id = await approved([], {}, { steps });
  await api.run(id);
  expect((await api.review(id, { skip: true })).headline).toContain(
    "Step b was to come after a, so the run will halt and ask before it.",
  );
});

test("a clean-up after a call that cannot be undone is not undone unasked", async () => {
  const undone = [];
  const { api, script, approved } = await payouts({
    reversibility: "undoable",
    undo: ({ args }) => undone.push(args.ref),
  });
  const call = (tool: string, ref: string) => ({ id: ref, tool, args: { ref } });
  const plan = { steps: [call("mail", "lock"), call("pay", "work")], finally: [call("pay", "release")] };
  script.push(() => null, refuse);
  const outcome = await api.run(await approved([], {}, plan), { undoOnFailure: true });
  expect(outcome.request).toMatchObject({ type: "undo", divergences: [{ step: "release" }] });
  expect(undone).toEqual([]);
});
