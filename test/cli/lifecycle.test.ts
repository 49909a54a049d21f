import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { Desk, lastLine, ONE_TOO_LARGE, pay, tag } from "./desk.js";

test("a plan is stored, signed, halts, is signed again, completes, and never runs twice", async () => {
  const desk = new Desk();
  const planned = await desk.json(["plan", "--file", "plan.yaml"]);
  expect(planned).toMatchObject({ code: 0, stderr: "" });
  const { id, digest, status } = planned.json;
  expect(status).toBe("pending");

  const early = await desk.json(["run", id]);
  expect([early.code, early.json.status]).toEqual([3, "pending"]);
  expect((await desk.json(["approve", id, "--digest", digest])).json).toMatchObject({
    id,
    status: "approved",
  });

  const halted = await desk.json(["run", id], ONE_TOO_LARGE);
  expect(halted.code).toBe(3);
  expect(halted.json).toMatchObject({
    status: "halted",
    request: { divergences: [{ kind: "arguments", tool: "pay", step: "payout", path: "/amount" }] },
  });
  expect(desk.effects).toEqual([]);
  const shown = await desk.json(["show", id]);
  expect([shown.code, shown.json.request]).toEqual([0, halted.json.request]);

  const stale = await desk.json(["approve", id, "--digest", digest]);
  expect([stale.code, stale.json.error.reason]).toEqual([4, "digest"]);
  await desk.run(["approve", id, "--digest", halted.json.request.digest]);
  const resumed = await desk.json(["run", id]);
  expect([resumed.code, resumed.json.status]).toEqual([0, "completed"]);

  const replay = await desk.json(["run", id]);
  expect([replay.code, replay.json.error]).toMatchObject([4, { type: "refused", id }]);
  expect(desk.effects).toEqual(["pay a", "pay b"]);
});

test("each message for a person ends with the next command, which keeps --config", async () => {
  const desk = new Desk();
  desk.write("my config.mjs", desk.read("asplanned.config.mjs"));
  const run = (args: string[], options = {}) => desk.run(["--config", "my config.mjs", ...args], options);
  const { stdout } = await run(["plan", "--file", "plan.yaml"]);
  const [, id] = /^Next: asplanned approve (\w+) --config 'my config.mjs' /.exec(lastLine(stdout))!;
  const { digest } = (await run(["show", id!, "--json"])).json;
  expect(stdout).toContain(digest);
  expect(lastLine((await run(["approve", id!, "--digest", digest])).stdout)).toContain(`asplanned run ${id}`);
  const halted = await run(["run", id!], ONE_TOO_LARGE);
  expect(halted.stdout).toContain("240");
  expect(lastLine(halted.stdout)).toMatch(/approve .* reject .*--skip/);
});

test("without a terminal, nothing is signed without a digest, even with a yes on standard input", async () => {
  const desk = new Desk();
  const { id } = await desk.submit();
  for (const args of [
    ["approve"],
    ["approve", "--edit"],
    ["reject", "--skip", "--reason", "no"],
    ["resolve", "--done"],
  ]) {
    const { code, json } = await desk.json([...args, id], { input: "y\n" });
    expect([code, json.error.message]).toEqual([2, expect.stringContaining("--digest")]);
  }
  expect((await desk.json(["show", id])).json.status).toBe("pending");
});

test("a denied plan exits 4 and names the rule", async () => {
  const desk = new Desk({ policy: [{ id: "no-payments", tool: "pay", effect: "deny" }] });
  const { code, json } = await desk.json(["plan", "--file", "plan.yaml"]);
  expect([code, json.status, json.reason]).toEqual([4, "denied", expect.stringContaining("no-payments")]);
  expect(await desk.run(["run", "--file", "plan.yaml"])).toMatchObject({
    code: 4,
    stdout: expect.stringContaining("no-payments"),
  });
});

test.each([
  ["rejected", ["reject", "--reason", "Wrong people"]],
  ["cancelled", ["cancel"]],
])("a plan that is %s exits 0 once, and is then refused", async (status, args) => {
  const desk = new Desk();
  const { id } = await desk.submit();
  const stopped = await desk.json([...args, id]);
  expect([stopped.code, stopped.json.status]).toEqual([0, status]);
  const run = await desk.json(["run", id]);
  expect([run.code, run.json.status]).toEqual([4, status]);
  expect((await desk.run([...args, id])).code).toBe(4);
  expect(desk.effects).toEqual([]);
});

test("--expires bounds the approval, and a slip in it signs nothing", async () => {
  const desk = new Desk();
  const { id, digest } = await desk.submit();
  expect((await desk.run(["approve", id, "--digest", digest, "--expires", "2 hours"])).code).toBe(2);
  expect((await desk.run(["approve", id, "--digest", digest, "--expires", "2h"])).code).toBe(0);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3 * 3600_000 });
  onTestFinished(() => void vi.useRealTimers());
  const late = await desk.json(["run", id]);
  expect([late.code, late.json.status, desk.effects]).toEqual([4, "expired", []]);
});

test("reject --skip drops only the diverging call", async () => {
  const desk = new Desk();
  const id = await desk.approved();
  const { request } = (await desk.json(["run", id], ONE_TOO_LARGE)).json;
  const skipped = await desk.json([
    "reject",
    id,
    "--skip",
    "--reason",
    "Too much",
    "--digest",
    request.digest,
  ]);
  expect([skipped.code, skipped.json.status]).toEqual([0, "approved"]);
  expect((await desk.run(["run", id])).code).toBe(0);
  expect(desk.effects).toEqual(["pay a"]);
});

test("run --file runs what needs nobody, and otherwise exits 3 with the id that --key finds again", async () => {
  const desk = new Desk();
  desk.write("tag.json", { goal: "Tag", steps: [tag("a")] });
  expect((await desk.json(["run", "--file", "tag.json"])).json.status).toBe("completed");

  const job = ["run", "--file", "plan.yaml", "--key", "march"];
  const { code, json } = await desk.json(job);
  expect([code, json.status]).toEqual([3, "pending"]);
  await desk.run(["approve", json.id, "--digest", json.digest]);
  expect((await desk.json(job)).json).toMatchObject({ id: json.id, status: "completed" });
  expect(desk.effects).toEqual(["tag a", "pay a", "pay b"]);
});

test("a dry run shows the writes, makes none, and stores no plan", async () => {
  const desk = new Desk();
  const { code, json } = await desk.json(["run", "--file", "plan.yaml", "--dry-run"]);
  expect(code).toBe(0);
  expect(json.writes).toMatchObject([
    { args: { name: "a", amount: 10 } },
    { args: { name: "b", amount: 20 } },
  ]);
  expect((await desk.json(["list"])).json.plans).toEqual([]);
  const { id } = await desk.submit();
  expect((await desk.run(["run", id, "--dry-run"], ONE_TOO_LARGE)).stdout).toContain("240");
  expect(desk.effects).toEqual([]);
});

test("--queue needs a shared store", async () => {
  const desk = new Desk();
  const { code, stderr } = await desk.run(["run", await desk.approved([pay("a")]), "--queue"]);
  expect([code, stderr, desk.effects]).toEqual([2, expect.stringContaining("postgres://"), []]);
});

test("list filters and pages", async () => {
  const desk = new Desk();
  const ids = [];
  for (const step of [pay("a"), tag("b"), pay("c")]) ids.push((await desk.submit([step])).id);
  const list = async (...args: string[]) => (await desk.json(["list", ...args])).json;
  expect(await list("--status", "approved")).toMatchObject({ plans: [{ id: ids[1] }] });
  expect(await list("--waiting", "--limit", "1")).toMatchObject({ plans: [{ id: ids[2] }], next: ids[2] });
  const last = await list("--waiting", "--limit", "1", "--before", ids[2]!);
  expect([last.plans, last.next]).toMatchObject([[{ id: ids[0] }], undefined]);
  expect((await list("--before", "mistyped")).error.type).toBe("input");
});

test("a scope is requested, signed, used and revoked", async () => {
  const desk = new Desk();
  const allow = [
    { tool: "pay", envelope: { name: { in: ["a"] }, amount: { min: 0, max: 9 } }, limits: { calls: 3 } },
  ];
  desk.write("scope.json", { scope: "small", purpose: "Small payments", expires: "1d", allow });
  desk.write("plan.yaml", { goal: "Pay", steps: [pay("a")] });
  const { id, status, digest } = (await desk.json(["scope", "request", "scope.json"])).json;
  expect(status).toBe("pending");
  await desk.run(["approve", id, "--digest", digest]);
  expect((await desk.run(["run", "--file", "plan.yaml"])).code).toBe(0);
  expect((await desk.json(["scope", "show", id])).json.usage).toMatchObject([
    { calls: { used: 1, left: 2 } },
  ]);
  expect((await desk.json(["scope", "revoke", id])).json.status).toBe("revoked");
  expect((await desk.json(["scope", "list"])).json.scopes).toMatchObject([{ id, status: "revoked" }]);
  expect((await desk.run(["run", "--file", "plan.yaml"])).code).toBe(3);
  expect(desk.effects).toEqual(["pay a"]);
});

test("a plan that was edited in the store is refused", async () => {
  const desk = new Desk();
  const id = await desk.approved([pay("a", 40)]);
  const store = new DatabaseSync(desk.path(".asplanned/store.db"));
  store.exec(`UPDATE events SET body = replace(body, '"amount":40', '"amount":500')`);
  store.close();
  const { code, stderr } = await desk.run(["run", id]);
  expect([code, stderr, desk.effects]).toEqual([4, expect.stringContaining("audit verify"), []]);
});

test("without a terminal an edit is stored, and is not signed by the digest from before it", async () => {
  const desk = new Desk();
  const { id, digest } = await desk.submit([pay("a", 5)]);
  desk.write(
    "editor.mjs",
    'import fs from "node:fs"; const file = process.argv[2]; console.log("editing"); fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace("amount: 5", "amount: 500"));',
  );
  const { code, json } = await desk.runProcess(["approve", id, "--edit", "--digest", digest, "--json"], {
    env: { EDITOR: "node editor.mjs" },
  });
  expect([code, json.status, json.revision]).toEqual([3, "pending", 2]);
});

test("under a quorum, approve says who is still needed", async () => {
  const desk = new Desk();
  const homeOf = (name: string) => ({ env: { ASPLANNED_HOME: `${desk.home}-${name}` } });
  const approvers = ["finance", "on-call"].map((name) => ({
    name,
    publicKey: new Keyring(homeOf(name).env.ASPLANNED_HOME).create().publicKey,
  }));
  desk.configure({ approvers, quorum: [{ tool: "pay", approvals: 2 }] });
  const { id, digest } = await desk.submit();
  const approve = ["approve", id, "--digest", digest];
  expect(await desk.run(approve, homeOf("finance"))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Still needed: 1 more signature, from on-call."),
  });
  expect((await desk.json(approve, homeOf("on-call"))).json.status).toBe("approved");
});
