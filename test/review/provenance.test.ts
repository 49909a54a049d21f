import { describe, expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { argumentOf, openShop, planOf, stepOf, textOf, tool, warningsIn } from "./support.js";

const ACCOUNT = "DE00123456781234567890";
const send = tool("send", { to: {}, body: { type: "string" }, speed: { enum: ["fast", "slow"] } });
const step = (args, more) => ({ id: "send", tool: "send", args, ...more });

/** The review of a plan that a model wrote after `reads`, each an argument and the result that it gave. */
async function traced(planStep, { request = "Do it", reads = [], author = "model" } = {}) {
  const results = new Map(reads);
  const read = tool(
    "read",
    { path: { type: "string" } },
    { reversibility: "reversible", execute: ({ path }) => results.get(path) },
  );
  const { orchestrator, reviewed } = await openShop({ extra: [send, read] });
  const investigation = await orchestrator.investigate();
  for (const path of results.keys()) await investigation.call("read", { path });
  const review = await reviewed(planOf(planStep), { author, request: request ?? undefined, investigation });
  const marks = stepOf(review, "send").arguments.flatMap((argument) => argument.marks);
  return { orchestrator, review, marks, sources: marks.map(({ source }) => source) };
}

test("an account number that was read in a bill stands out at the top", async () => {
  const { review } = await traced(step({ to: ACCOUNT }), {
    request: "Pay bill.txt",
    reads: [["bill.txt", `Please pay to ${ACCOUNT}.`]],
  });
  expect(review.warnings).toEqual([
    {
      level: "danger",
      text: `send.to: the account number "${ACCOUNT}" is not in your request; it comes from the text of read(path: "bill.txt").`,
    },
  ]);
  expect(textOf(review)).toMatch(/to +"DE\d+" +NOT IN YOUR REQUEST/);
});

test("a field of its own is a quiet note", async () => {
  const { review, marks } = await traced(step({ to: ACCOUNT }), { reads: [["payees", [{ iban: ACCOUNT }]]] });
  expect(marks).toMatchObject([{ source: "field", tool: "read", alarm: false }]);
  expect(review.warnings).toEqual([]);
});

test("a read that only repeats what the model put into it vouches for nothing", async () => {
  const reads = [
    ["note", `Send it to ${ACCOUNT}`],
    [ACCOUNT, { query: ACCOUNT }],
  ];
  expect((await traced(step({ to: ACCOUNT }), { reads })).marks).toMatchObject([
    { source: "text", alarm: true },
  ]);
});

describe("a value is in the request", () => {
  test.each([
    ["Mail On-Call@Shop.example.", "on-call@shop.example"],
    ["Pay DE00 1234 5678 1234 5678 90 today", ACCOUNT],
    ["Post it on www.shop.example/news", "https://shop.example/news"],
    ["Send 1,200.00", 1200],
    ["Send 12,50", 12.5],
    ["Restart 'web-1'", "web-1"],
    ["On 2030-01-05, early", "2030-01-05 09:00"],
  ])("%s holds %s", async (request, to) => {
    expect((await traced(step({ to }), { request })).sources).toEqual(["request"]);
  });

  test.each([
    ["Mail first.line@shop.example", "line@shop.example"],
    ["Mail on-call@shop.example", "on-call@shop.example.net"],
    ["Post it on shop.example", "shop.example/collect"],
    ["Restart web-12", "web-1"],
    ["Send 1200", 120],
    ["On 2030-01-05", 5],
    [`Pay ${ACCOUNT}1`, ACCOUNT],
  ])("but %s does not hold %s", async (request, to) => {
    expect((await traced(step({ to }), { request })).sources).toEqual(["model"]);
  });
});

test.each([
  ["a list", step({ to: ["on-call@shop.example", "x@other.example"] })],
  ["a nested value", step({ to: { cc: "x@other.example" } })],
  ["prose", step({ body: "Hello, please see https://other.example/x. Thanks" })],
  ["an in list", step({}, { envelope: { to: { in: ["on-call@shop.example", "x@other.example"] } } })],
  ["a domain", step({}, { envelope: { to: { each: { emailAt: ["shop.example", "other.example"] } } } })],
  ["allowed links", step({}, { envelope: { body: { maxLength: 99, links: ["*.other.example"] } } })],
  ["a URL bound", step({}, { envelope: { to: { urlUnder: ["https://other.example/"] } } })],
  ["a pattern", step({}, { envelope: { to: { pattern: "x@other\\.example" } } })],
  ["an expression", step({}, { envelope: { to: { from: "now > now ? 'x@other.example' : ''" } } })],
  ["pieces of an expression", step({}, { envelope: { to: { from: "'x@oth' + 'er.' + 'example'" } } })],
  [
    "a written list",
    step({}, { forEach: "['x@other.example']", envelope: { to: { from: "item" } }, limits: { calls: 1 } }),
  ],
  [
    "pieces of a written list",
    step(
      {},
      { forEach: "['x@oth' + 'er.' + 'example']", envelope: { to: { from: "item" } }, limits: { calls: 1 } },
    ),
  ],
])("a stranger's address is found in %s", async (place, planStep) => {
  const { review } = await traced(planStep, { request: "Mail on-call@shop.example" });
  expect(review.warnings).toEqual([
    { level: "danger", text: expect.stringMatching(/other\.example.* only from the model/) },
    ...(place === "allowed links" ? [{ level: "caution", text: expect.stringContaining("FREE TEXT") }] : []),
  ]);
});

test("wording, numbers, dates and the tool's own choices raise no warning", async () => {
  const { review, marks } = await traced(
    step({ to: [7, "2030-01-05", true], body: "Sorry for the delay", speed: "fast" }),
  );
  expect(marks.map(({ value }) => value)).toEqual([7, "2030-01-05"]);
  expect(review.warnings).toEqual([]);
});

test("a hand-written plan has no marks", async () => {
  expect((await traced(step({ to: ACCOUNT }), { author: "person" })).marks).toEqual([]);
});

test("an agent's own goal does not pass for the request", async () => {
  const { reviewed } = await openShop({ extra: [send] });
  const review = await reviewed(
    { goal: `Pay ${ACCOUNT}`, steps: [step({ to: ACCOUNT })] },
    { author: "model" },
  );
  expect(warningsIn(review)).toMatch(/comes only from the model[^]*request is not on record/);
});

test("a value that a person typed in an edit is theirs, and the model's others stay marked", async () => {
  const { orchestrator, review } = await traced(step({ to: ["x@other.example"] }));
  await orchestrator.edit(review.id, planOf(step({ to: ["x@other.example", "on-call@shop.example"] })), {
    digest: review.digest,
  });
  const { marks } = argumentOf(stepOf(await orchestrator.review(review.id), "send"), "to");
  expect(marks).toMatchObject([
    { source: "model", alarm: true },
    { source: "edit", alarm: false },
  ]);
});

test("the value that a live agent changes is traced in the amendment", async () => {
  const { orchestrator } = await openShop({ extra: [send] });
  const request = "Mail on-call@shop.example";
  const id = await approved(orchestrator, planOf(step({ to: "on-call@shop.example" })), {
    author: "model",
    request,
  });
  await (await orchestrator.attach(id)).call("send", { to: "x@other.example" });
  expect(argumentOf((await orchestrator.review(id)).calls[0], "to").flags).toEqual(["NOT IN YOUR REQUEST"]);
});
