import { expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { bench, planOf } from "../support/toolkit.js";

const paying = (envelope, args = {}) =>
  planOf({ id: "pay", tool: "pay", args, envelope }, { params: { to: { type: "string" } } });
const params = { to: "account-1" };

test("an expression in an envelope is short for from, and has the same digest", async () => {
  const { orchestrator, made } = await bench();
  const short = await orchestrator.submit(paying({ to: "params.to" }, { note: "params.to" }), { params });
  const long = await orchestrator.submit(paying({ to: { from: "params.to" } }, { note: "params.to" }), {
    params,
  });
  expect(short.digest).toBe(long.digest);
  await approve(orchestrator, short.id);
  await orchestrator.run(short.id);
  expect(made("pay")).toEqual([{ to: "account-1", note: "params.to" }]);
});

test.each([
  [{ to: "EUR" }, "envelope.to", "EUR"],
  [{ to: 5 }, "envelope.to", "a fixed value belongs in args"],
  [{ to: "" }, "envelope.to", "1 char"],
  [{ to: { maxLength: "long" } }, "envelope.to.maxLength", "must be number"],
  [{ to: { form: "params.to" } }, "envelope.to.form", "unknown key"],
])("%j is refused at its place", async (envelope, field, message) => {
  const { orchestrator } = await bench();
  const { problems } = await orchestrator.submit(paying(envelope), { params }).catch((error) => error);
  expect(problems[0]).toMatchObject({ step: "pay", field, message: expect.stringContaining(message) });
});
