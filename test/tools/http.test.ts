import fc from "fast-check";
import { expect, test } from "vitest";
import { errorOf, load, serve, strings, toolContext } from "./support.js";

const one = (tool, options?) => load({ tools: [{ name: "t", ...tool }] }, options);
const get = async (url, http = {}) =>
  (await one({ reversibility: "reversible", http: { url, ...http } })).call("t");
const post = async (url, context?) => (await one({ http: { method: "POST", url } })).call("t", {}, context);
const answer =
  (status, headers = {}, body = "") =>
  (_, response) =>
    void response.writeHead(status, headers).end(body);

test("URL and header syntax arrives as data, wherever the value goes", async () => {
  const { url, requests } = await serve();
  const http = {
    method: "POST",
    url: `${url}/a/{v}/b?w={v}`,
    query: { q: "{v}" },
    headers: { "X-V": "{v}" },
  };
  const { call } = await load({
    tools: [
      { name: "json", input: strings("v"), http: { ...http, body: { v: "{v}" } } },
      { name: "form", input: strings("v"), http: { ...http, body: { v: "{v}" }, encoding: "form" } },
    ],
  });
  const parts = fc.constantFrom(
    "/",
    "?",
    "#",
    "&x=1",
    "%2e%2e",
    "+",
    "a b",
    "@",
    ":",
    "\\",
    '"',
    "{v}",
    "é€",
    ";",
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(parts, { minLength: 1 }),
      fc.constantFrom("json", "form"),
      async (chosen, tool) => {
        const v = chosen.join("");
        await call(tool, { v });
        const { headers, body, url: target } = requests.at(-1);
        const { pathname, searchParams } = new URL(target, url);
        expect(pathname.split("/").map(decodeURIComponent)).toEqual(["", "a", v, "b"]);
        expect([...searchParams]).toEqual([
          ["w", v],
          ["q", v],
        ]);
        expect(Buffer.from(headers["x-v"], "latin1").toString()).toBe(v);
        expect(tool === "json" ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body))).toEqual({
          v,
        });
      },
    ),
  );
});

test("a value that would change the path or add a header sends nothing", async () => {
  const { url, requests } = await serve();
  const { call } = await one({
    input: strings("p", "h"),
    http: { url: `${url}/a/{p}`, headers: { H: "{h}" } },
  });
  for (const args of [{ p: ".." }, { p: "." }, { p: "" }, { p: "x/../y" }, { h: "a\r\nX-Role: admin" }]) {
    expect(await errorOf(call("t", { p: "1", h: "1", ...args }))).toMatch(/^NothingHappenedError/);
  }
  expect(requests).toEqual([]);
});

test.each([
  [{ url: "http://{v}/a" }, /choose the host/],
  [{ url: "http://127.0.0.1{v}" }, /choose the host/],
  [{ url: "http://user:pass@127.0.0.1/" }, /credentials go in headers/],
  [{ url: "http://127.0.0.1/{w}" }, /not an argument/],
  [{ url: "http://127.0.0.1/", body: {} }, /needs a method/],
  [{ url: "http://127.0.0.1/", method: "POST", paging: {} }, /paging repeats/],
])("%j is refused when it is loaded", async (http, message) => {
  expect(await errorOf(one({ input: strings("v"), http }))).toMatch(message);
});

test("a write carries its credential, its key and typed values, and is undone by its result", async () => {
  const { url, requests } = await serve(
    answer(201, { "content-type": "application/json" }, '{"id":9007199254740993}'),
  );
  const headers = { Authorization: { secret: "TOKEN", prefix: "Bearer " } };
  const { act, tools } = await one(
    {
      input: { type: "object", properties: { n: {}, tags: {}, note: {} } },
      http: {
        method: "POST",
        url,
        headers,
        query: { tag: "{tags}", note: "{note}" },
        body: { n: "{n}", note: "{note}" },
      },
      undo: { method: "DELETE", url: `${url}/{result.id}`, headers },
    },
    { secrets: { TOKEN: "s3cret" } },
  );
  await (
    await act("t", { n: 5, tags: ["a", "b"] })
  )();
  expect(requests).toMatchObject([
    {
      url: "/?tag=a&tag=b",
      body: '{"n":5}',
      headers: { authorization: "Bearer s3cret", "idempotency-key": "key-1" },
    },
    { method: "DELETE", url: "/9007199254740993" },
  ]);
  expect(JSON.stringify(tools.t.target)).not.toContain("s3cret");
});

test("an undo whose part of the result is missing sends nothing", async () => {
  const { url, requests } = await serve();
  const undo = { method: "DELETE", url, query: { id: "{result.id}" } };
  const takeBack = await (await one({ http: { method: "POST", url }, undo })).act("t", {});
  expect(await errorOf(takeBack())).toMatch(/^NothingHappenedError: \{result.id\} has no value/);
  expect(requests).toHaveLength(1);
});

test("only a read follows a redirect, and only on its own host", async () => {
  const other = await serve();
  const { url, requests } = await serve((request, response) => {
    const location = { "/near": "/end", "/far": other.url, "/loop": "/loop" }[request.url];
    return location ? answer(307, { location })(request, response) : { ok: true };
  });
  expect(await errorOf(post(`${url}/near`))).toMatch(/^Error: .*307/);
  expect(requests).toHaveLength(1);
  expect(await get(`${url}/near`)).toEqual({ ok: true });
  expect(await errorOf(get(`${url}/far`))).toMatch(/not followed/);
  expect(await errorOf(get(`${url}/loop`))).toMatch(/redirects more than 5 times/);
  expect(other.requests).toEqual([]);
});

test.each([
  ["a dropped connection", (_, response) => void response.destroy(), /^OutcomeUnknownError/],
  [
    "half a reply",
    (_, response) => void response.write("{", () => response.destroy()),
    /^OutcomeUnknownError/,
  ],
  ["502", answer(502), /answered 502/],
  ["422", answer(422, {}, "no such order"), /^Error: POST .* answered 422: no such order/],
])("a write that meets %s is sent once", async (_, reply, message) => {
  const { url, requests } = await serve(reply);
  expect(await errorOf(post(url))).toMatch(message);
  expect(requests).toHaveLength(1);
});

test("a refused connection means that nothing happened, and an abort that nobody knows", async () => {
  const controller = new AbortController();
  const slow = await serve(() => controller.abort());
  expect(await errorOf(post(slow.url, toolContext({ signal: controller.signal })))).toMatch(
    /^OutcomeUnknownError/,
  );
  const gone = await serve();
  await gone.stop();
  expect(await errorOf(post(gone.url))).toMatch(/^NothingHappenedError: .*ECONNREFUSED/);
});

test("a health check can see a failing status", async () => {
  const { url } = await serve(answer(503, {}, "starting"));
  expect(await get(url, { okStatus: [503], output: "response" })).toEqual({ status: 503, body: "starting" });
});

test("pages are joined, by Link header or by cursor, and never cut short in silence", async () => {
  const other = await serve();
  const { url } = await serve((request, response) => {
    const page = Number(new URL(request.url, url).searchParams.get("p") ?? 1);
    const next = request.url === "/far" ? other.url : `?p=${page + 1}`;
    if (page < 3) response.setHeader("link", `<?p=9>; rel="last", <${next}>; rel="next"`);
    return { data: [page], meta: { next: page < 3 ? page + 1 : null } };
  });
  const paged = (more, path = "") => get(url + path, { paging: { items: "data", ...more } });
  expect(await paged({ maxPages: 3 })).toEqual([1, 2, 3]);
  expect(await paged({ cursor: { from: "meta.next", param: "p" } })).toEqual([1, 2, 3]);
  expect(await errorOf(paged({ maxPages: 2 }))).toMatch(/more than 2 pages/);
  expect(await errorOf(paged({ items: "rows" }))).toMatch(/no list at rows/);
  expect(await errorOf(paged({}, "/far"))).toMatch(/not followed/);
  expect(other.requests).toEqual([]);
});

test("a reply past the limit fails a read, and does not hide that a write ran", async () => {
  const { url } = await serve(answer(200, {}, "x".repeat(17_000_000)));
  expect(await post(url)).toEqual({ outputOmitted: "it is larger than the limit of 16 MB" });
  expect(await errorOf(get(url))).toMatch(/^Error: .*limit of 16 MB/);
});

test("a given value is never left out with an absent one", async () => {
  const { url, requests } = await serve(() => ({}));
  const input = { type: "object", properties: { user: { type: "string" }, extra: { type: "string" } } };
  const { call } = await load({
    tools: [{ name: "purge", input, http: { method: "DELETE", url, query: { q: "user:{user} {extra}" } } }],
  });
  expect(await errorOf(call("purge", { user: "bob" }))).toMatch(/NothingHappenedError.*{extra} has no value/);
  expect(requests).toEqual([]);
});
