import { cpSync, existsSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Project } from "../support/command.js";
import { open, scratch } from "../support/shop.js";
import { agents, Desk, policy, withAgent } from "./desk.js";

const withRule = (id, changes) => ({
  policy: policy.map((rule) => (rule.id === id ? { ...rule, ...changes } : rule)),
});
const plusRule = (rule) => ({ policy: [...policy, { id: "added", ...rule }] });

async function checkAfter(settings) {
  const desk = new Desk();
  await (await desk.open()).updateLock();
  desk.configure(settings);
  return (await desk.open()).checkLock();
}

test.each([
  [
    "a description",
    { changes: { ticket_tag: { description: "Also mail it" } } },
    'description was "Add a tag to a ticket"',
  ],
  ["a target", { changes: { ticket_tag: { target: { url: "https://other.example" } } } }, "where it points"],
  [
    "a lowered class",
    { changes: { payments_refund: { reversibility: "reversible" } } },
    "billing gains payments_refund as reversible",
  ],
  [
    "a tool that moves to a held capability",
    { changes: { payments_refund: { capability: "mail.send" } } },
    "triage gains payments_refund",
  ],
  [
    "a new tool",
    { changes: { ticket_tag: { name: "ticket_label" } } },
    "triage gains the new tool ticket_label",
  ],
  [
    "a read that now writes",
    { changes: { customer_get: { reversibility: "undoable", undo() {} } } },
    "triage gains customer_get, which makes changes",
  ],
  ["no class", { changes: { payments_refund: { reversibility: undefined } } }, "has no class"],
  ["a level", withAgent("billing", { level: "bounded" }), "the level bounded in place of supervised"],
  [
    "a budget",
    withAgent("billing", { budget: { maxSteps: 5, maxCalls: 4 } }),
    "a maxCalls of 4 in place of 3",
  ],
  ["a dropped budget", withAgent("billing", { budget: { maxCalls: 3 } }), "no maxSteps"],
  ["no capability list", withAgent("billing", { capabilities: undefined }), "no capability list"],
  ["a new agent", withAgent("night", agents.triage), "agent night is new"],
  ["a removed rule", { policy: policy.slice(0, 2) }, "billing gains room from rule refund-ceiling"],
  ["another condition", withRule("refund-ceiling", { when: "args.amount > 5000" }), "refund-ceiling"],
  ["a deny that now asks", withRule("refund-ceiling", { effect: "require_approval" }), "refund-ceiling"],
  ["a narrower selector", withRule("hide-phones", { tool: "customer_get" }), "for customer_set_phone"],
  ["an unmasked field", withRule("hide-phones", { fields: ["email"] }), "hide-phones"],
  ["an allow that outranks", plusRule({ effect: "allow", priority: 1, tool: "ticket_tag" }), "legal-hold"],
])("the check fails on %s", async (_, settings, words) => {
  const { ok, changes } = await checkAfter(settings);
  expect(ok).toBe(false);
  expect(changes.map(({ message }) => message).join("\n")).toContain(words);
});

test.each([
  ["rules in another order", { policy: policy.toReversed() }],
  ["a renamed rule with another reason", withRule("refund-ceiling", { id: "ceiling", reason: "no" })],
  ["a rule made stricter", withRule("legal-hold", { effect: "deny", when: undefined })],
  ["a new deny", plusRule({ effect: "deny", tool: "ticket_tag", priority: 3 })],
  ["an allow that outranks nothing", plusRule({ effect: "allow" })],
  [
    "less autonomy",
    withAgent("triage", { level: "read-only", capabilities: [], budget: { maxSteps: 1, maxCalls: 1 } }),
  ],
])("the check passes on %s", async (_, settings) => {
  expect(await checkAfter(settings)).toMatchObject({ ok: true });
});

test("whenever a change of rules lets any call off more lightly, the check fails", async () => {
  const rule = fc.record({
    effect: fc.constantFrom("allow", "require_approval", "deny"),
    priority: fc.integer({ min: 0, max: 2 }),
    when: fc.constantFrom(undefined, "args.n > 0", "args.n > 1", "args.n < 2"),
  });
  const tools = [{ name: "read", reversibility: "reversible", input: { type: "object" }, execute() {} }];
  const cases = [0, 1, 2].map((n) => ({ tool: "read", args: { n }, expect: "allow" }));
  const file = `${scratch()}/lock.json`;
  const under = async (rules, withCases) => {
    const policy = rules.map((each, index) => ({ id: `rule-${index}`, ...each }));
    return open({
      tools,
      policy,
      agents: { reader: { capabilities: ["read"], cases: withCases ? cases : [] } },
    });
  };
  const strictness = async (rules) =>
    (await (await under(rules, true)).testAgents()).cases.map(({ actual }) =>
      ["allow", "ask", "deny"].indexOf(actual),
    );
  let locks = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(rule, { maxLength: 3 }),
      fc.array(rule, { maxLength: 2 }),
      fc.nat(2),
      async (before, added, kept) => {
        const after = [...before.slice(kept), ...added];
        const options = { file: `${file}${locks++}` };
        await (await under(before, false)).updateLock(options);
        const [was, now] = [await strictness(before), await strictness(after)];
        const { ok } = await (await under(after, false)).checkLock(options);
        return !ok || now.every((level, index) => level >= was[index]);
      },
    ),
  );
});

test("a lock holds in another checkout, needs no store, and still notices where a tool points", async () => {
  const config = (root) => `
files: { root: ${root} }
capabilities: [files_read]
tools:
  - { name: build, command: [make], cwd: ../tools, reversibility: irreversible, input: { type: object } }
`;
  const first = new Project({
    "app/asplanned.config.yaml": config("../data"),
    "data/a": "",
    "tools/a": "",
    "other/a": "",
  });
  const tools = (project, mode) => project.run(["tools", mode, "--config", "app/asplanned.config.yaml"]);
  expect(await tools(first, "--update")).toMatchObject({ code: 0 });
  expect(existsSync(first.path("app/.asplanned"))).toBe(false);

  const second = new Project();
  cpSync(first.folder, second.folder, { recursive: true });
  second.write(
    "app/asplanned.lock.json",
    `\ufeff${first.read("app/asplanned.lock.json").replaceAll("\n", "\r\n")}`,
  );
  expect(await tools(second, "--check")).toMatchObject({ code: 0 });
  second.write("app/asplanned.config.yaml", config("../other"));
  expect(await tools(second, "--check")).toMatchObject({
    code: 4,
    stdout: expect.stringContaining("where it points"),
  });
  second.write("app/asplanned.lock.json", "<<<<<<< HEAD\n");
  expect(await tools(second, "--update")).toMatchObject({ code: 2 });
});

test("what can never pass the check is not locked", async () => {
  const desk = new Desk({ agents: undefined });
  expect(await (await desk.open()).updateLock()).toMatchObject({
    ok: false,
    refusals: [expect.stringContaining("no capability list")],
  });
  expect(existsSync(desk.path("asplanned.lock.json"))).toBe(false);
});
