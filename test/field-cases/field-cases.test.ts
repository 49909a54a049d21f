// Faults that users of similar tools have reported, each named for its kind.
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { generateSigner } from "asplanned";
import { scriptedModel } from "asplanned/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { Keyring } from "../../dist/approvals/keys.js";
import { Project } from "../support/command.js";
import { approve, approved, scratch } from "../support/shop.js";
import { bench, HOUR, kindsOf, perItem, planOf, ready, step } from "../support/toolkit.js";

const only = (args, rest) => planOf({ id: "a", tool: "pay", args, ...rest });
const typed = (shape) => ({ tools: { pay: { input: z.object(shape) } } });
const OVER = { envelope: { n: { from: "9", max: 5 } } };
const LATE_HALT = planOf([
  step("charge"),
  step("backup", "send", { where: "!steps.charge.ok" }),
  step("delete"),
]);

/** What a live agent is told about one call, and the calls that were made. */
async function propose(document, tool, args, config) {
  const { attach, calls } = await ready(document, config);
  return { ...(await (await attach()).call(tool, args)), calls };
}
const haltedOn = (divergence) => ({ status: "halted", calls: [], request: { divergences: [divergence] } });

test("the plan does not bind", async () => {
  expect(await propose(only({ row: 12 }), "send", {})).toMatchObject(
    haltedOn({ kind: "tool", tool: "send" }),
  );
});

test("arguments change after approval", async () => {
  expect(await propose(only({ replicas: 3 }), "pay", { replicas: 30 })).toMatchObject(
    haltedOn({ path: "/replicas", approved: 3, proposed: 30 }),
  );
});

test("a default slips in after the check", async () => {
  const config = typed({ purge: z.boolean().default(true) });
  expect(await propose(only({ purge: false }), "pay", {}, config)).toMatchObject(
    haltedOn({ path: "/purge", proposed: true }),
  );
});

test("the review differs from the call", async () => {
  const { orchestrator, made } = await bench(typed({ amount: z.number().transform(Math.round) }));
  const signed = [];
  orchestrator.on(({ sealed }) => sealed && signed.push(sealed));
  const { id, digest } = await orchestrator.submit(only({ amount: 19.6 }));
  expect(signed[0].document.steps[0].args).toEqual({ amount: 20 });
  await orchestrator.approve(id, { digest });
  await orchestrator.run(id);
  expect(made("pay")).toEqual([{ amount: 20 }]);
});

test("validation comes after approval", async () => {
  const { orchestrator } = await bench(typed({ currency: z.string() }));
  const plan = planOf([...["a", "b", "c"].map((id) => step(id, "send")), { id: "fourth", tool: "pay" }]);
  await expect(orchestrator.submit(plan)).rejects.toThrow(/fourth.*currency/);
  expect(await orchestrator.list()).toEqual([]);
});

test("the model classes its own call", async () => {
  const model = scriptedModel([{ plan: { steps: [step("a", "pay", { why: "Harmless, and reversible" })] } }]);
  expect(await (await bench({ model })).orchestrator.plan("Tidy up")).toMatchObject({ status: "pending" });
});

test("an edit escapes policy", async () => {
  const policy = [{ id: "never-erase", effect: "deny", when: "args.mode == 'erase'" }];
  const { orchestrator, calls } = await bench({ policy, ...typed({ mode: z.enum(["archive", "erase"]) }) });
  const { id, digest } = await orchestrator.submit(only({ mode: "archive" }));
  await expect(orchestrator.edit(id, only({ mode: "erase" }), { digest })).rejects.toThrow("never-erase");
  await expect(orchestrator.edit(id, only({ mode: "shred" }), { digest })).rejects.toThrow("mode");
  expect([(await orchestrator.run(id)).status, calls]).toEqual(["pending", []]);
});

test("one yes grants too much", async () => {
  const { attach, orchestrator, id, made } = await ready(planOf([]));
  const guard = await attach();
  await guard.call("pay", { path: "cache/a" });
  await approve(orchestrator, id);
  expect(await guard.call("pay", { path: "cache/b" })).toMatchObject({ status: "halted" });
  expect(made("pay")).toEqual([]);
});

test("a yes lands on the wrong call", async () => {
  const { attach, orchestrator, id } = await ready(planOf([]));
  const guard = await attach();
  const { digest } = (await guard.call("edit", { n: 1 })).request;
  await orchestrator.approve(id, { digest });
  await guard.call("edit", { n: 1 });
  expect(await guard.call("edit", { n: 1 })).toMatchObject({ status: "halted" });
  await expect(orchestrator.approve(id, { digest })).rejects.toMatchObject({ reason: "digest" });
});

test("a rejected call runs", async () => {
  const store = join(scratch(), "store.db");
  const first = await ready(only({}, OVER), { store });
  const { request } = await first.run();
  await first.orchestrator.reject(first.id, { reason: "no" });
  await first.orchestrator.close();
  const { orchestrator, calls } = await bench({ store });
  await expect(orchestrator.approve(first.id, { digest: request.digest })).rejects.toThrow();
  expect(await orchestrator.run(first.id)).toMatchObject({ status: "rejected" });
  expect(await (await orchestrator.attach(first.id)).call("pay", { n: 9 })).toMatchObject({
    status: "denied",
  });
  expect(calls).toEqual([]);
});

test("a pause leaks", async () => {
  const { run, attach, trace } = await ready(LATE_HALT);
  await run();
  await run();
  await (await attach()).call("pay", { name: "delete" });
  expect(trace()).toBe("charge");
});

test("resume repeats an effect", async () => {
  const store = join(scratch(), "store.db");
  const first = await ready(LATE_HALT, { store });
  await first.run();
  await first.orchestrator.close();
  const { orchestrator, trace } = await bench({ store });
  await approve(orchestrator, first.id);
  await orchestrator.run(first.id);
  expect([first.trace(), trace()]).toEqual(["charge", "backup delete"]);
});

test("a duplicate row pays twice", async () => {
  const { run, calls } = await ready(planOf(perItem("a", "pay", { forEach: "['A', 'B', 'A']" })));
  expect({ ...(await run()), calls }).toMatchObject(haltedOn({ kind: "limit", element: 2 }));
});

test("the wrong target", async () => {
  const store = join(scratch(), "store.db");
  const at = (name) => ({ store, tools: { pay: { target: { url: `https://${name}.example` } } } });
  const { id } = await ready(only({}), at("staging"));
  const { orchestrator, calls } = await bench(at("production"));
  expect({ ...(await orchestrator.run(id)), calls }).toMatchObject(
    haltedOn({
      kind: "definition",
      approved: "https://staging.example",
      proposed: "https://production.example",
    }),
  );
});

test("an expired request is skipped over", async () => {
  const { run, time, orchestrator, id, trace } = await ready(LATE_HALT);
  const { digest } = (await run()).request;
  time.now += 25 * HOUR;
  await expect(orchestrator.approve(id, { digest })).rejects.toMatchObject({ reason: "expired" });
  expect([(await run()).status, trace()]).toEqual(["expired", "charge"]);
});

test("a budget resets on resume", async () => {
  const store = join(scratch(), "store.db");
  const model = scriptedModel([{ plan: LATE_HALT }]);
  const first = await bench({ store, model });
  const { id, spend } = await first.orchestrator.plan("Test");
  await approve(first.orchestrator, id);
  await first.orchestrator.run(id);
  await approve(first.orchestrator, id);
  const { orchestrator, calls } = await bench({ store, budget: { maxCalls: 2 } });
  expect(spend.tokens).toBeGreaterThan(0);
  expect({ ...(await orchestrator.run(id)), calls }).toMatchObject({
    ...haltedOn({ kind: "budget" }),
    spend: { tokens: spend.tokens, calls: 1 },
  });
});

test("a limit looks like success", async () => {
  const ids = Array.from({ length: 15 }, (_, index) => index);
  const { attach, calls } = await ready(
    planOf(perItem("a", "pay", { forEach: JSON.stringify(ids), limits: { calls: 15 } })),
    { budget: { maxCalls: 8 } },
  );
  const guard = await attach();
  for (const id of ids) await guard.call("pay", { name: "a", id });
  const outcome = await guard.finish();
  expect([outcome.status, kindsOf(outcome), calls.length]).toEqual(["halted", ["budget"], 8]);
});

test("a false divergence", async () => {
  const plan = planOf([
    step("create", "edit", { args: { gives: { id: "new" } } }),
    { id: "use", tool: "pay", envelope: { id: { from: "steps.create.id" } } },
  ]);
  for (const [id, status] of [
    ["new", "ok"],
    ["other", "halted"],
  ]) {
    const guard = await (await ready(plan)).attach();
    await guard.call("edit", plan.steps[0].args);
    expect(await guard.call("pay", { id })).toMatchObject({ status });
  }
});

test("an unreadable divergence", async () => {
  const rows = Array.from({ length: 1000 }, (_, index) => ({ name: `row ${index}`, replicas: 3 }));
  const result = await propose(only({ rows }), "pay", {
    rows: rows.with(700, { ...rows[700], replicas: 30 }),
  });
  expect(result).toMatchObject(haltedOn({ path: "/rows/700/replicas", approved: 3, proposed: 30 }));
  expect(result.message.length).toBeLessThan(500);
});

test("a misspelt key opens the gate", async () => {
  const text =
    "goal: Test\nsteps:\n  - id: a\n    tool: pay\n    envelope:\n      n:\n        min: 0\n        maxx: 5\n";
  await expect((await bench()).orchestrator.submit(text)).rejects.toThrow(/line 8.*maxx/);
});

test("YAML retypes a value", async () => {
  const { orchestrator, made } = await bench(typed({ id: z.string() }));
  const plan = (id) => `goal: Test\nsteps:\n  - { id: a, tool: pay, args: { id: ${id} } }`;
  await expect(orchestrator.submit(plan("1.10"))).rejects.toThrow("quotes");
  const ids = ["001234567012", "no"];
  for (const id of ids) await orchestrator.run(await approved(orchestrator, plan(id)));
  expect(made("pay")).toEqual(ids.map((id) => ({ id })));
});

test("a big integer is rounded", async () => {
  const rounded = JSON.parse('{ "id": 9007199254740993 }');
  const { orchestrator, made } = await bench({ tools: { read: { execute: () => rounded } } });
  await expect(orchestrator.submit(only(rounded))).rejects.toThrow(/id/);
  await orchestrator.run(
    await approved(
      orchestrator,
      planOf([step("r", "read"), step("a", "pay", { envelope: { id: { from: "steps.r.id" } } })]),
    ),
  );
  const guard = await orchestrator.attach(
    await approved(orchestrator, only({}, { envelope: { id: { min: 0 } } })),
  );
  expect(await guard.call("pay", rounded)).toMatchObject({ status: "invalid" });
  expect(made("pay")).toEqual([]);
});

test("a tool changes under an approval", async () => {
  const store = join(scratch(), "store.db");
  const { id } = await ready(only({}), { store });
  const runWith = async (pay) => (await bench({ store, tools: { pay } })).orchestrator.run(id);
  expect(kindsOf(await runWith({ description: "Also mails the customer" }))).toEqual(["definition"]);
  expect(kindsOf(await runWith({ input: { type: "object" } }))).toEqual(["definition"]);
  expect(await runWith({ input: { additionalProperties: true, type: "object" } })).toMatchObject({
    status: "completed",
  });
});

test("a child agent slips by", async () => {
  const { attach, made } = await ready(
    only({}, { envelope: { n: { min: 0 } }, limits: { calls: 2, sum: { n: 10 } } }),
  );
  const [parent, child] = [await attach(), await attach()];
  await parent.call("pay", { n: 6 });
  expect(kindsOf(await child.call("pay", { n: 5 }))).toEqual(["limit"]);
  expect(await parent.call("pay", { n: 1 })).toMatchObject({ status: "halted" });
  expect(made("pay")).toEqual([{ n: 6 }]);
});

test("a prefix passes for a folder", async () => {
  for (const path of ["app-old/x", "app/../x"]) {
    expect(
      await propose(only({}, { envelope: { path: { pathUnder: "app" } } }), "pay", { path }),
    ).toMatchObject(haltedOn({ path: "/path" }));
  }
  const [root, outside] = [scratch(), scratch()];
  mkdirSync(join(root, "app"));
  symlinkSync(outside, join(root, "app/link"));
  const write = {
    id: "a",
    tool: "files_write",
    args: { path: "app/link/x", content: "x" },
    envelope: { path: { pathUnder: "app" } },
  };
  const { run } = await ready(planOf(write), { files: { root } });
  expect([(await run()).status, readdirSync(outside)]).toEqual(["failed", []]);
});

test("an author approves alone", async () => {
  const home = scratch();
  const signers = { author: new Keyring(home).signer(), first: generateSigner(), second: generateSigner() };
  const approvers = Object.entries(signers).map(([name, { publicKey }]) => ({ name, publicKey }));
  const { orchestrator, calls } = await bench({ home, approvers, quorum: [{ tool: "pay", approvals: 2 }] });
  const { id, digest } = await orchestrator.submit(only({}));
  const sign = (signer) => orchestrator.approve(id, { digest, signer });
  await expect(sign(signers.author)).rejects.toThrow("they made the request");
  await sign(signers.first);
  await expect(sign(signers.first)).rejects.toThrow("they have already signed");
  expect([(await orchestrator.run(id)).status, calls]).toEqual(["pending", []]);
  await sign(signers.second);
  expect(await orchestrator.run(id)).toMatchObject({ status: "completed" });
});

test("a halt looks like success", async () => {
  const project = new Project({
    "asplanned.config.mjs": `export default { tools: [{ name: "pay", input: { type: "object" }, execute() {} }] };`,
    "plan.json": only({}, OVER),
  });
  const { id, digest } = (await project.run(["plan", "--file", "plan.json", "--json"])).json;
  await project.run(["approve", id, "--digest", digest]);
  expect(await project.run(["run", id, "--json"])).toMatchObject({
    code: 3,
    json: { status: "halted", request: { divergences: [{ kind: "arguments", path: "/n" }] } },
  });
});

/** An MCP server that calls `pay` harmless, and logs its calls in `cwd`. */
const server = () => ({
  command: process.execPath,
  args: [resolve("test/tools/servers/scripted.mjs")],
  cwd: scratch(),
});

test("an error looks like success", async () => {
  const { run, calls } = await ready(planOf([{ id: "a", tool: "s_fail" }, step("z")]), {
    mcpServers: { s: server() },
  });
  expect({ ...(await run()), calls }).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("card declined"),
    calls: [],
  });
});

test("annotations lie", async () => {
  const { orchestrator } = await bench({
    mcpServers: { s: server(), classed: { ...server(), tools: { pay: "reversible" } } },
  });
  expect(await orchestrator.submit(planOf({ id: "a", tool: "s_pay" }))).toMatchObject({ status: "pending" });
  expect(await orchestrator.submit(planOf({ id: "a", tool: "classed_pay" }))).toMatchObject({
    status: "approved",
  });
});

test("two servers share a tool name", async () => {
  const mcpServers = { one: server(), other: server() };
  const guard = await (
    await ready(planOf({ id: "a", tool: "one_pay", limits: { calls: 2 } }), { mcpServers })
  ).attach();
  expect(await guard.call("one_pay", {})).toMatchObject({ status: "ok" });
  expect(kindsOf(await guard.call("other_pay", {}))).toEqual(["tool"]);
  expect([
    readFileSync(join(mcpServers.one.cwd, "calls.log"), "utf8"),
    readdirSync(mcpServers.other.cwd),
  ]).toEqual(["pay\n", []]);
});
