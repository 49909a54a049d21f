import { scriptedModel } from "asplanned/testing";
import { createAgent, tool } from "langchain";
import { expect, test } from "vitest";
import { z } from "zod";
import { resolveModel } from "../../dist/planner/model.js";
import { DRAFT, draft, GOAL, meterFor, PLAN } from "./fixtures.js";

test("it plans, records what it was sent, and reports usage", async () => {
  const model = scriptedModel([{ call: "orders_search", args: { status: "late" } }, { plan: PLAN }]);
  const { meter, spent } = meterFor();
  expect(await draft(await resolveModel(model, {}), { meter })).toEqual(DRAFT);
  expect(model.requests[0]!.tools).toContain("orders_search");
  expect(model.requests[0]!.text).toContain(GOAL);
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([2, 4]);
  expect(model.remaining).toBe(0);
  expect(spent.tokens).toBeGreaterThan(0);
});

test("it drives createAgent, with parallel calls and a computed turn", async () => {
  const double = tool(({ n }) => String(n * 2), { name: "double", schema: z.object({ n: z.number() }) });
  const model = scriptedModel([
    [1, 2].map((n) => ({ call: "double", args: { n } })),
    (messages) => ({ text: `${messages.at(-2)!.text} and ${messages.at(-1)!.text}` }),
  ]);
  const { messages } = await createAgent({ model, tools: [double] }).invoke({ messages: "Go" });
  expect(messages.at(-1)!.text).toBe("2 and 4");
  expect(model.requests[0]!.tools).toEqual(["double"]);
});

test("a script that runs out says where", async () => {
  const model = await resolveModel(scriptedModel([{ plan: { steps: [{}] } }]), {});
  await expect(draft(model)).rejects.toThrow(/script has run out.*request 2.*steps\.0\.id/);
});

test("a misspelt turn is an error", async () => {
  await expect(scriptedModel([{ tool: "x" } as never]).invoke("Go")).rejects.toThrow(
    "needs one of call, plan",
  );
});
