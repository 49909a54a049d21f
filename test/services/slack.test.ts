import { test as base, expect } from "vitest";
import { limiter, loseReply } from "./server.js";
import { slack } from "./slack.js";
import { documented, range, verdictOf } from "./support.js";

/** Three pages, of which the second is all archived. The bot is in one incident channel, on the last. */
function company() {
  const workspace = slack();
  const special = { 5: { name: "incident-old", is_member: false }, 410: { name: "incident-checkout" } };
  workspace.channels = range(420).map((index) => ({
    id: `C${1000 + index}`,
    name: `team-${index}`,
    is_member: true,
    is_archived: index >= 200 && index < 400,
    ...special[index],
  }));
  return workspace;
}

const test = base.extend({ setup: documented("Slack", company) }).concurrent;
const MESSAGE = { channel: "C1410", text: "The database is read-only from 22:00–22:30 UTC." };

test("reads past an empty page, and posts a message a second", async ({ setup: { service, wire, run } }) => {
  service.channels[0].name = "incident-search";
  expect(verdictOf(await run())).toBe("completed");
  const cursors = wire.sent("GET").map(({ url }) => url.searchParams.get("cursor"));
  expect(cursors).toEqual([null, btoa("team:C1200"), btoa("team:C1400")]);
  expect(service.messages).toEqual([{ ...MESSAGE, channel: "C1000" }, MESSAGE]);
  // Timed from the last page, since a busy machine may hold up the first message on its way.
  expect(wire.sent("POST")[1].at - wire.sent("GET")[2].at).toBeGreaterThan(900);
});

test("a 200 that says invalid_auth is no empty list", async ({ setup: { service, wire, run } }) => {
  service.token = "xoxb-rotated";
  expect(verdictOf(await run())).toMatch(/^failed, failed: .*invalid_auth/);
  expect(wire.sent("POST")).toEqual([]);
});

test("a cursor that has gone bad gives no part of the list", async ({ setup: { service, wire, run } }) => {
  service.channels[0].name = "incident-search";
  wire.between = (request, pass) => {
    if (request.url.searchParams.has("cursor")) request.url.searchParams.set("cursor", "expired");
    return pass();
  };
  expect(verdictOf(await run())).toMatch(/^failed, failed: .*invalid_cursor/);
  expect(service.messages).toEqual([]);
});

test("a 200 that says missing_scope is not counted as sent", async ({ setup: { service, wire, run } }) => {
  service.scopes = ["channels:read"];
  expect(verdictOf(await run())).toMatch(/^failed, refused: .*missing_scope.*chat:write/);
  expect(wire.statuses("POST")).toEqual([200]);
});

test("after internal_error the message may stand", async ({ setup: { service, orchestrator, run } }) => {
  service.faults = 1;
  const outcome = await run();
  expect(verdictOf(outcome)).toMatch(/^halted, in-doubt: .*internal_error/);
  await orchestrator.resolve(outcome.id, { digest: outcome.request.digest, action: "done" });
  expect(verdictOf(await orchestrator.run(outcome.id))).toBe("completed");
  expect(service.messages).toEqual([MESSAGE]);
});

test("a message whose reply is lost is not sent again", async ({ setup: { service, wire, run } }) => {
  wire.on("POST", 1, loseReply);
  expect(verdictOf(await run())).toMatch(/^halted, in-doubt: /);
  expect(wire.statuses("POST")).toEqual(["lost"]);
  expect(service.messages).toEqual([MESSAGE]);
});

test("a 429 is waited out", async ({ setup: { service, wire, run } }) => {
  wire.on("POST", 1, (pass) => {
    service.postLimits.C1410 = limiter(1, 1000);
    service.postLimits.C1410();
    return pass();
  });
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.statuses("POST")).toEqual([429, 200]);
  expect(service.messages).toEqual([MESSAGE]);
});
