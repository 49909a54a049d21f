import { expect, test } from "vitest";
import { z } from "zod";
import { ToolContract } from "../../dist/plan/tool-contract.js";
import { fillValues, type FillRequest } from "../../dist/planner/fill-values.js";
import type { PlannerModel } from "../../dist/planner/model.js";
import { GOAL, meterFor, NOW, served } from "./fixtures.js";

const mail = new ToolContract(
  { name: "mail.send", externallyVisible: true },
  z.object({ to: z.string(), body: z.string(), extra: z.object({ footer: z.string() }).optional() }),
  false,
);

function fill(model: PlannerModel, request: Partial<FillRequest> = {}) {
  return fillValues(model, {
    goal: GOAL,
    why: "Apologise",
    now: NOW,
    tool: mail,
    known: { to: "customer-12@customers.example" },
    open: [
      { name: "body", path: ["body"], constraint: { maxLength: 10 } },
      { name: "/extra/footer", path: ["extra", "footer"], constraint: { maxLength: 10, optional: true } },
    ],
    item: { id: "A-1" },
    results: { refund: { amount: 5 } },
    check: ({ body }) => ((body as string).length > 10 ? ["body is longer than 10"] : []),
    meter: meterFor().meter,
    ...request,
  });
}

const tooLong = (mark: number) => ({ values: { body: `Far too long ${mark}` } });

test("one request fills every open value, and offers no tool that acts", async () => {
  const values = { body: "Sorry", "/extra/footer": "The shop" };
  const { server, model, lastSent } = await served([{ values }]);
  expect(await fill(model, { where: "args.body != ''" })).toEqual(values);
  expect(server.requests[0].tools).toMatchObject([
    { function: { name: "submit_values", parameters: { required: ["body"] } } },
  ]);
  for (const part of [GOAL, "Apologise", "customer-12", '{"id":"A-1"}', '{"amount":5}', "args.body != ''"]) {
    expect(lastSent(0)).toContain(part);
  }
});

test("a value that was not asked for is dropped, and an optional one may be absent", async () => {
  const { model } = await served([{ values: { body: "Sorry", to: "other@elsewhere.example" } }]);
  expect(await fill(model)).toStrictEqual({ body: "Sorry" });
});

test("a long document to write about arrives whole", async () => {
  const { model, lastSent } = await served([{ values: { body: "Short" } }]);
  await fill(model, { results: { report: `${"word ".repeat(20_000)}the last line` } });
  expect(lastSent(0)).toContain("the last line");
});

test("faults and missing values go back", async () => {
  const { model, lastSent } = await served([{ values: {} }, tooLong(1), { text: '{"body": "Sorry"}' }]);
  expect(await fill(model)).toEqual({ body: "Sorry" });
  expect(lastSent(1)).toContain("body is missing");
  expect(lastSent(2)).toContain("body is longer than 10");
});

test("after three attempts the last values are left to the gate", async () => {
  const { model } = await served([1, 2, 3, 4].map(tooLong));
  expect(await fill(model)).toEqual(tooLong(3).values);
});

test("so are they when asking again fails", async () => {
  const { model } = await served([tooLong(1), { refusal: "No." }]);
  expect(await fill(model)).toEqual(tooLong(1).values);
});

test("prose is never taken for a value", async () => {
  const { model } = await served(Array(3).fill({ text: "I cannot." }));
  await expect(fill(model)).rejects.toThrow("gave no values for mail.send");
});

test("a first request that fails or is over budget throws", async () => {
  const { model } = await served([{ truncated: tooLong(1) }]);
  await expect(fill(model)).rejects.toMatchObject({ fault: "truncated" });
  await expect(fill(model, meterFor({ maxTokens: 10 }))).rejects.toMatchObject({ name: "BudgetError" });
});
