import { createHash } from "node:crypto";
import { ExportedRequest, generateSigner } from "asplanned";
import { expect, test } from "vitest";
import { Project } from "../support/command.js";
import { approve, approved, creditPlan, lateOrders, open, shop } from "../support/shop.js";
import { Desk, planOf, refund } from "./desk.js";

const signer = generateSigner();
const approvers = [{ name: "on-call", publicKey: signer.publicKey }];

async function elsewhere(orchestrator, id, options = {}) {
  const exported = new ExportedRequest(JSON.parse(JSON.stringify(await orchestrator.exportRequest(id))));
  return exported.sign({ signer, digest: exported.request.digest, ...options });
}

test("the review is the same on both machines, for a plan, a halt and a skip", async () => {
  const clock = () => 1_800_000_000_000;
  const { tools } = shop(lateOrders(3, { 1: 240 }));
  const orchestrator = await open({
    tools,
    approvers,
    clock,
    budget: { maxCalls: 99 },
    approval: { perHour: 1 },
  });
  const { id } = await orchestrator.submit(creditPlan());
  const compare = async (options = {}) =>
    expect(
      await new ExportedRequest(await orchestrator.exportRequest(id), { clock }).review(options),
    ).toEqual(await orchestrator.review(id, options));
  await compare();
  await approve(orchestrator, id, { signer });
  await orchestrator.run(id);
  await compare();
  await compare({ skip: true });
});

test("a skip signed elsewhere drops the call, and a signature answers no later request or other store", async () => {
  const { tools, made } = shop(lateOrders(3, { 1: 240 }));
  const orchestrator = await open({ tools, approvers });
  const { id } = await orchestrator.submit(creditPlan());
  const first = await elsewhere(orchestrator, id);
  await orchestrator.importSignature(first);
  await orchestrator.run(id);
  await expect(orchestrator.importSignature(first)).rejects.toMatchObject({ reason: "digest" });
  await expect((await open({ tools, approvers })).importSignature(first)).rejects.toThrow("is for store");
  await expect(elsewhere(orchestrator, id, { action: "skip" })).rejects.toThrow("needs a reason");
  await orchestrator.importSignature(
    await elsewhere(orchestrator, id, { action: "skip", reason: "too much" }),
  );
  expect(await orchestrator.run(id)).toMatchObject({ status: "completed" });
  expect(made("payments_refund").map(({ amount }) => amount)).toEqual([5, 5]);
});

test("a scope is signed elsewhere", async () => {
  const orchestrator = await open({ tools: shop().tools, approvers });
  const allow = [{ tool: "customer_delete", args: { id: "7" } }];
  const { id } = await orchestrator.requestScope({ scope: "erase", expires: "1d", allow });
  expect(await orchestrator.importSignature(await elsewhere(orchestrator, id))).toMatchObject({
    kind: "scope",
    status: "approved",
  });
});

test("a file cannot stretch a signature, or invent calls that make a plan look finished", async () => {
  const orchestrator = await open({ tools: shop().tools, approvers, approval: { expiresIn: "30d" } });
  const { id, digest } = await orchestrator.submit(planOf("customer_delete", { id: "7" }));
  const file = await orchestrator.exportRequest(id);
  const now = Date.now();
  const { signature } = await new ExportedRequest(file, { clock: () => now }).sign({ signer, digest });
  expect(signature.statement.expiresAt).toBe(now + 86_400_000);

  const call = {
    tool: "customer_delete",
    args: { id: "7" },
    step: "only",
    element: 0,
    reversibility: "irreversible",
  };
  const body = JSON.stringify({ type: "intent", ...call, authority: { by: "policy" }, at: now });
  const hash = createHash("sha256")
    .update(file.journal[1].hash + body)
    .digest("hex");
  file.journal.push({ seq: 3, body, hash });
  expect(() => new ExportedRequest(file)).toThrow("was never approved");
});

test("a call in doubt is resolved by the command elsewhere, but not with a masked field", async () => {
  const desk = new Desk({ policy: [{ id: "cards", effect: "mask", fields: ["card"] }] });
  const execute = () => Promise.reject(new Error("gateway error"));
  const orchestrator = await desk.open("desk", {
    tools: [{ name: "pay", capability: "payments.write", input: { type: "object" }, execute }],
  });
  const id = await approved(orchestrator, planOf("pay", {}), { agent: "billing" });
  const { request } = await orchestrator.run(id);
  await desk.run(["request", "export", id, "--output", "request.json"]);
  const sign = (...args) =>
    desk.run([
      "request",
      "sign",
      "request.json",
      "--digest",
      request.digest,
      "--output",
      "signed.json",
      ...args,
    ]);
  expect(await sign()).toMatchObject({ code: 4 });
  expect(await sign("--done", "--retry")).toMatchObject({ code: 2 });
  await sign("--done", "--result", '{"card": "4111"}');
  expect(await desk.run(["request", "import", "signed.json"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("masked"),
  });
  await sign("--done", "--result", '{"id": "re_12"}');
  expect(await desk.run(["request", "import", "signed.json"])).toMatchObject({ code: 0 });
  expect((await orchestrator.log(id)).entries).toContainEqual(
    expect.objectContaining({ settledBy: "person", result: { id: "re_12" } }),
  );
});

test("signing shows the review and asks; a no, no terminal or a cut file signs nothing", async () => {
  const desk = new Desk();
  const orchestrator = await desk.open();
  const { id, digest } = await orchestrator.submit(refund(40), { agent: "billing" });
  const { stdout: text } = await desk.run(["request", "export", id]);
  const laptop = new Project({
    "request.json": `\ufeff${text.replaceAll("\n", "\r\n")}`,
    "cut.json": text.slice(0, 500),
  });
  const env = { ASPLANNED_HOME: desk.home };
  const args = ["request", "sign", "request.json", "--output", "signed.json"];
  const answer = async (typed) => {
    const terminal = laptop.startAtTerminal(args, { env });
    expect(await terminal.waitFor("Approve?")).toMatch(/payments_refund[^]*amount +40/);
    terminal.child.stdin.write(`${typed}\n`);
    return terminal.finished;
  };
  expect((await laptop.run(["request", "show", "request.json"])).stdout).toContain(digest);
  expect(await laptop.run(args, { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--digest"),
  });
  expect(await laptop.run([...args, "--digest", "0".repeat(64)], { env })).toMatchObject({ code: 4 });
  expect(await laptop.run(["request", "show", "cut.json"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("cut short"),
  });
  expect(await answer("n")).toMatchObject({ code: 3 });
  expect(() => laptop.read("signed.json")).toThrow("ENOENT");

  expect(await answer("y")).toMatchObject({ code: 0 });
  expect(await desk.run(["request", "import", laptop.path("signed.json")])).toMatchObject({ code: 0 });
  expect(await orchestrator.report()).toMatchObject({ reading: { measured: 1 } });
});
