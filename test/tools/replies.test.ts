import { expect, test } from "vitest";
import { throttleOf } from "../../dist/tools/http/statuses.js";
import { payouts, loseReply } from "../plans/support.js";
import { approved, open } from "../support/shop.js";
import { errorOf, load, serve, strings } from "./support.js";

async function reply(body, { type = "application/json", status = 200, isRead = false, ...http } = {}) {
  const { url } = await serve(
    (_, response) => void response.writeHead(status, { "content-type": type }).end(body),
  );
  const tool = isRead
    ? { reversibility: "reversible", http: { url, ...http } }
    : { http: { method: "POST", url, ...http } };
  return (await load({ tools: [{ name: "t", ...tool }] })).call("t");
}

test.each([
  ['{"ok":false,"error":"no_such_user"}', {}, /^Error: .*200 with a failure: .*no_such_user/],
  ['{"success": false}', { output: "text" }, /^Error: .*with a failure/],
  ['{"ok":false}', { isRead: true, output: "response" }, /^Error: .*with a failure/],
  [Buffer.from('{"ok":false,"error":"gesperrt für"}', "latin1"), {}, /^Error: .*with a failure/],
  ['{"ok":false,"error":"no_such_user"}', { refusal: true }, /^NothingHappenedError/],
  ['{"ok":false,"code":4}', { refusal: "result.code < 4" }, /^Error/],
  ['{"ok":false,"error":"internal_error"}', { refusal: true }, /^OutcomeUnknownError/],
  ['{"ok":false,"error":"ratelimited"}', {}, /^NothingHappenedError/],
  ['{"state":"declined"}', { success: 'result.state == "paid"' }, /^Error: .*declined/],
  [Buffer.from('{"state":"payé"}', "latin1"), { success: 'result.state == "payé"' }, /^OutcomeUnknownError/],
  ["<html>", { success: 'result.state == "paid"' }, /^OutcomeUnknownError/],
  ["", { status: 303, success: 'result.state == "paid"' }, /^OutcomeUnknownError/],
  ['{"ok":false}', { success: true }, /^no error/],
  ['{"ok":false}', { status: 409, okStatus: [409] }, /^no error/],
  ['{"ok":true,"checks":[{"ok":false}]}', {}, /^no error/],
])("%s with %j", async (body, options, outcome) => {
  expect(await errorOf(reply(body, options))).toMatch(outcome);
});

test("a test of success sees only the result", async () => {
  expect(await errorOf(reply("", { success: "args.ok" }))).toMatch(/^InputError: .*success is not valid/);
});

test.each([
  ["ISO-8859-15", Buffer.from([0x4a, 0xf6, 0xa4]), "Jö€"],
  ['"windows-1252"', Buffer.from([0x4a, 0xf6, 0x80]), "Jö€"],
  ["Shift_JIS", Buffer.from([0x93, 0xfa, 0x96, 0x7b]), "日本"],
  ["utf-16", Buffer.from("\ufeffJö€", "utf16le"), "Jö€"],
  ["UTF-16", Buffer.from("\ufeffJö€", "utf16le").swap16(), "Jö€"],
  ["ks_c_5601-1987", Buffer.from([0x8c, 0x63, 0xb9, 0xe6]), "똠방"],
  ["us-ascii", Buffer.from("Jö"), "Jö"],
  ["utf8mb4", Buffer.from("\ufeffJö€"), "Jö€"],
])("text is read as %s", async (charset, bytes, text) => {
  expect(await reply(bytes, { type: `text/plain; Charset=${charset}` })).toBe(text);
});

test("bytes that do not decode fail a read, and are no result of a write", async () => {
  const bytes = Buffer.from('{"name":"Jörg"}', "latin1");
  expect(await errorOf(reply(bytes, { isRead: true }))).toMatch(/cannot be read as utf-8/);
  expect(await errorOf(reply(Buffer.from([0xff, 0xfe, 0, 0, 0x4a, 0, 0, 0]), { isRead: true }))).toMatch(
    /cannot be read/,
  );
  expect(await errorOf(reply("\0J", { isRead: true, type: "text/plain; charset=UTF-16" }))).toMatch(
    /as utf-16/,
  );
  expect(await reply(bytes)).toEqual({ outputOmitted: "it cannot be read as utf-8 text" });
  expect(await errorOf(reply("a", { isRead: true, type: "text/plain; charset=klingon" }))).toMatch(
    /as klingon/,
  );
  const { call } = await load({
    tools: [{ name: "t", reversibility: "reversible", command: ["printf", "J\\366rg"] }],
  });
  expect(await errorOf(call("t"))).toMatch(/cannot be read as utf-8/);
});

test("a body is not sent under another character set's name", async () => {
  const headers = { "Content-Type": "text/plain; charset=ISO-8859-1" };
  expect(await errorOf(reply("", { headers, body: "Jörg", encoding: "text" }))).toMatch(
    /^NothingHappenedError/,
  );
});

test("nor is a form", async () => {
  const headers = { "Content-Type": "application/x-www-form-urlencoded; charset=ISO-8859-1" };
  expect(await errorOf(reply("", { headers, body: { name: "Jörg" }, encoding: "form" }))).toMatch(
    /^NothingHappenedError/,
  );
});

test("GitHub's secondary limit waits a minute if it names no time", () => {
  expect(throttleOf(403, {}, "You have exceeded a secondary rate limit")).toEqual({ afterMs: 60_000 });
});

test("an idempotent call in doubt is not sent again once its key is a day old", async () => {
  const { api, script, sent, approved, sign, expire } = await payouts({ idempotent: true });
  script.push(loseReply);
  const id = await approved(["A"]);
  await api.run(id);
  expire();
  await api.renew(id);
  const { request } = await api.run(await sign(id));
  expect(request.divergences).toMatchObject([{ message: expect.stringContaining("may have forgotten") }]);
  expect(sent).toHaveLength(1);
});

test("no check passes on a write's reply that cannot be read, and no undo sends it", async () => {
  const { url, requests } = await serve(
    (_, response) =>
      void response.setHeader("content-type", "application/json").end('Notice: old API {"error":"no"}'),
  );
  const http = { method: "POST", url };
  const api = await open({
    tools: [{ name: "t", reversibility: "undoable", http, undo: { ...http, body: "{result}" } }],
  });
  const { id } = await api.submit({
    goal: "Hold",
    steps: [{ id: "t", tool: "t", expect: "!has(result.error)" }],
  });
  expect((await api.run(id)).status).toBe("halted");
  expect((await api.undo(id)).undone).toEqual([]);
  expect(requests).toHaveLength(1);
  expect(await errorOf(reply("Notice: old API", { success: "!has(result.error)" }))).toMatch(
    /^OutcomeUnknownError/,
  );
});

test.each([{ escalate: 'args.to != "test"' }, { externallyVisible: true }])(
  "a GET that %j makes a write follows no redirect, and is sent once",
  async (raised) => {
    const { url, requests } = await serve(({ url: path }, response) =>
      path === "/receipt"
        ? void response.writeHead(429).end()
        : void response.writeHead(303, { location: "/receipt" }).end(),
    );
    const http = { url: `${url}/send`, query: { to: "{to}" } };
    const orchestrator = await open({
      tools: [{ name: "sms", reversibility: "reversible", input: strings("to"), http, ...raised }],
    });
    const id = await approved(orchestrator, {
      goal: "Tell",
      steps: [{ id: "s", tool: "sms", args: { to: "a" } }],
    });
    expect((await orchestrator.run(id)).calls.irreversible).toBe(1);
    expect(requests.map((each) => each.url)).toEqual(["/send?to=a"]);
  },
);

test("an absent argument moves no other up in a list", async () => {
  const { url, requests } = await serve();
  const input = { ...strings("to", "amount", "fee"), required: ["to"] };
  const http = { method: "POST", url, body: ["{to}", "{amount}", "{fee}", "fixed"] };
  const { call } = await load({ tools: [{ name: "t", input, http }] });
  expect(await errorOf(call("t", { to: "a", fee: "2" }))).toMatch(
    /^NothingHappenedError: {amount} has no value/,
  );
  await call("t", { to: "a", amount: "5" });
  expect(requests.map(({ body }) => body)).toEqual(['["a","5","fixed"]']);
});

test("a 303 that the operator lists is no success", async () => {
  const { url } = await serve((_, response) => void response.writeHead(303, { location: "/login" }).end());
  const tool = { name: "t", statuses: { unknown: [303] }, http: { method: "POST", url } };
  expect(await errorOf((await load({ tools: [tool] })).call("t"))).toMatch(/answered 303/);
});

test("paging leaves the rest of the query as it is written", async () => {
  const { url, requests } = await serve(({ url: path }) => (path.endsWith("page=1") ? [1] : []));
  const http = { url: `${url}/?city=K%F6ln&flag`, paging: { page: { param: "page", first: 1 } } };
  await (await load({ tools: [{ name: "t", reversibility: "reversible", http }] })).call("t");
  expect(requests.map((each) => each.url)).toEqual([1, 2].map((page) => `/?city=K%F6ln&flag&page=${page}`));
});
