import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { html } from "../../dist/web/html.js";
import { creditPlan, shop } from "../support/shop.js";
import { batchPlan } from "./batch-plan.mjs";
import { serving } from "./support.js";

/** An inbox with one pending plan, and a client that sends exactly the headers it is given. */
async function pending(document = creditPlan()) {
  const inbox = await serving({ tools: shop().tools });
  const { orchestrator, origin, token } = inbox;
  const { id, digest } = await orchestrator.submit(document);
  const send = async (path, headers = {}, body) => {
    const given = Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined));
    const sent = request(origin + path, { method: body === undefined ? "GET" : "POST", headers: given });
    const [response] = await once(
      sent.end(typeof body === "object" ? JSON.stringify(body) : body),
      "response",
    );
    return { status: response.statusCode, headers: response.headers, text: await text(response) };
  };
  const signIn = await send(`/?token=${token}`);
  const cookie = signIn.headers["set-cookie"][0].split(";")[0];
  const post = (verb, body, headers = {}) =>
    send(`/review/${id}/${verb}`, { origin, cookie, authorization: `Bearer ${token}`, ...headers }, body);
  const state = async () => {
    const { status, revision } = await orchestrator.show(id);
    return `${status} ${revision}`;
  };
  return { ...inbox, id, digest, send, post, signIn, cookie, state };
}

test("nothing is readable without signing in", async () => {
  const { id, send, cookie, token } = await pending();
  const other = await pending();
  const paths = [
    "/",
    "/plans",
    "/scopes",
    "/dashboard",
    `/review/${id}`,
    `/review/${id}/edit`,
    "/live/inbox",
    `/live/review/${id}`,
  ];
  const name = cookie.split("=")[0];
  for (const path of paths) {
    expect((await send(path, { cookie })).status, path).toBe(200);
    for (const refused of [
      await send(path),
      await send(`${path}?token=`),
      await send(`${path}?token=${other.token}`, { cookie }),
      await send(path, { cookie: `${name}=` }),
      await send(path, { cookie: `${name}=${other.cookie.split("=")[1]}` }),
    ]) {
      expect(refused.status, path).toBe(401);
      expect(refused.headers["set-cookie"]).toBeUndefined();
      for (const hidden of [id, token, "Credit"]) expect(refused.text).not.toContain(hidden);
    }
  }
});

test("the cookie is kept from scripts, and by itself decides nothing", async () => {
  const { id, digest, signIn, cookie, token, send, post, state } = await pending();
  expect(signIn.headers["set-cookie"][0]).toMatch(/; HttpOnly; SameSite=Lax/);
  expect(cookie + (await send(`/review/${id}`, { cookie })).text).not.toContain(token);
  for (const authorization of [undefined, "Bearer ", `Bearer ${cookie.split("=")[1]}`])
    expect((await post("approve", { digest }, { authorization })).status).toBe(401);
  expect((await send(`/review/${id}/approve?digest=${digest}&token=${token}`, { cookie })).status).toBe(404);
  expect(await state()).toBe("pending 1");
  expect((await post("approve", { digest })).status).toBe(200);
  expect(await state()).toBe("approved 1");
});

test("another Host or Origin is refused, even when signed in", async () => {
  const { digest, origin, cookie, token, send, post, state } = await pending();
  const { port } = new URL(origin);
  for (const host of [
    `other.example:${port}`,
    `127.0.0.1.other.example:${port}`,
    "localhost.other.example",
  ]) {
    expect((await send(`/?token=${token}`, { host, cookie })).status, host).toBe(403);
    expect((await post("approve", { digest }, { host, origin: `http://${host}` })).status).toBe(403);
  }
  for (const from of [
    undefined,
    "null",
    "https://other.example",
    "http://127.0.0.1:1",
    `${origin}.other.example`,
  ])
    expect((await post("approve", { digest }, { origin: from })).status, from).toBe(403);
  expect((await send("/live/inbox", { cookie, origin: "https://other.example" })).status).toBe(403);
  expect(await state()).toBe("pending 1");
  expect((await send("/", { cookie, host: `localhost:${port}` })).status).toBe(200);
});

test("every answer forbids inline code, other hosts, frames, referrers and caches", async () => {
  const { send, post, signIn } = await pending();
  const answers = [
    signIn,
    await send("/"),
    await send("/assets/main.js"),
    await send("/", { host: "other.example" }),
    await post("approve", {}),
  ];
  for (const { headers } of answers) {
    expect(headers).toMatchObject({
      "content-security-policy": expect.stringMatching(
        /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'$/,
      ),
      "referrer-policy": "same-origin",
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    });
    expect(headers["content-security-policy"]).not.toMatch(/unsafe|\*|http/);
  }
});

test.each([
  ["approve", {}, 400, "needs the digest"],
  ["approve", "{not json", 400, "not valid"],
  ["approve", { digest: ["a"] }, 400, "digest"],
  ["approve", { digest: "0".repeat(64) }, 409, "Review it again"],
  ["approve", { digest: true, readMs: -1 }, 400, "readMs"],
  ["reject", { reason: "no" }, 409, "Review it again"],
  ["edit", { document: "goal: Other\nsteps: []" }, 409, "Review it again"],
  ["tighten", {}, 409, "Review it again"],
  ["resolve", { digest: "a" }, 400, "done, retry or skip"],
  ["revoke", {}, 400, "not a scope"],
  ["constructor", {}, 404, "no such page"],
])("%s with %j changes nothing", async (verb, body, status, message) => {
  const { post, state } = await pending();
  expect(await post(verb, body)).toMatchObject({ status, text: expect.stringContaining(message) });
  expect(await state()).toBe("pending 1");
});

test("tightening narrows numbers and lists, and never widens", async () => {
  const envelope = { orderId: { in: ["A-1", "A-2", "A-3"] }, amount: { min: 1, max: 50 } };
  const steps = [{ id: "refund", tool: "payments_refund", args: { orderId: "A-1", amount: 5 }, envelope }];
  const { orchestrator, id, digest, post, state } = await pending({ goal: "Refund", steps });
  const asShown = {
    digest,
    "bound-0-0": "on",
    "bound-0-1": "on",
    "bound-0-2": "on",
    "bound-1": "1",
    "bound-2": "50",
  };
  for (const [change, message] of [
    [{}, "No bound was changed"],
    [{ "bound-2": "51" }, "50 or less"],
    [{ "bound-1": "0" }, "1 or more"],
    [{ "bound-2": "" }, "50 or less"],
    [{ "bound-2": "4" }, "amount"],
  ])
    expect(await post("tighten", { ...asShown, ...change })).toMatchObject({
      status: 400,
      text: expect.stringContaining(message),
    });
  expect(await state()).toBe("pending 1");

  await post("tighten", { ...asShown, "bound-0-1": undefined, "bound-2": "9.5" });
  expect((await orchestrator.document(id)).steps[0].envelope).toEqual({
    orderId: { in: ["A-1", "A-3"] },
    amount: { min: 1, max: 9.5 },
  });
  expect(await state()).toBe("pending 2");
});

test("a list past the table's limit says so, and a row out of bounds is shown wherever it is", async () => {
  const { orchestrator, cookie, send } = await pending();
  const { id } = await orchestrator.submit(...batchPlan(50_002, { 50_001: 240 }));
  const page = (await send(`/review/${id}`, { cookie })).text.replace(/\s+/g, " ");
  expect(page).toContain("the first 50,000 of 50,002 rows");
  expect(["A-49999", "A-50000", "A-50001"].map((order) => page.includes(order))).toEqual([true, false, true]);
});

test("no text can open a tag, leave an attribute or stay unseen", () => {
  const nasty = fc.constantFrom("<", ">", '"', "'", "&", "\u202E", "\u200B", "\0", "\uD800", "\r");
  const texts = fc.string({
    unit: fc.oneof(nasty, fc.string({ unit: "binary", minLength: 1, maxLength: 1 })),
  });
  fc.assert(
    fc.property(texts, (given) => {
      const markup = html`<p title="${given}">${[given]}</p>`.toString();
      expect(markup).toMatch(/^<p title="[^<>"']*">([^<>"']|<mark [^<>]*>\\\w+(\\\w+)?<\/mark>)*<\/p>$/);
      expect(markup.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}\p{Cs}]/u);
    }),
  );
});
