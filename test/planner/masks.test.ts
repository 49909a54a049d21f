import { scriptedModel } from "asplanned/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { approved } from "../support/shop.js";
import { bench, planOf } from "../support/toolkit.js";

const phone = "555-0100";
const note = { id: "note", tool: "edit", envelope: { body: { maxLength: 9 } } };

async function withModel(turns) {
  const model = scriptedModel(turns);
  const policy = [{ id: "hide", effect: "mask", tool: ["edit", "pay"], fields: ["phone"] }];
  const { orchestrator } = await bench({ model, policy, tools: { read: { execute: () => ({ phone }) } } });
  return { orchestrator, sent: () => JSON.stringify(model.requests) };
}

test.each([
  ["a fault", [{ ...note, args: { phone }, where: "{'a': 'b'}[args.phone] == args.body" }]],
  [
    "a result",
    [
      { id: "find", tool: "read" },
      { ...note, after: ["find"] },
    ],
  ],
])("a model that writes a value sees no masked one in %s", async (_, steps) => {
  const { orchestrator, sent } = await withModel(
    Array.from({ length: 3 }, () => ({ values: { body: "hi" } })),
  );
  await orchestrator.run((await orchestrator.submit(planOf(steps))).id);
  expect(sent()).toContain("[masked]");
  expect(sent()).not.toContain(phone);
});

test("a model that revises a plan keeps a masked argument without seeing it", async () => {
  const pay = (args) => ({ id: "pay", tool: "pay", args });
  const { orchestrator, sent } = await withModel([
    { plan: { steps: [pay({ to: [{ phone: "[masked]" }], n: 1 })] } },
  ]);
  const { id } = await orchestrator.submit(planOf(pay({ to: [{ phone }], n: 2 })));
  await orchestrator.revise(id, "Less");
  expect(sent()).not.toContain(phone);
  expect((await orchestrator.document(id)).steps[0].args).toEqual({ to: [{ phone }], n: 1 });
});

test.each(["phone", "/contact/phone"])(
  "a constraint on %s is hidden from a model, and kept by its revision",
  async (path) => {
    const pay = (constraint, n) => ({
      id: "pay",
      tool: "pay",
      args: { n },
      envelope: { [path]: constraint },
    });
    const { orchestrator, sent } = await withModel([{ plan: { steps: [pay("[masked]", 1)] } }]);
    const { id } = await orchestrator.submit(planOf(pay({ in: [phone] }, 2)));
    await orchestrator.revise(id, "Less");
    expect(sent() + JSON.stringify(await orchestrator.document(id, { masked: true }))).not.toContain(phone);
    expect((await orchestrator.document(id)).steps[0]).toMatchObject(pay({ in: [phone] }, 1));
  },
);

test("no part of a guard's answer holds a masked argument", async () => {
  const { orchestrator } = await withModel([]);
  const guard = await orchestrator.attach(
    await approved(orchestrator, planOf({ id: "pay", tool: "pay", args: { phone } })),
  );
  const answer = await guard.call("pay", { phone: `${phone}1` });
  expect(answer.status).toBe("halted");
  expect(JSON.stringify(answer)).not.toContain(phone);
});

test("a parameter's default is hidden from a model", async () => {
  const { orchestrator } = await withModel([]);
  const pay = { id: "pay", tool: "pay", envelope: { phone: { from: "params.phone" } } };
  const { id } = await orchestrator.submit(
    planOf(pay, { params: { phone: { type: "string", default: phone } } }),
  );
  expect((await orchestrator.document(id, { masked: true })).params).toEqual({ phone: "[masked]" });
});

test("a stand-in is not written back through a schema that transforms it", async () => {
  const input = z.object({ phone: z.string().transform((text) => text.replace(/\D/g, "")) });
  const policy = [{ id: "hide", effect: "mask", fields: ["phone"] }];
  const { orchestrator, made } = await bench({ policy, tools: { edit: { input } } });
  const save = { id: "save", tool: "edit", envelope: { phone: { any: true } } };
  const guard = await orchestrator.attach((await orchestrator.submit(planOf(save))).id);
  expect([(await guard.call("edit", { phone: "[masked]" })).status, made("edit")]).toEqual(["invalid", []]);
});
