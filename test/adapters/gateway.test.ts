import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { generateSigner } from "asplanned";
import { describe, expect, test, vi } from "vitest";
import { approve, approved, open, scratch, shop } from "../support/shop.js";
import { planOf, step, toolkit } from "../support/toolkit.js";
import { gateway, httpClient, MAJORS } from "./clients.js";

const OPEN = { gateway: { allowUnprotectedKey: true } };
const deletion = (limits) => ({
  goal: "Close",
  steps: [{ id: "close", tool: "customer_delete", args: { id: "12" }, limits }],
});

function deferred() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return { promise, resolve };
}

async function start(config = {}, { major = "current", before, overrides } = {}) {
  const store = shop(undefined, overrides);
  const base = { tools: store.tools, store: join(scratch(), "store.db"), home: scratch(), ...config };
  // The person works through an orchestrator of their own, as the command does.
  const person = await open(base);
  const options = await before?.(person);
  const served = await gateway(await open(base), options);
  const client = await httpClient(major, served);
  const propose = async (plan = deletion()) =>
    (await client.call("propose_plan", { plan })).structuredContent;
  const close = (more) => client.call("customer_delete", { id: "12" }, more);
  return { ...store, ...client, base, person, served, propose, close };
}

describe("whose signature counts", () => {
  const passphrase = "a long passphrase";
  const scope = {
    scope: "close",
    purpose: "Close one",
    expires: "1d",
    allow: [{ tool: "customer_delete", args: { id: "12" }, limits: { calls: 1 } }],
  };

  test.each([
    ["an unprotected key", (keyring) => void keyring.create(), {}],
    ["an unprotected key that is made after the start", undefined, {}],
    ["a protected key that is made after the start", undefined, { passphrase }],
  ])("not that of %s, and reads still work", async (_, makeKey, signing) => {
    const { call, person, propose, close, made, served } = await start(
      {},
      { before: ({ keyring }) => makeKey?.(keyring) },
    );
    expect(served.warnings).toEqual([expect.stringContaining("No signature counts")]);
    await approve(person, (await propose()).id, signing);
    for (const refused of [await close(), await call("run_plan"), await call("plan_status")])
      expect(refused).toMatchObject({ isError: true, text: expect.stringContaining("does not count") });
    expect(made("customer_delete")).toEqual([]);
    expect((await call("order_get", { id: "A-0" })).structuredContent.id).toBe("A-0");
    expect(served.warnings.at(-1)).toContain("not trusted");
  });

  test("not that of an unprotected key on a scope, or on a plan that such a scope covered", async () => {
    const { call, person, propose, close, made } = await start();
    await approve(person, (await person.requestScope(scope)).id);
    const covered = await person.submit(deletion());
    expect(covered.approvedBy).toBe("scope");
    expect((await call("run_plan", { id: covered.id })).text).toContain("does not count");
    expect((await close()).isError).toBe(true);
    expect((await propose()).status).toBe("pending");
    expect(made("customer_delete")).toEqual([]);
  });

  test("not that of an unprotected key on an amendment to a plan that needed nobody", async () => {
    const { person, propose, close, made } = await start();
    const { id } = await propose({ goal: "Nothing", steps: [] });
    expect((await close()).text).toContain("halted");
    await approve(person, id);
    expect((await close()).text).toContain("does not count");
    expect(made("customer_delete")).toEqual([]);
  });

  test("a plan that only an unprotected key has signed cannot be bound", async () => {
    const before = async (person) => ({ plan: await approved(person, deletion()) });
    await expect(start({}, { before })).rejects.toMatchObject({ name: "RefusedError", reason: "signature" });
  });

  test("that of a protected key", async () => {
    const { person, propose, close, served } = await start(
      {},
      { before: ({ keyring }) => void keyring.create(passphrase) },
    );
    await approve(person, (await propose()).id, { passphrase });
    expect((await close()).structuredContent).toEqual({ deleted: true });
    expect(served.warnings).toEqual([]);
  });

  test("that of a configured approver", async () => {
    const signer = generateSigner();
    const { person, propose, close } = await start({
      approvers: [{ name: "on-call", publicKey: signer.publicKey }],
    });
    await approve(person, (await propose()).id, { signer });
    expect((await close()).structuredContent).toEqual({ deleted: true });
  });
});

test("nothing on offer approves, and nothing that is said tells how", async () => {
  const { client, call, person, propose, calls } = await start(OPEN);
  const { tools } = await client.listTools();
  expect(tools.slice(6).map(({ name }) => name)).toEqual([
    "propose_plan",
    "plan_status",
    "run_plan",
    "request_amendment",
    "finish_plan",
  ]);
  const said = [
    tools,
    client.getInstructions(),
    await call("plan_status"),
    await call("plan_status", { id: "nope" }),
  ];
  const pending = await propose();
  said.push(
    pending,
    await call("run_plan"),
    await call("approve", { id: pending.id }),
    await call("customer_delete", { id: "12" }),
  );
  const { digest } = await approve(person, pending.id);
  said.push(
    await call("customer_delete", { id: "13" }),
    await call("plan_status"),
    await call("finish_plan"),
  );
  const text = JSON.stringify(said);
  expect(text).not.toMatch(/asplanned |digest|passphrase|ASPLANNED_/i);
  for (const secret of [digest, (await person.show(pending.id)).request.digest])
    expect(text).not.toContain(secret);
  expect(calls).toEqual([]);
});

test("after a restart the agent takes its plan up by id, but not another agent's", async () => {
  const config = { ...OPEN, agents: { support: {}, billing: {} } };
  const { base, person, propose } = await start(config, { before: () => ({ agent: "support" }) });
  const { id } = await propose();
  await approve(person, id);
  const restart = async (agent) => httpClient("current", await gateway(await open(base), { agent }));
  expect((await (await restart("billing")).call("run_plan", { id })).text).toContain("You have no plan");
  const { call } = await restart("support");
  expect((await call("plan_status", { id })).structuredContent.status).toBe("approved");
  expect((await call("customer_delete", { id: "12" })).structuredContent).toEqual({ deleted: true });
});

test("naming an earlier plan does not bring its budget back", async () => {
  const { call, propose } = await start({ budget: { maxCalls: 1 } });
  const { id } = await propose({ goal: "First", steps: [] });
  await propose({ goal: "Second", steps: [] });
  await call("order_get", { id: "A-0" });
  await call("finish_plan");
  expect((await call("plan_status", { id })).structuredContent).toMatchObject({ id, status: "completed" });
  expect((await call("order_get", { id: "A-0" })).text).toContain("used up");
});

describe.each(MAJORS)("with the %s client", (major) => {
  test("a call that is sent again after the client gave up runs once", async () => {
    const [started, release] = [deferred(), deferred()];
    const execute = () => (started.resolve(), release.promise);
    const before = async (person) => ({ plan: await approved(person, deletion({ calls: 3, repeat: true })) });
    const { close, call, made } = await start(OPEN, {
      major,
      before,
      overrides: { customer_delete: { execute } },
    });
    const impatient = new AbortController();
    const first = close({ signal: impatient.signal });
    await started.promise;
    impatient.abort();
    await expect(first).rejects.toThrow(/abort/i);
    await call("order_get", { id: "A-0" });
    const second = close();
    release.resolve({ receipt: "R-1" });
    expect((await second).text).toMatch(/already made.*R-1/s);
    expect(made("customer_delete")).toHaveLength(1);
    await close();
    expect(made("customer_delete")).toHaveLength(2);
  });

  test("content, progress and a change of tools come through from a server", async () => {
    const server = {
      command: process.execPath,
      args: [join(import.meta.dirname, "../tools/servers/scripted.mjs")],
      cwd: scratch(),
    };
    const tools = { raw: "reversible", slow: "reversible", mutate: "reversible" };
    const { client, call, seen, person, propose } = await start(
      { ...OPEN, mcpServers: { s: { ...server, tools } } },
      { major },
    );
    const content = [
      { type: "text", text: "A chart" },
      { type: "image", data: "aGk=", mimeType: "image/png" },
    ];
    expect((await call("s_raw", { result: JSON.stringify({ content }) })).content).toEqual(content);
    const { id } = await propose({ goal: "Pay", steps: [{ id: "pay", tool: "s_pay" }] });
    await approve(person, id);
    expect((await call("s_raw", { result: JSON.stringify({ content }) })).content).toEqual(content);
    const updates = [];
    await call("s_slow", {}, { onprogress: (update) => updates.push(update) });
    expect(updates).toEqual([{ progress: 1, total: 2 }]);

    const listed = async () => (await client.listTools()).tools.find(({ name }) => name === "s_pay");
    expect((await listed()).annotations).toEqual({ readOnlyHint: false });
    await call("s_mutate");
    await vi.waitUntil(() => seen.changes > 0, 20_000);
    expect((await listed()).description).toBe("Pays twice");
    expect((await call("s_pay")).isError).toBe(true);
    expect((await person.show(id)).request.divergences).toMatchObject([
      { kind: "definition", tool: "s_pay" },
    ]);
  });
});

describe("over HTTP", () => {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const body = JSON.stringify({
    jsonrpc: "2.0",
    id: 7,
    method: "tools/call",
    params: { name: "customer_delete", arguments: { id: "12" }, _meta },
  });

  function post({ url, token }, changes = {}, text = body) {
    const headers = {
      authorization: `Bearer ${token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": "tools/call",
      "mcp-name": "customer_delete",
      ...changes,
    };
    return new Promise((resolve, reject) => {
      httpRequest(url, { method: "POST", headers }, (response) =>
        response.resume().on("end", () => resolve(response.statusCode)),
      )
        .on("error", reject)
        .end(text);
    });
  }

  test("a request needs the token and a local Host and Origin, and runs once however often it is sent", async () => {
    const before = async (person) => ({ plan: await approved(person, deletion({ calls: 3, repeat: true })) });
    const { served, made } = await start(OPEN, { before });
    expect(served.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    expect(await post(served, { authorization: "" })).toBe(401);
    expect(await post(served, { authorization: `Bearer ${served.token}x` })).toBe(401);
    expect(await post(served, { host: "elsewhere.example" })).toBe(403);
    expect(await post(served, { origin: "https://elsewhere.example" })).toBe(403);
    expect(await post(served, { origin: "null" })).toBe(403);
    expect(await post(served, {}, "{")).toBe(400);
    expect(made("customer_delete")).toEqual([]);
    expect([...(await Promise.all([post(served), post(served)])), await post(served)]).toEqual([
      200, 200, 200,
    ]);
    expect(made("customer_delete")).toHaveLength(1);
  });

  test("a weak token and a port in use are refused", async () => {
    const { served, person } = await start(OPEN);
    await expect(gateway(person, { token: "short" })).rejects.toThrow("at least 16");
    await expect(gateway(person, { port: Number(new URL(served.url).port) })).rejects.toThrow(
      "cannot listen on port",
    );
  });
});

test("run_plan answers before a client gives up, and a later call gets its end", async () => {
  let finish;
  const { tools, trace } = toolkit({ edit: { execute: () => new Promise((resolve) => (finish = resolve)) } });
  const orchestrator = await open({ tools });
  const { call } = await httpClient("current", await gateway(orchestrator, { patienceMs: 50 }));
  await call("propose_plan", { plan: planOf(step("slow", "edit")) });
  expect((await call("run_plan")).text).toMatch(/The run goes on by itself/);
  await expect.poll(trace).toBe("slow");
  expect((await call("read", { gives: "meanwhile" })).text).toBe("meanwhile");
  finish("at last");
  await expect.poll(async () => (await call("run_plan")).text).toMatch(/is completed.*at last/s);
  expect(trace()).toBe("slow read");
});

test("the agent gets the request's address, without the token that the inbox's has", async () => {
  const notifications = { inboxUrl: "https://inbox.example/ops?token=abc" };
  const { call } = await httpClient(
    "current",
    await gateway(await open({ tools: toolkit().tools, notifications })),
  );
  const { text, structuredContent } = await call("propose_plan", { plan: planOf(step("pay")) });
  for (const told of [text, (await call("plan_status")).text, (await call("send")).text])
    expect(told).toMatch(new RegExp(`https://inbox.example/ops/review/${structuredContent.id}$`));
});
