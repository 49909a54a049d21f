import { ToolMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import { StructuredTool, tool } from "@langchain/core/tools";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { fromLangChain, isLangChainTool } from "../../dist/tools/langchain-tool.js";
import { contractOf, errorOf, toolContext } from "./support.js";

async function send(source, args, context = toolContext()) {
  const definition = fromLangChain(source);
  const { args: checked } = contractOf(definition).input.parse(args);
  return { checked, result: await definition.execute(checked, context) };
}

const echo = (schema) => tool((args) => ({ received: args }), { name: "echo", schema });
const cents = (zod) =>
  zod.object({ amount: zod.number().transform((n) => n * 100), currency: zod.string().default("EUR") });

test.each([
  ["zod 4", cents(z)],
  ["zod 3", cents(z3)],
  ["zod 3 with a refinement", cents(z3).refine(({ amount }) => amount < 1000)],
])("the function receives the checked object, transformed once: %s", async (_, schema) => {
  const checked = { amount: 500, currency: "EUR" };
  expect(await send(echo(schema), { amount: 5 })).toEqual({ checked, result: { received: checked } });
  const { input } = contractOf(fromLangChain(echo(schema)));
  expect(input.jsonSchema).toMatchObject({
    type: "object",
    properties: { amount: { type: "number" }, currency: { default: "EUR" } },
    required: ["amount"],
  });
  expect(input.parse({}).problems).toMatchObject([{ path: ["amount"] }]);
  expect(input.parse({}, ["amount"]).problems).toBeUndefined();
});

test("arguments that look like a tool call stay arguments", async () => {
  const args = { type: "tool_call", args: { amount: 9999 } };
  expect((await send(echo({ type: "object" }), args)).result).toEqual({ received: args });
});

test("a tool that takes a string gets the string", async () => {
  const shout = tool((text) => text.toUpperCase(), { name: "shout" });
  expect(await send(shout, { input: "hi" })).toEqual({ checked: { input: "hi" }, result: "HI" });
});

test("a subclass keeps its private state, and a runnable works as a tool", async () => {
  class Counter extends StructuredTool {
    name = "count";
    description = "Counts";
    schema = z.object({});
    #count = 0;
    async _call() {
      return JSON.stringify({ count: ++this.#count });
    }
  }
  expect((await send(new Counter(), {})).result).toEqual({ count: 1 });
  const runnable = RunnableLambda.from(({ amount }) => amount).asTool({ name: "r", schema: cents(z) });
  expect((await send(runnable, { amount: 5 })).result).toBe(500);
});

test("an error message is a failure, and an abort leaves the outcome unknown", async () => {
  const schema = z.object({});
  const message = new ToolMessage({ content: "declined", status: "error", tool_call_id: "1" });
  const declining = tool(() => message, { name: "pay", schema });
  expect(await errorOf(send(declining, {}))).toBe("Error: declined");
  const controller = new AbortController();
  const hanging = tool(() => new Promise(() => controller.abort()), { name: "pay", schema });
  const context = toolContext({ signal: controller.signal });
  expect(await errorOf(send(hanging, {}, context))).toMatch(/^OutcomeUnknownError/);
});

test("the class is the operator's, and irreversible when there is none", () => {
  const source = echo(z.object({}));
  expect(isLangChainTool(source)).toBe(true);
  expect(isLangChainTool(fromLangChain(source))).toBe(false);
  expect(contractOf(fromLangChain(source)).reversibility).toBe("irreversible");
  expect(contractOf(fromLangChain(source, { reversibility: "reversible" })).reversibility).toBe("reversible");
});
