import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { NothingHappenedError } from "asplanned";
import { describe, expect, test } from "vitest";
import { Project } from "../support/command.js";
import { approve, scratch } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { bench, failing, HOUR } from "../support/toolkit.js";

const RUNBOOK = {
  goal: "Credit one region",
  params: {
    region: { type: "string" },
    amount: { type: "number" },
    note: { type: "string", default: "routine" },
  },
  steps: [
    { id: "late", tool: "read", args: { gives: { ids: ["a", "b"] } } },
    {
      id: "credit",
      tool: "pay",
      forEach: "steps.late.ids",
      envelope: {
        id: "item",
        amount: { from: "params.amount", max: 50 },
        account: '"acct-" + params.region',
      },
      limits: { calls: 3 },
    },
    { id: "fee", tool: "pay", args: { id: "fee", amount: 1 }, envelope: { note: "params.note" } },
  ],
  finally: [{ id: "tell", tool: "send", envelope: { region: "params.region" } }],
};
const SCOPE = {
  scope: "credits",
  expires: "2d",
  params: { region: ["north", "south"], amount: { min: 1, max: 10 } },
  limits: { runs: 2, per: "1d" },
};
const VALUES = { region: "north", amount: 5 };

async function asked(changes = {}, config = {}) {
  const runbook = join(scratch(), "credit.json");
  writeFileSync(runbook, JSON.stringify(RUNBOOK));
  const set = await bench(config);
  const { orchestrator } = set;
  const { id } = await orchestrator.requestScope({ ...SCOPE, runbook, ...changes });
  const submit = (params = {}, document = RUNBOOK) =>
    orchestrator.submit(document, { params: { ...VALUES, ...params } });
  const run = async (params?) => orchestrator.run((await submit(params)).id);
  return { ...set, id, submit, run };
}

async function signed(changes?, config?) {
  const set = await asked(changes, config);
  await approve(set.orchestrator, set.id);
  return set;
}

test("the review shows every call, its bounds and the worst case", async () => {
  const { orchestrator, id } = await asked();
  const { sections, facts, totals, warnings } = await orchestrator.review(id);
  const [late, credit, fee, tell] = sections[0].steps;
  expect([late, credit, fee, tell].map(({ id, calls }) => [id, calls])).toEqual([
    ["late", 4],
    ["credit", 12],
    ["fee", 4],
    ["tell", 4],
  ]);
  expect(credit.arguments.find(({ name }) => name === "account").template).toBe(
    "acct-‹the parameter region›",
  );
  expect(Object.fromEntries(credit.arguments.map(({ name, text }) => [name, text]))).toEqual({
    account: 'one of "acct-north", "acct-south"',
    amount: "the parameter amount, 1 to 10",
    id: 'the item, from read(gives: {"ids":["a","b"]})',
  });
  expect(credit.conditions).toContainEqual({
    label: "each run",
    text: "3 calls at most, for the elements of late.ids",
  });
  expect(tell.conditions).toContainEqual({ label: "runs as", text: "clean-up: at any end" });
  expect(totals).toMatchObject({ irreversible: 20, sums: [{ most: "124" }] });
  expect(facts.filter(({ label }) => ["Parameter", "Runs"].includes(label)).map(({ text }) => text)).toEqual([
    'region: one of "north", "south"',
    "amount: 1 to 10",
    'note: "routine"',
    "2 runs in any 1d",
  ]);
  expect(warnings.map(({ text }) => text)).toEqual([expect.stringMatching(/CHOSEN AT RUN TIME.*credit\.id/)]);
});

test("a parameter that may be anything is marked", async () => {
  const { orchestrator, id } = await asked({ params: { region: { any: true }, amount: 5 } });
  expect((await orchestrator.review(id)).warnings[0]).toEqual({
    level: "danger",
    text: expect.stringMatching(/^UNBOUNDED.*params\.region/),
  });
});

test("listed values run unasked, as often as the limit says", async () => {
  const { run, trace, time, orchestrator } = await signed();
  expect(await run()).toMatchObject({ status: "completed", approvedBy: "scope" });
  expect(await run({ region: "south", amount: 10 })).toMatchObject({ status: "completed" });
  const third = await run();
  expect(third.request.divergences[0].message).toContain("the limit of 2 runs is used up (per 1d)");
  expect(trace()).toBe("late credit:a credit:b fee:fee tell ".repeat(2) + "late");
  time.now += 24 * HOUR;
  expect(await run()).toMatchObject({ status: "completed" });
  expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true });
});

test("without limits it allows one run", async () => {
  const { run } = await signed({ limits: undefined });
  expect([(await run()).status, (await run()).status]).toEqual(["completed", "halted"]);
});

test("a run in which nothing happened is given back", async () => {
  const runbook = join(scratch(), "one.json");
  const document = {
    goal: "Pay",
    params: { to: { type: "string" } },
    steps: [{ id: "pay", tool: "pay", envelope: { to: "params.to" } }],
  };
  writeFileSync(runbook, JSON.stringify(document));
  const { orchestrator } = await bench({
    tools: { pay: failing(({ to }) => to === "closed", NothingHappenedError) },
  });
  const scope = await orchestrator.requestScope({
    scope: "pay",
    expires: "1d",
    runbook,
    params: { to: ["closed", "open"] },
  });
  await approve(orchestrator, scope.id);
  const run = async (to) =>
    (await orchestrator.run((await orchestrator.submit(document, { params: { to } })).id)).status;
  expect([await run("closed"), await run("open"), await run("open")]).toEqual([
    "failed",
    "completed",
    "halted",
  ]);
});

test.each([
  [{ region: "east" }, RUNBOOK, "the parameter region is not on the list"],
  [{ amount: 11 }, RUNBOOK, "the parameter amount is over 10"],
  [{ note: "other" }, RUNBOOK, "the parameter note is not on the list"],
  [{}, { ...RUNBOOK, steps: RUNBOOK.steps.slice(0, 2) }, "only for the runbook"],
])("%j needs a person", async (params, document, reason) => {
  const { submit } = await signed();
  const { status, request } = await submit(params, document);
  expect([status, request.reasons[0]]).toEqual(["pending", expect.stringContaining(reason)]);
});

test("a changed read voids it, since the writes rest on what that gives", async () => {
  const store = join(scratch(), "store.db");
  await signed({}, { store });
  const { orchestrator } = await bench({ store, tools: { read: { target: { url: "elsewhere" } } } });
  const { request } = await orchestrator.submit(RUNBOOK, { params: VALUES });
  expect(request.reasons[0]).toContain("read has changed since it was signed");
});

test("a live agent cannot leave the step's own bounds", async () => {
  const { submit, orchestrator, made } = await signed();
  const guard = await orchestrator.attach((await submit()).id);
  await guard.call("read", RUNBOOK.steps[0].args);
  await guard.call("pay", { id: "a", amount: 5, account: "acct-north" });
  await guard.call("pay", { id: "stranger", amount: 5, account: "acct-north" });
  expect(made("pay").map(({ id }) => id)).toEqual(["a"]);
});

describe.each(databases)("on $name", ({ fresh }) => {
  test("runs that race share the limit", async () => {
    const store = await fresh();
    const { submit } = await signed({}, { store });
    const others = await Promise.all(Array.from({ length: 5 }, () => bench({ store })));
    const outcomes = await Promise.all(
      others.map(async ({ orchestrator }) => orchestrator.run((await submit()).id)),
    );
    expect(outcomes.map(({ status }) => status).sort()).toEqual([
      "completed",
      "completed",
      "halted",
      "halted",
      "halted",
    ]);
    expect(others.flatMap(({ made }) => made("pay"))).toHaveLength(6);
  });
});

test.each([
  [{ params: { amount: 1 } }, "params.region", "needs its values"],
  [{ params: { ...SCOPE.params, regio: "x" } }, "params.regio", "region"],
  [{ params: { ...SCOPE.params, amount: ["five"] } }, "params.amount", 'does not take "five"'],
  [{ params: { ...SCOPE.params, region: [] } }, "params.region", "lists no value"],
  [{ params: { ...SCOPE.params, amount: { max: "params.amount" } } }, "params.amount", "not an expression"],
  [{ params: { ...SCOPE.params, amount: {} } }, "params.amount", "is empty"],
  [{ allow: [] }, "params", "has no allow"],
  [{ runbook: undefined }, "allow", "is required"],
])("%j is refused", async (changes, field, message) => {
  const { problems } = await asked(changes).catch((error) => error);
  expect(problems[0]).toMatchObject({ field, message: expect.stringContaining(message) });
});

test("scope list says when a reworded description has voided a scope", async () => {
  const configOf = (description) => ({
    tools: [{ name: "restart", description, reversibility: "irreversible", command: ["true"] }],
  });
  const project = new Project({
    "asplanned.config.json": configOf("Restarts"),
    "restart.json": { goal: "Restart", steps: [{ id: "restart", tool: "restart" }] },
    "scope.json": { scope: "restarts", expires: "1d", runbook: "restart.json" },
  });
  const { id, digest } = (await project.run(["scope", "request", "scope.json", "--json"])).json;
  await project.run(["approve", id, "--digest", digest]);
  expect((await project.run(["scope", "list"])).stdout).not.toContain("no longer");
  project.write("asplanned.config.json", configOf("Restarts it"));
  const { stdout } = await project.run(["scope", "list"]);
  expect(stdout).toMatch(new RegExp(`^${id} +no longer applies`, "m"));
  expect(stdout).toContain('restart has changed: description was approved as "Restarts"');
  expect((await project.run(["plan", "--file", "restart.json", "--json"])).json.status).toBe("pending");

  project.write("asplanned.config.json", { ...configOf("Restarts"), files: { root: "missing" } });
  expect((await project.run(["scope", "list", "--json"])).json.scopes[0].unchecked).toContain("not a folder");
});

test("a change to one of a scope's tools names that tool", async () => {
  const store = join(scratch(), "store.db");
  const before = await bench({ store });
  const { id } = await before.orchestrator.requestScope({
    scope: "two",
    expires: "1d",
    allow: [{ tool: "pay" }, { tool: "send" }],
  });
  await approve(before.orchestrator, id);
  const { orchestrator } = await bench({ store, tools: { send: { description: "Reworded" } } });
  expect((await orchestrator.list())[0].outdated).toEqual([
    { tool: "send", message: expect.stringContaining("Reworded") },
  ]);
});
