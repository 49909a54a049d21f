import { test as base, expect } from "vitest";
import { github } from "./github.js";
import { limiter, loseReply } from "./server.js";
import { documented, range, verdictOf } from "./support.js";

/** Three pages with the label, all pull requests but issue 7 on the last. Issue 8 lacks the label. */
function shop() {
  const repository = github();
  const stale = { state: "open", labels: [{ name: "stale" }] };
  repository.issues = [
    ...range(205).map((index) => ({ ...stale, number: 300 - index, pull_request: { merged_at: null } })),
    { number: 8, state: "open", labels: [] },
    { ...stale, number: 7 },
  ];
  return repository;
}

const test = base.extend({ setup: documented("GitHub", shop) }).concurrent;
const closed = ({ issues }) => issues.filter(({ state }) => state === "closed").map(({ number }) => number);
const COMMENT = { issue: 7, body: "Closed after a year without activity." };

test("follows the links, and closes issues but no pull request", async ({
  setup: { service, wire, run },
}) => {
  service.issues.unshift({ ...service.issues.at(-1), number: 301 });
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.requests.map(({ method, url }) => `${method} ${url.pathname}${url.search}`)).toEqual([
    "GET /repos/acme/shop/issues?labels=stale&per_page=100",
    "GET /repositories/4242/issues?labels=stale&per_page=100&page=2",
    "GET /repositories/4242/issues?labels=stale&per_page=100&page=3",
    "POST /repos/acme/shop/issues/301/comments",
    "PATCH /repos/acme/shop/issues/301",
    "POST /repos/acme/shop/issues/7/comments",
    "PATCH /repos/acme/shop/issues/7",
  ]);
  expect(service.comments).toEqual([{ ...COMMENT, issue: 301 }, COMMENT]);
  expect(closed(service)).toEqual([301, 7]);
  const [{ headers, body }] = wire.sent("PATCH");
  expect(JSON.parse(body)).toEqual({ state: "closed", state_reason: "not_planned" });
  expect(headers).toMatchObject({
    accept: "application/vnd.github+json",
    "x-github-api-version": "2022-11-28",
  });
});

test("a repository that the token cannot see is no empty list", async ({ setup: { service, wire, run } }) => {
  service.access = "none";
  expect(verdictOf(await run())).toMatch(/^failed, failed: .* 404: .*Not Found/);
  expect(wire.requests).toHaveLength(1);
});

test("a 403 for a missing permission is refused, not waited out", async ({
  setup: { service, wire, run },
}) => {
  service.access = "read";
  expect(verdictOf(await run())).toMatch(/^failed, refused: .* 403: .*not accessible/);
  expect(wire.statuses("POST")).toEqual([403]);
});

test("a 403 for the secondary limit is waited out", async ({ setup: { service, wire, run } }) => {
  wire.on("POST", 1, (pass) => {
    service.contentLimit = limiter(1, 1000);
    service.contentLimit();
    return pass();
  });
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.statuses("POST")).toEqual([403, 201]);
  expect(service.comments).toEqual([COMMENT]);
});

test("an hour's wait is left to the next run", async ({ setup: { service, wire, orchestrator, run } }) => {
  service.remaining = 4;
  const outcome = await run();
  expect(verdictOf(outcome)).toMatch(/^failed, refused: .*rate limit exceeded/);
  expect(outcome.standing).toBe("resumable");
  expect(wire.statuses("PATCH")).toEqual([403]);

  service.reset -= 3601;
  expect(verdictOf(await orchestrator.run(outcome.id))).toBe("completed");
  expect(service.comments).toEqual([COMMENT]);
  expect(closed(service)).toEqual([7]);
});

test("a comment that meets a 502 is not sent again", async ({ setup: { service, wire, run } }) => {
  wire.on("POST", 1, (pass) => ({ ...pass(), status: 502, body: { message: "Server Error" } }));
  expect(verdictOf(await run())).toMatch(/^halted, in-doubt: .* 502: .*Server Error/);
  expect(service.comments).toEqual([COMMENT]);
  expect(closed(service)).toEqual([]);
});

test("a close whose reply is lost is sent again", async ({ setup: { wire, run } }) => {
  wire.on("PATCH", 1, loseReply);
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.statuses("PATCH")).toEqual(["lost", 200]);
});

test("an issue that was deleted meanwhile is refused", async ({ setup: { service, wire, run } }) => {
  wire.on("POST", 1, (pass) => {
    service.issues.at(-1).state = "deleted";
    return pass();
  });
  expect(verdictOf(await run())).toMatch(/^failed, refused: .* 410: .*deleted/);
  expect(wire.sent("PATCH")).toEqual([]);
});
