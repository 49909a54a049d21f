import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { approve, approved, creditPlan, lateOrders, open, shop } from "../support/shop.js";
import { Desk, refund, tag, withAgent } from "./desk.js";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** A store with a signed run, a run under a scope and an unsigned run, and the means to edit it. */
async function stored() {
  const desk = new Desk(withAgent("billing", { level: "bounded" }));
  const orchestrator = await desk.open();
  const ran = async (plan) =>
    (await orchestrator.run(await approved(orchestrator, plan, { agent: "billing" }))).id;
  const signed = await ran(refund(40));
  const { tool, args } = refund(5).steps[0];
  const { id: scope } = await orchestrator.requestScope(
    { scope: "small", expires: "1d", allow: [{ tool, args }] },
    { agent: "billing" },
  );
  await approve(orchestrator, scope);
  const ids = { signed, scope, scoped: await ran(refund(5)), free: await ran(tag("a")) };
  const before = await orchestrator.verifyAudit();

  const database = new DatabaseSync(desk.path(".asplanned/store.db"));
  onTestFinished(() => database.close());
  const rowsOf = (id) => `place >> 32 = (SELECT number FROM streams WHERE id = '${id}')`;
  /** Stores other events with a chain and head that fit, as anyone who can write the store could. */
  const rewrite = (id, edit) => {
    const bodies = edit(
      database
        .prepare(`SELECT body FROM events WHERE ${rowsOf(id)} ORDER BY place`)
        .all()
        .map(({ body }) => body),
    );
    database.exec(`DELETE FROM events WHERE ${rowsOf(id)}`);
    let hash = sha256(`${before.store}/${id}`);
    const insert = database.prepare(
      "INSERT INTO events (place, body, hash) SELECT (number << 32) + ?, ?, ? FROM streams WHERE id = ?",
    );
    for (const [index, body] of bodies.entries())
      insert.run(BigInt(index + 1), body, (hash = sha256(hash + body)), id);
    database
      .prepare("UPDATE streams SET head_seq = ?, head_hash = ? WHERE id = ?")
      .run(bodies.length, hash, id);
  };
  return { desk, orchestrator, ids, before, database, rowsOf, rewrite };
}

const replacing = (pattern, text) => (bodies) => bodies.map((body) => body.replace(pattern, text));
const fault = (id, words) => ({ id, message: expect.stringContaining(words) });

test("a sound store verifies, with a head for each plan and scope", async () => {
  const { before, ids, orchestrator } = await stored();
  expect(before).toMatchObject({ ok: true, signatures: 2, faults: [] });
  expect(before.heads.map(({ id }) => id)).toEqual(Object.values(ids));
  expect(await orchestrator.verifyAudit({ id: ids.scoped, against: before })).toMatchObject({
    ok: true,
    heads: [{ id: ids.scoped }],
  });
});

test("every faulty journal is reported, with exit code 4", async () => {
  const { desk, ids, database, rowsOf } = await stored();
  database.exec(
    `UPDATE events SET body = replace(body, '"amount":40', '"amount":500') WHERE ${rowsOf(ids.signed)}`,
  );
  database.exec(`DELETE FROM events WHERE ${rowsOf(ids.free)} AND topic = 'ended'`);
  const { code, json } = await desk.run(["audit", "verify", "--json"]);
  expect(code).toBe(4);
  expect(json.faults).toEqual([
    fault(ids.signed, "event 1 does not match its hash"),
    fault(ids.free, "it ends at event"),
  ]);
  expect(json.heads).toHaveLength(2);
  expect((await desk.run(["audit", "verify"])).stdout).toContain("2 journals FAILED");
  expect(await desk.run(["audit", "verify", ids.scoped])).toMatchObject({ code: 0 });
  expect(await desk.run(["log", ids.signed])).toMatchObject({ code: 4 });
});

test.each([
  ["a signed amount", "signed", replacing('"amount":40', '"amount":500'), "does not match its digest"],
  ["an expiry", "signed", replacing(/("statement".*"expiresAt":)1/, "$12"), "is not valid"],
  [
    "a revision that nobody signed",
    "signed",
    replacing('"by":"signature","revision":1', '"by":"signature","revision":2'),
    "nobody had signed",
  ],
  [
    "an irreversible call by policy",
    "signed",
    replacing('"by":"signature"', '"by":"policy"'),
    "no signature or scope",
  ],
  [
    "a scope that does not exist",
    "scoped",
    replacing(/"scope":"\w+"/, '"scope":"other"'),
    "not in the store",
  ],
  [
    "a plan that skips its scope",
    "scoped",
    replacing('"approved","by":"scope"', '"approved","by":"policy"'),
    "approved by policy",
  ],
])("a rebuilt chain does not hide %s", async (_, name, edit, words) => {
  const { orchestrator, ids, rewrite } = await stored();
  rewrite(ids[name], edit);
  expect((await orchestrator.verifyAudit()).faults).toEqual([fault(ids[name], words)]);
});

test("a scope whose limits were refilled is caught by the plan that used it", async () => {
  const { orchestrator, ids, rewrite } = await stored();
  rewrite(ids.scope, (bodies) => bodies.slice(0, -1));
  expect((await orchestrator.verifyAudit()).faults).toEqual([
    fault(ids.scoped, "records 0 of those 1 calls"),
  ]);
});

test("a deleted row leaves its events as evidence", async () => {
  const { orchestrator, ids, database } = await stored();
  database.exec(`DELETE FROM streams WHERE id = '${ids.free}'`);
  expect((await orchestrator.verifyAudit()).faults).toEqual([fault("#4", "was deleted")]);
});

test("only heads that were kept show a rewritten result, a cut tail or a deleted plan", async () => {
  const { desk, orchestrator, ids, database, rowsOf, rewrite } = await stored();
  desk.write("heads.json", `\ufeff${(await desk.run(["audit", "verify", "--json"])).stdout}`);
  rewrite(ids.signed, replacing('"result":{"refund":1}', '"result":{"refund":2}'));
  rewrite(ids.scoped, (bodies) => bodies.slice(0, -1));
  database.exec(`DELETE FROM events WHERE ${rowsOf(ids.free)}; DELETE FROM streams WHERE id = '${ids.free}'`);
  expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true });
  const { code, json } = await desk.run(["audit", "verify", "--against", "heads.json", "--json"]);
  expect(code).toBe(4);
  expect(json.faults).toEqual([
    fault(ids.signed, "rewritten"),
    fault(ids.scoped, "it ends at"),
    fault(ids.free, "not in this store"),
  ]);
  expect(await desk.run(["audit", "verify", ids.free, "--against", "heads.json"])).toMatchObject({ code: 4 });
  expect(await desk.run(["audit", "verify", "--against", "settings.json"])).toMatchObject({ code: 2 });
});

test("a signature is checked even after an edit has replaced its revision", async () => {
  const desk = new Desk();
  desk.configure({ approvers: [desk.approver("first"), desk.approver("second")] });
  const orchestrator = await desk.open("first");
  const id = await approved(orchestrator, refund(40), { agent: "billing" });
  const { request } = await (await orchestrator.attach(id)).call("payments_refund", refund(41).steps[0].args);
  const { digest } = await orchestrator.edit(id, refund(41), { digest: request.digest });
  desk.configure({ approvers: desk.settings.approvers.slice(1) });
  const later = await desk.open("second");
  await later.approve(id, { digest });
  expect((await later.verifyAudit()).faults).toEqual([fault(id, "named first")]);
});

function headsOf(entries) {
  const heads = new Map();
  for (const { store, id, seq, hash, body } of entries) {
    expect(sha256((heads.get(id)?.hash ?? sha256(`${store}/${id}`)) + body)).toBe(hash);
    heads.set(id, { id, seq, hash });
  }
  return [...heads.values()];
}

test("an export can be verified with SHA-256 alone", async () => {
  const { desk, before, ids } = await stored();
  const { stdout } = await desk.run(["audit", "export"]);
  expect(
    headsOf(
      stdout
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ),
  ).toEqual(before.heads);
  const { json } = await desk.run(["audit", "export", ids.free, "--output", "free.jsonl", "--json"]);
  expect(json.events).toBe(before.heads[3].seq);
  expect(statSync(desk.path("free.jsonl")).mode & 0o777).toBe(0o600);
  expect(await desk.run(["audit", "export", "nothing", "--output", "free.jsonl"])).toMatchObject({ code: 2 });
  expect(stdout).toContain(desk.read("free.jsonl").slice(10));
});

test("many journals and long ones are read whole, page by page", async () => {
  const orchestrator = await open({ tools: shop(lateOrders(130)).tools });
  await orchestrator.run(await approved(orchestrator, creditPlan({}, 130)));
  for (let count = 0; count < 510; count++) await orchestrator.submit({ goal: "Nothing", steps: [] });
  const entries = [];
  for await (const entry of orchestrator.exportAudit()) entries.push(entry);
  const { heads } = await orchestrator.verifyAudit();
  expect(heads).toHaveLength(511);
  expect(headsOf(entries)).toEqual(heads);
});
