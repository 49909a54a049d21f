import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { NothingHappenedError, OutcomeUnknownError, readDataFile } from "asplanned";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Desk } from "../cli/desk.js";
import { approved, scratch } from "../support/shop.js";
import { bench, failing, perItem, planOf, ready, runs, step } from "../support/toolkit.js";

const listOf = (properties, rest = {}) => ({
  type: "array",
  items: { type: "object", properties, additionalProperties: false },
  ...rest,
});
const [TEXT, NUMBER] = [{ type: "string" }, { type: "number" }];
const over = (schema, rest = {}) =>
  planOf(
    {
      id: "a",
      tool: "pay",
      forEach: "params.rows",
      envelope: { row: { from: "item" } },
      limits: { calls: 99 },
      ...rest,
    },
    { params: { rows: schema } },
  );
function read(text, schema, name = "rows.csv") {
  const file = join(scratch(), name);
  writeFileSync(file, text);
  return readDataFile(file, schema);
}

test("each row has its line, the account of its call, and its result or error", async () => {
  const execute = ({ row: { id } }) => {
    if (id === "b") throw new NothingHappenedError("closed");
    if (id === "c") throw new OutcomeUnknownError("lost");
    if (id === "d") throw new Error("broke\nbadly");
    return { paid: id };
  };
  const schema = listOf({ id: TEXT });
  const rows = await read("id\na\n\nb\nc\nd\ne\n", schema);
  const plan = over(schema, { forEach: "params.rows.filter(each, each.id != 'e')" });
  const { run, orchestrator, id } = await ready(plan, { tools: { pay: { execute } } }, { params: { rows } });
  expect((await orchestrator.results(id)).map(({ status }) => status)).toEqual(Array(4).fill("not-sent"));
  await run({ continueOnError: true });
  expect(await orchestrator.results(id, { status: ["made", "refused"] })).toEqual([
    { row: 1, line: 2, item: { id: "a" }, status: "made", result: { paid: "a" } },
    { row: 2, line: 4, item: { id: "b" }, status: "refused", error: "closed" },
  ]);
  expect((await orchestrator.exportResults(id)).split("\n")).toEqual([
    "row,line,id,status,result,error",
    '1,2,a,made,"{""paid"":""a""}",',
    "2,4,b,refused,,closed",
    "3,5,c,in-doubt,,lost",
    "4,6,d,failed,,broke\\nbadly",
    "",
  ]);
  await expect(orchestrator.results(id, { status: "paid" })).rejects.toThrow('There is no status "paid"');
});

test("a list that was reordered after it was read has no lines", async () => {
  const schema = listOf({ id: TEXT });
  const rows = (await read("id\na\nb\n", schema)).reverse();
  const { orchestrator, id } = await ready(over(schema), {}, { params: { rows } });
  expect((await orchestrator.results(id)).map(({ line }) => line)).toEqual([undefined, undefined]);
});

test("a group's row that was written in part does not pass for a refused one", async () => {
  const steps = [perItem("a", "pay", { when: "item != 4" }), perItem("b", "send", { when: "item != 4" })];
  const tools = {
    pay: failing(({ id }) => id === 3, NothingHappenedError),
    send: failing(({ id }) => id === 2, NothingHappenedError),
  };
  const { run, orchestrator, id } = await ready(planOf({ id: "g", forEach: "[1, 2, 3, 4]", steps }), {
    tools,
  });
  await run({ continueOnError: true });
  expect(await orchestrator.results(id, { step: "g" })).toEqual([
    { row: 1, item: 1, status: "made", result: { a: { ok: true }, b: { ok: true } } },
    { row: 2, item: 2, status: "partial", result: { a: { ok: true } }, error: "b: it broke" },
    { row: 3, item: 3, status: "refused", error: "a: it broke" },
    { row: 4, item: 4, status: "not-needed" },
  ]);
});

test("masks cover a field under its own name, and under that of the argument it fills", async () => {
  const plan = over(listOf({ acct: TEXT, phone: TEXT }), { envelope: { iban: { from: "item.acct" } } });
  const policy = [{ id: "hide", effect: "mask", fields: ["iban", "phone"] }];
  const tools = { pay: { execute: (args) => args } };
  const params = { rows: [{ acct: "DE-12345", phone: "+49-555" }] };
  const { run, orchestrator, id } = await ready(plan, { policy, tools }, { params });
  await run();
  expect(await orchestrator.results(id)).toMatchObject([
    { item: { acct: "[masked]", phone: "[masked]" }, result: { iban: "[masked]" } },
  ]);
});

test.each(["csv", "jsonl"])(
  "any rows come back from %s as they were, and no cell is a formula",
  async (format) => {
    const { orchestrator } = await bench();
    const awkward = [
      "=1+1",
      "@x",
      "-5",
      "+49 30",
      "007",
      "'a",
      '"a"',
      " a ",
      "a\nb",
      '"a\nb',
      "\u001b[2J",
      "1e5",
      '="7"',
    ];
    const text = fc.oneof(
      fc.constantFrom(...awkward),
      fc.string({ minLength: 1, unit: "binary" }),
      fc.string({ minLength: 1 }),
    );
    const amount = fc.integer({ min: -1e7, max: 1e7 }).map((each) => each / 1000);
    const rowsOf = (name) =>
      fc.array(fc.record({ [name]: text, amount }, { noNullPrototype: true }), { minLength: 1 });
    const cases = fc
      .constantFrom("note", "status", "=x")
      .chain((name) => fc.tuple(fc.constant(name), rowsOf(name)));
    const property = fc.asyncProperty(
      cases,
      fc.constantFrom(".", ",", undefined),
      async ([name, rows], decimalMark) => {
        const schema = listOf({ [name]: TEXT, amount: NUMBER }, decimalMark && { decimalMark });
        const { id } = await orchestrator.submit(over(schema), { params: { rows } });
        const written = await orchestrator.exportResults(id, { format });
        expect(await read(written, schema, `rows.${format}`)).toEqual(rows);
        expect(written.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
        for (const cell of format === "csv" ? parse(written).flat() : [])
          expect(cell).not.toMatch(/^\s*(?!-[\d.,]+$)[-+=@]/);
      },
    );
    await fc.assert(property, runs(60));
  },
);

test("a file that lacks the added columns keeps its own, and loses only a spreadsheet's marks", async () => {
  expect(await read("id,status,error\n'007,'t Hooft,'=1\n", {})).toEqual([
    { id: "007", status: "'t Hooft", error: "=1" },
  ]);
});

test("a plan with no list says so", async () => {
  const { orchestrator } = await bench();
  await expect(orchestrator.results(await approved(orchestrator, planOf(step("a"))))).rejects.toThrow(
    /No step .* has a list/,
  );
});

test("the command writes CSV, JSON Lines or one object", async () => {
  const desk = new Desk();
  const id = await desk.approved();
  await desk.run(["run", id], { env: { FAIL: "b" } });
  expect((await desk.run(["results", id, "--status", "failed,refused"])).stdout).toBe(
    "row,line,name,owed,status,result,error\n2,,b,20,failed,,the service said no\n",
  );
  const [first] = (await desk.run(["results", id, "--format", "jsonl"])).stdout.split("\n");
  expect(JSON.parse(first)).toEqual({
    row: 1,
    line: null,
    name: "a",
    owed: 10,
    status: "made",
    result: { id: "pay-a" },
    error: null,
  });
  expect((await desk.json(["results", id])).json.rows).toHaveLength(2);
});

test("where steps share out the rows, results are for a step that is named", async () => {
  const { orchestrator } = await bench();
  const half = (id, when) => perItem(id, "pay", { forEach: "[1, 2]", when });
  const id = await approved(orchestrator, planOf([half("low", "item == 1"), half("high", "item == 2")]));
  await orchestrator.run(id);
  await expect(orchestrator.results(id)).rejects.toThrow(/same rows: low, high/);
  const rows = await orchestrator.results(id, { step: "high" });
  expect(rows.map(({ status }) => status)).toEqual(["not-needed", "made"]);
});

test("a row's own column is never written over", async () => {
  const { orchestrator } = await bench();
  const rows = [{ status: "x", asplanned_status: "y" }];
  const { id } = await orchestrator.submit(over({ type: "array" }), { params: { rows } });
  await expect(orchestrator.exportResults(id)).rejects.toThrow(/column asplanned_status/);
});
