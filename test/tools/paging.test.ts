import { expect, test } from "vitest";
import { open } from "../support/shop.js";
import { errorOf, load, serve } from "./support.js";

const ALL = [1, 2, 3, 4, 5].map((id) => ({ id }));
const tool = (url, paging) => ({
  name: "list",
  reversibility: "reversible",
  http: { url, paging: { items: "data", ...paging } },
});

/** A list of five, in pages of two. `start` reads a request's place in it, and `rest` gives the page's other fields. */
async function listing(paging, rest, start = (query) => Number(query.get("at"))) {
  const { url, requests } = await serve((request, response) => {
    const at = start(new URL(request.url, url).searchParams);
    return { data: ALL.slice(at, at + 2), ...rest(at + 2 < ALL.length ? at + 2 : undefined, response) };
  });
  return { requests, result: (await load({ tools: [tool(url, paging)] })).call("list") };
}
const from = (path) => ({ cursor: { from: path, param: "at" } });
const LAST = { cursor: { last: "id", param: "at" } };

test.each([
  [
    "an address in the body",
    { next: "links.next" },
    (at) => ({ links: { next: at ? `/?at=${at}` : null } }),
    3,
  ],
  ["a key with dots", { next: "@odata.nextLink" }, (at) => ({ "@odata.nextLink": at && `?at=${at}` }), 3],
  ["a nested key with dots", from("a.b.c"), (at) => ({ a: { "b.c": at } }), 3],
  ["the last id, and has_more", LAST, (at) => ({ has_more: Boolean(at) }), 3],
  [
    "the last id, and a flag of its own",
    { ...LAST, more: "meta.open" },
    (at) => ({ meta: { open: Boolean(at) } }),
    3,
  ],
  ["the last id, until a page is empty", LAST, () => ({ comments: { has_more: false } }), 4],
  ["an offset", { offset: "at" }, () => ({ total_count: 5 }), 4],
  ["a cursor that is echoed on the last page", from("next"), (at) => ({ next: at, cursor: "echo" }), 3],
])("pages by %s", async (_, paging, rest, pages) => {
  const { result, requests } = await listing(paging, rest);
  expect(await result).toEqual(ALL);
  expect(requests).toHaveLength(pages);
});

test.each([0, 1])("pages by number, from %i", async (first) => {
  const start = (query) => 2 * (Number(query.get("page") ?? first) - first);
  expect(await (await listing({ page: { param: "page", first } }, () => ({}), start)).result).toEqual(ALL);
});

test.each([
  [{ has_more: true }, /has_more is true/],
  [{ has_more: "true" }, /has_more is "true"/],
  [{ "@odata.count": 5 }, /count is 5/],
  [{ a: { b: { c: { d: { pageInfo: { hasNextPage: true } } } } } }, /hasNextPage is true/],
  [{ hits: { total: { value: 5 } } }, /hits.total is/],
  [{ nextPageToken: "t" }, /nextPageToken is set/],
  [{ "@odata.nextLink": "/x" }, /@odata.nextLink is set/],
  [{ metadata: { continue: "t" } }, /metadata.continue is set/],
  [{ response_metadata: { next_cursor: "t" } }, /next_cursor is set/],
  [{ next_page_uri: "/x" }, /next_page_uri is set/],
  [{ _links: { next: { href: "/x" } } }, /_links.next is set/],
  [{ links: [{ rel: "next", href: "/x" }] }, /links.0 is set/],
  [{ offset: "itr1" }, /offset is set/],
  [{ isLast: false }, /isLast is false/],
  [{ total: 5 }, /total is 5/],
  [{ count: 5 }, /count is 5/],
  [{ next_range: "]2.." }, /next_range is set/],
  [{ total_pages: 3 }, /total_pages is 3/],
  [{ incomplete_results: true }, /incomplete/],
])("a page with %j is not taken for the last", async (rest, reason) => {
  for (const paging of [{}, from("wrong"), { next: "wrong" }])
    expect(await errorOf((await listing(paging, () => rest)).result)).toMatch(reason);
  expect(await (await listing({ more: false }, () => rest)).result).toHaveLength(2);
});

test.each([
  { metadata: { resourceVersion: "7" } },
  { nextSyncToken: "t", previous_cursor: "p" },
  { next_cursor: 0, total: 2, offset: 0 },
  { has_more: false, end_cursor: "c" },
  { paging: { cursors: { after: "a" } } },
])("a page with %j is the only one", async (rest) => {
  expect(await (await listing(from("next"), () => rest)).result).toHaveLength(2);
});

test.each([
  [
    "a Link header that is not followed",
    from("wrong"),
    (_, response) => void response.setHeader("link", '<?at=2>; rel="next"'),
    /Link header/,
  ],
  [
    "a Content-Range that goes further",
    {},
    (_, response) => void response.setHeader("content-range", "0-1/5"),
    /Content-Range/,
  ],
  ["a last page that names a next one", { offset: "at" }, () => ({ next_page: 9 }), /next_page is set/],
  [
    "a count that falls between counted pages",
    { offset: "at" },
    (at) => ({ total: at === 2 ? 6 : 5 }),
    /fell from 6 to 5/,
  ],
  [
    "a first page's count that is not reached",
    from("next"),
    (at) => ({ next: at, total_count: at === 2 ? 9 : undefined }),
    /total_count is 9/,
  ],
  [
    "a count that the pages do not reach",
    from("next"),
    (at) => ({ next: at, total_count: 9 }),
    /total_count is 9/,
  ],
  [
    "a parameter that the service ignores",
    { cursor: { last: "id", param: "after" } },
    () => ({}),
    /same page came again/,
  ],
  ["a flag that is missing", { ...LAST, more: "open" }, () => ({}), /neither true nor false/],
  ["elements with no id", { cursor: { last: "key", param: "at" } }, () => ({}), /has no key/],
])("%s is an error", async (_, paging, rest, reason) => {
  expect(await errorOf((await listing(paging, rest)).result)).toMatch(reason);
});

test("the first page is asked for by its number, and pages that overlap are an error", async () => {
  const fromOne = (query) => Math.max(Number(query.get("at")) - 1, 0);
  expect(await errorOf((await listing({ offset: "at" }, () => ({}), fromOne)).result)).toMatch(
    /on two pages/,
  );
  const { result, requests } = await listing({ page: { param: "p", first: 1 } }, () => ({ has_more: false }));
  await result;
  expect(requests.map(({ url }) => url)).toEqual(["/?p=1"]);
});

test("a Link header's quoted text is no parameter", async () => {
  const link = (at, response) => {
    if (at) response.setHeader("link", `<?at=${at}>; title="a, <b>; rel=prev"; rel="next"`);
  };
  expect(await (await listing({}, link)).result).toEqual(ALL);
});

test("a list that is throttled goes on from the page that it had reached", async () => {
  const { url, requests } = await serve((request, response) => {
    if (requests.length % 2 === 0) return void response.writeHead(429, { "retry-after": "0.01" }).end();
    const at = Number(new URL(request.url, url).searchParams.get("at"));
    return { data: ALL.slice(at, at + 2), next: at < 4 ? at + 2 : null };
  });
  const api = await open({ tools: [tool(url, from("next"))] });
  const { id } = await api.submit({
    goal: "List",
    steps: [{ id: "all", tool: "list", expect: "size(result) == 5" }],
  });
  expect((await api.run(id)).status).toBe("completed");
  expect(requests.map((each) => each.url)).toEqual(["/", "/?at=2", "/?at=2", "/?at=4", "/?at=4"]);
});

/** Serves these pages in turn, whatever is asked for. */
async function inTurn(paging, pages) {
  const { url, requests } = await serve((_, response) => {
    const page = pages[requests.length - 1];
    return typeof page === "function" ? page(response) : page;
  });
  return { requests, definition: tool(url, paging) };
}
const fetched = async ({ definition }) => (await load({ tools: [definition] })).call("list");
const BY_NUMBER = { page: { param: "page", first: 1 } };

test("overlapping pages are noticed under any key, but not among records that are equal by nature", async () => {
  const pages = (...lists) => [...lists, []].map((list) => ({ data: list.map((uuid) => ({ uuid })) }));
  expect(await errorOf(fetched(await inTurn(BY_NUMBER, pages(["a", "b"], ["b", "c"]))))).toMatch(/two pages/);
  expect(await fetched(await inTurn(BY_NUMBER, pages(["a", "a"], ["a", "c"])))).toHaveLength(4);
});

test("a count is the list's only where it is not the page's", async () => {
  const pages = (first, second) => [
    { count: first, data: ALL.slice(0, 2) },
    { count: second, data: [ALL[3]] },
    { data: [] },
  ];
  expect(await errorOf(fetched(await inTurn(BY_NUMBER, pages(4, 3))))).toMatch(/fell from 4 to 3/);
  expect(await fetched(await inTurn(BY_NUMBER, pages(2, 1)))).toHaveLength(3);
});

test("partial content is not the whole list", async () => {
  const partial = (response) =>
    void response.writeHead(206, { "content-range": "0-1/*" }).end('{"data":[1,2]}');
  expect(await errorOf(fetched(await inTurn({}, [partial])))).toMatch(/status is 206/);
});

test("a cursor with many decimals goes back as it came", async () => {
  const first = (response) => void response.end('{"data":[1],"ts":1700000000.123456789}');
  const list = await inTurn(from("ts"), [first, { data: [2] }]);
  await fetched(list);
  expect(list.requests[1].url).toBe("/?at=1700000000.123456789");
});

test("a list that is throttled in a reply's body goes on from its page", async () => {
  const pages = [{ data: [1], ts: "b" }, { ok: false, error: "ratelimited" }, { data: [2] }];
  const { definition, requests } = await inTurn(from("ts"), pages);
  const investigation = await (await open({ tools: [definition] })).investigate();
  expect((await investigation.call("list")).result).toEqual([1, 2]);
  expect(requests.map(({ url }) => url)).toEqual(["/", "/?at=b", "/?at=b"]);
});

test.each([
  ["data", { data: ALL, metadata: [{ total_count: 7 }] }],
  ["results.1.hits", { results: [{ hits: [] }, { hits: ALL, has_more: true }] }],
  ["1", [{ pages: 3 }, ALL]],
])("a sign of more is found in an array beside %s", async (items, body) => {
  const { url } = await serve(() => body);
  await expect((await load({ tools: [tool(url, { items })] })).call("list")).rejects.toThrow(/not be whole/);
});

test("a field of a record, or of another list, is no sign of more", async () => {
  const hits = [{ total_count: 7 }];
  const body = { results: [{ has_more: true }, { hits }], included: [{ id: 1, has_more: true }] };
  const { url } = await serve(() => body);
  expect(await (await load({ tools: [tool(url, { items: "results.1.hits" })] })).call("list")).toEqual(hits);
});
