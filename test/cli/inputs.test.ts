import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Desk } from "./desk.js";

describe("check", () => {
  const read = { tool: "people", args: {}, result: [{ name: "a", owed: 10 }] };
  const payment = (amount: unknown) => ({ tool: "pay", args: { name: "a", amount } });
  const transcript = (...calls: object[]) => calls.map((call) => `${JSON.stringify(call)}\n`).join("");
  const policy = [{ id: "no-tags", tool: "tag", effect: "deny" }];

  test.each([
    [0, ["allow", "allow"], [read, payment(10)]],
    [2, ["allow", "invalid", "allow"], [read, payment("ten"), payment(10)]],
    [3, ["allow", "invalid", "diverge"], [read, payment("ten"), payment(11)]],
    [4, ["allow", "diverge", "deny"], [read, payment(11), { tool: "tag", args: { name: "a" } }]],
  ])("exits %i for %j, and runs and stores nothing", async (exitCode, verdicts, calls) => {
    const desk = new Desk({ policy });
    desk.write("calls.jsonl", transcript(...calls));
    const { code, json } = await desk.json(["check", "plan.yaml", "calls.jsonl"]);
    expect([code, json.calls]).toMatchObject([exitCode, verdicts.map((verdict) => ({ verdict }))]);
    expect([desk.effects, existsSync(desk.path(".asplanned"))]).toEqual([[], false]);
  });

  test("does not pass an empty transcript", async () => {
    const { code, stderr } = await new Desk().run(["check", "plan.yaml", "-"], { input: "\n" });
    expect([code, stderr]).toEqual([2, expect.stringContaining("no calls")]);
  });

  test("reads standard input as people save it, and keeps its line numbers", async () => {
    const input = `\ufeff${transcript(read, payment(10)).replaceAll("\n", "\r\n\r\n")}`;
    const { code, json } = await new Desk().json(["check", "--file", "plan.yaml", "-"], { input });
    expect([code, json.calls]).toMatchObject([0, [{ line: 1 }, { line: 3, tool: "pay", step: "payout" }]]);
  });

  test.each(['{"tool": "pay",', "[]", '{"name": "pay"}', '{"tool": "people", "arguments": {"all": true}}'])(
    "names the line of %s",
    async (line) => {
      const desk = new Desk();
      desk.write("calls.jsonl", `${transcript(read)}\n${line}\n`);
      const { code, stderr } = await desk.run(["check", "plan.yaml", "calls.jsonl"]);
      expect([code, stderr]).toEqual([2, expect.stringContaining("calls.jsonl:3")]);
    },
  );
});

describe("--param", () => {
  function deskWithParams() {
    const desk = new Desk({ store: ":memory:" });
    const row = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };
    desk.write("plan.yaml", {
      goal: "Pay each row",
      params: {
        rows: { type: "array", items: row },
        amount: { type: "number" },
        prefix: { type: "string", default: "" },
      },
      steps: [
        {
          id: "payout",
          tool: "pay",
          forEach: "params.rows",
          envelope: { name: { from: "params.prefix + item.name" }, amount: { from: "params.amount" } },
          limits: { calls: 5 },
        },
      ],
    });
    desk.write("rows.csv", "\ufeffName\r\n007\r\n");
    return (...params: string[]) =>
      desk.json([
        "run",
        "--dry-run",
        "--file",
        "plan.yaml",
        ...params.flatMap((param) => ["--param", param]),
      ]);
  }

  test("is typed by its schema, reads @FILE, and takes @@ for a plain @", async () => {
    const { json } = await deskWithParams()("rows=@rows.csv", "amount=12,50", "prefix=@@a=");
    expect(json.writes).toMatchObject([{ args: { name: "@a=007", amount: 12.5 } }]);
  });

  test.each([
    [["amount"], "name=value"],
    [["amount=1", "amount=2"], "twice"],
    [["amount=lots"], "--param amount"],
    [["amont=1"], "amount"],
    [["rows=@missing.csv"], "missing.csv"],
    [["rows=[]"], "--param amount="],
  ])("%j is refused", async (params, words) => {
    const { code, json } = await deskWithParams()(...params);
    expect([code, json.error.message]).toEqual([2, expect.stringContaining(words)]);
  });
});
