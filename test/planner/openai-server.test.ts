import { expect, test } from "vitest";
import { served } from "./fixtures.js";

const user = { role: "user", content: "Hello" };
const calling = { role: "assistant", tool_calls: [{ id: "a", function: { name: "f", arguments: "{}" } }] };
const offering = (...tools: object[]) => ({
  tools: tools.map((tool) => ({ type: "function", function: { name: "f", ...tool } })),
});
const open = { type: "object", properties: { a: { type: "string" } } };

test.each([
  ["does not match", offering({ name: "a.b" })],
  ["used twice", offering({}, {})],
  ["1 to 128", offering(...Array.from({ length: 129 }, (_, index) => ({ name: `f${index}` })))],
  ["too long", offering({ description: "x".repeat(1025) })],
  ["top level", offering({ parameters: { ...open, anyOf: [open] } })],
  ["missing items", offering({ parameters: { ...open, properties: { a: { type: "array" } } } })],
  ["must be false", offering({ strict: true, parameters: open })],
  ["must be required", offering({ strict: true, parameters: { ...open, additionalProperties: false } })],
  ["no tool message answers a", { messages: [user, calling, user] }],
  ["preceding call", { messages: [user, { role: "tool", tool_call_id: "a", content: "" }] }],
])("the stand-in for OpenAI refuses: %s", async (fault, body) => {
  const { server } = await served([{ text: "Hello" }], { key: null });
  const response = await fetch(`${server.baseUrl}/chat/completions`, {
    method: "POST",
    body: JSON.stringify({ model: "m", messages: [user], ...body }),
  });
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(fault)]);
});
