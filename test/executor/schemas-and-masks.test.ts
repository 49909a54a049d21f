import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { approved, open } from "../support/shop.js";

async function withPay(pay, config = {}) {
  const sent = [];
  const tools = [{ name: "pay", execute: (args) => void sent.push(args), ...pay }, ...(config.tools ?? [])];
  return { sent, orchestrator: await open({ ...config, tools }) };
}
const planOf = (...steps) => ({ goal: "Pay", steps });
const withRef = { input: z.object({ n: z.number(), ref: z.string().default(() => randomUUID()) }) };
const hideCards = [{ id: "cards", effect: "mask", fields: ["card"] }];

test("a generated default is not shared by the elements of a list", async () => {
  const { orchestrator } = await withPay(withRef);
  const step = {
    id: "pay",
    tool: "pay",
    forEach: "[1, 2]",
    envelope: { n: { from: "item" } },
    limits: { calls: 2 },
  };
  await expect(orchestrator.submit(planOf(step))).rejects.toThrow("envelope.ref: has a generated default");
});

test("an agent that leaves a generated default out is told the approved value, and nothing halts", async () => {
  const { orchestrator, sent } = await withPay(withRef);
  const id = await approved(orchestrator, planOf({ id: "pay", tool: "pay", args: { n: 1 } }));
  const { ref } = (await orchestrator.document(id)).steps[0].args;
  const guard = await orchestrator.attach(id);
  expect(await guard.call("pay", { n: 1 })).toEqual({
    status: "invalid",
    message: expect.stringContaining(ref),
  });
  await guard.call("pay", { n: 1, ref });
  expect(sent).toEqual([{ n: 1, ref }]);
});

test("a skip does not lengthen an approval", async () => {
  let now = Date.now();
  const { orchestrator, sent } = await withPay({ input: z.object({ n: z.number() }) }, { clock: () => now });
  const { id, digest } = await orchestrator.submit(planOf({ id: "pay", tool: "pay", args: { n: 1 } }));
  await orchestrator.approve(id, { digest, expiresIn: "10m" });
  const { request } = await (await orchestrator.attach(id)).call("pay", { n: 2 });
  await orchestrator.reject(id, { skip: true, reason: "no", digest: request.digest });
  now += 11 * 60_000;
  expect(await orchestrator.run(id)).toMatchObject({ status: "expired" });
  expect(sent).toEqual([]);
});

test("a halt does not tell the agent a masked argument", async () => {
  const { orchestrator } = await withPay({ input: z.object({ card: z.string() }) }, { policy: hideCards });
  const id = await approved(orchestrator, planOf({ id: "pay", tool: "pay", args: { card: "4111-2222" } }));
  const { status, message, request } = await (await orchestrator.attach(id)).call("pay", { card: "x" });
  expect(status).toBe("halted");
  expect(message + request.divergences[0].message).not.toContain("4111");
});

test("the stand-in for a masked field is never written back as data", async () => {
  const find = {
    name: "find",
    reversibility: "reversible",
    input: z.object({}),
    execute: () => ({ payer: { card: "4111" } }),
  };
  const { orchestrator, sent } = await withPay(
    { input: z.object({ payer: z.any() }) },
    { policy: hideCards, tools: [find] },
  );
  const pay = { id: "pay", tool: "pay", envelope: { payer: { from: "steps.find.payer" } } };
  const id = await approved(orchestrator, planOf({ id: "find", tool: "find" }, pay));
  expect((await orchestrator.run(id)).request.divergences[0].message).toContain("[masked]");
  expect(sent).toEqual([]);
});

test("a schema's own refinement holds for a call with a secret", async () => {
  const input = z.object({ a: z.number(), b: z.number(), pin: z.string() }).refine(({ a, b }) => a < b);
  const { orchestrator, sent } = await withPay(
    { input, sensitive: { pin: ["PIN"] } },
    { secrets: { PIN: "not-a-real-pin" } },
  );
  const id = await approved(
    orchestrator,
    planOf({ id: "pay", tool: "pay", args: { a: 5, b: 1 }, envelope: { pin: { from: "secrets.PIN" } } }),
  );
  expect(await orchestrator.run(id)).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("schema"),
  });
  expect(sent).toEqual([]);
});

test("a tool may have a zod 3 schema", async () => {
  const { orchestrator, sent } = await withPay({
    input: z3.object({ n: z3.number().transform((n) => n * 100) }),
  });
  await orchestrator.run(await approved(orchestrator, planOf({ id: "pay", tool: "pay", args: { n: 2 } })));
  expect(sent).toEqual([{ n: 200 }]);
});

test("a tool may be spread from an MCP listing, whose annotations decide nothing", async () => {
  const listed = { title: "Pay", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } };
  const { orchestrator } = await withPay({ ...listed, input: listed.inputSchema });
  expect(await orchestrator.submit(planOf({ id: "pay", tool: "pay" }))).toMatchObject({ status: "pending" });
});
