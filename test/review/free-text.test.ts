import { describe, expect, test } from "vitest";
import { planningPrompt } from "../../dist/planner/planning-prompt.js";
import { ToolContract } from "../../dist/plan/tool-contract.js";
import { bench, planOf, step } from "../support/toolkit.js";

const open = (tool, value) => ({ id: "a", tool, envelope: { value } });

async function reviewOf(tool, constraint) {
  const { orchestrator } = await bench({ level: "supervised" });
  const { id } = await orchestrator.submit(planOf(open(tool, constraint)));
  const { sections, warnings } = await orchestrator.review(id);
  return { flags: sections[0].steps[0].arguments[0].flags, warnings };
}

describe("FREE TEXT", () => {
  const wild = [
    "a.*",
    "a.{0,80}",
    "a[^;]+",
    "a\\S+",
    "a\\W*",
    "a\\D{9}",
    "[a-z ]+",
    "[\\w\\s]+",
    "a[ -~]+",
    "a(?:.|\\n)*?",
    "(\\w+ )+",
  ];
  const tight = [
    "A-\\d+",
    "v1.2",
    "a.?",
    "a\\.+",
    "[.]+",
    "[a-z]+",
    "a\\s+b",
    "\\Q.*\\E",
    "(?i)(a|b)+",
    "\\x{41}+",
  ];

  test.each([{ maxLength: 500 }, { each: { maxLength: 9 } }, ...wild.map((pattern) => ({ pattern }))])(
    "marks %j, with a caution",
    async (constraint) => {
      expect(await reviewOf("pay", constraint)).toEqual({
        flags: ["FREE TEXT"],
        warnings: [{ level: "caution", text: expect.stringMatching(/^FREE TEXT.*a\.value/) }],
      });
    },
  );

  test.each([
    { from: "'a'", maxLength: 9 },
    { in: ["a"], pattern: "a.*" },
    ...tight.map((pattern) => ({ pattern })),
  ])("does not mark %j", async (constraint) => expect((await reviewOf("pay", constraint)).flags).toEqual([]));

  test("does not mark a step that can be undone", async () => {
    expect((await reviewOf("edit", { maxLength: 500 })).flags).toEqual([]);
  });

  test("marks a scope's entry", async () => {
    const { orchestrator } = await bench();
    const allow = [{ tool: "pay", envelope: { value: { maxLength: 9 } }, limits: { calls: 1 } }];
    const { id } = await orchestrator.requestScope({ scope: "notes", expires: "1h", allow });
    expect(JSON.stringify((await orchestrator.review(id)).warnings)).toContain("FREE TEXT");
  });
});

describe("an argument that is code", () => {
  const tools = { read: { code: ["value"] } };
  async function submit(constraint, author, rest = {}) {
    const { orchestrator } = await bench({ tools });
    return orchestrator.submit(planOf([step("list", "read"), { ...open("read", constraint), ...rest }]), {
      author,
    });
  }

  test.each([
    [{ maxLength: 500 }],
    [{ pattern: "npm test.*" }],
    [{ any: true }],
    [{ pathUnder: "." }],
    [{ maxItems: 3 }],
    [{ each: { maxLength: 9 } }],
    [{ in: "steps.list.all" }],
    [{ from: "steps.list.next", pattern: "[a-z]+" }],
    [{ from: "item" }, { forEach: "steps.list.all", limits: { calls: 2 } }],
  ])("may be %j only in a person's plan, even in a read", async (constraint, rest?) => {
    await expect(submit(constraint, "model", rest)).rejects.toThrow("envelope.value: is code");
    await submit(constraint, "person", rest);
  });

  test.each([
    [{ in: ["ls"] }],
    [{ from: "steps.list.next", in: ["ls"] }],
    [{ pattern: "sleep \\d+" }],
    [{ each: { in: ["-l"] } }],
    [{ from: "item" }, { forEach: "['ls']", limits: { calls: 2 } }],
  ])("may be %j in a model's plan", async (constraint, rest?) => {
    expect(await submit(constraint, "model", rest)).toHaveProperty("id");
  });

  test("is pinned only when set, and named to the model", () => {
    const contract = (code) => new ToolContract({ name: "bash", code }, { type: "object" }, false);
    expect(contract(undefined).pin).not.toHaveProperty("code");
    expect(contract([]).fingerprint).toBe(contract(undefined).fingerprint);
    expect(contract(["command"]).pin.code).toEqual(["command"]);
    const { messages } = planningPrompt({ goal: "Test", now: new Date(), tools: [contract(["command"])] });
    expect(messages[0].content).toContain("These arguments are code: command of bash.");
  });

  test("must be one that the tool has", async () => {
    const input = { type: "object", properties: { command: { type: "string" } } };
    const loaded = bench({ tools: { pay: { input, code: ["comand"] } } }).then(({ orchestrator }) =>
      orchestrator.inventory(),
    );
    await expect(loaded).rejects.toThrow('there is no argument "comand"');
  });
});
