import { test as base, expect } from "vitest";
import { loseReply } from "./server.js";
import { stripe } from "./stripe.js";
import { documented, range, verdictOf } from "./support.js";

const NEW_YEAR = 1767225600;

/** 230 charges of this year, and older ones. Two are to be refunded, on the first page and on the last. */
function ticketShop() {
  const account = stripe();
  const concert = { metadata: { event: "concert" } };
  const special = {
    3: concert,
    110: { ...concert, captured: false },
    120: { ...concert, refunded: true, amount_refunded: 4500 },
    130: { metadata: { event: "play" } },
    229: { ...concert, amount_refunded: 500 },
    230: concert,
  };
  account.charges = range(240).map((index) => ({
    id: `ch_${index}`,
    object: "charge",
    created: NEW_YEAR + 229 - index,
    amount: 4500,
    amount_refunded: 0,
    currency: "eur",
    captured: true,
    refunded: false,
    metadata: {},
    ...special[index],
  }));
  return account;
}

const test = base.extend({ setup: documented("Stripe", ticketShop) }).concurrent;
const refunded = ({ refunds }) => refunds.map(({ charge, amount }) => `${charge} ${amount}`);
const keysOf = (wire) => wire.sent("POST").map(({ headers }) => headers["idempotency-key"]);
const BOTH = ["ch_3 4500", "ch_229 4000"];

test("reads every page of charges, and refunds the concert's", async ({ setup: { service, wire, run } }) => {
  expect(verdictOf(await run())).toBe("completed");
  const query = { "created[gte]": String(NEW_YEAR), limit: "100" };
  expect(wire.sent("GET").map(({ url }) => Object.fromEntries(url.searchParams))).toEqual([
    query,
    { ...query, starting_after: "ch_99" },
    { ...query, starting_after: "ch_199" },
  ]);
  expect(refunded(service)).toEqual(BOTH);
  expect(service.refunds[0].reason).toBe("requested_by_customer");
  expect(service.refunds[0].metadata).toEqual({ cause: "Concert cancelled" });
  expect(new Set(keysOf(wire)).size).toBe(2);
});

test("sends a list with brackets, in a query and in a form", async ({ setup: { wire, run } }) => {
  const outcome = await run(({ steps }) => {
    steps[0].args.expand = ["data.customer"];
    steps[1].args.expand = ["charge", "balance_transaction"];
  });
  expect(verdictOf(outcome)).toBe("completed");
  expect(decodeURIComponent(wire.sent("POST")[0].body)).toMatch(
    /expand\[0?\]=charge&expand\[1?\]=balance_transaction/,
  );
});

test("a wrong key stops the run at its first request", async ({ setup: { service, wire, run } }) => {
  service.token = "sk_test_rolled";
  expect(verdictOf(await run())).toMatch(/^failed, failed: .* 401: .*Invalid API key/);
  expect(wire.requests).toHaveLength(1);
});

test("a refund whose reply is lost is sent again, and made once", async ({
  setup: { service, wire, run },
}) => {
  wire.on("POST", 1, loseReply);
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.statuses("POST")).toEqual(["lost", 200, 200]);
  expect(refunded(service)).toEqual(BOTH);
});

test("a 429 that names no time is waited out", async ({ setup: { service, wire, run } }) => {
  service.lockTimeouts = 1;
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.statuses("POST")).toEqual([429, 200, 200]);
  expect(refunded(service)).toEqual(BOTH);
});

test("a 500 that Stripe repeats stays in doubt", async ({ setup: { service, wire, orchestrator, run } }) => {
  service.faults = 1;
  const outcome = await run();
  expect(verdictOf(outcome)).toMatch(/, in-doubt: .* 500: .*api_error/);
  expect(new Set(keysOf(wire)).size).toBe(1);
  expect(refunded(service)).toEqual(["ch_3 4500"]);

  await orchestrator.resolve(outcome.id, { digest: outcome.request.digest, action: "done" });
  expect(verdictOf(await orchestrator.run(outcome.id))).toBe("completed");
  expect(refunded(service)).toEqual(BOTH);
});

test("a refusal after a lost reply does not clear the doubt", async ({ setup: { service, wire, run } }) => {
  wire.on("POST", 1, (pass) => {
    pass();
    service.token = "sk_test_rolled";
  });
  expect(verdictOf(await run())).toMatch(/, in-doubt: /);
  expect(wire.statuses("POST").slice(0, 2)).toEqual(["lost", 401]);
});

test("a disputed charge is refused, and the other is refunded", async ({ setup: { service, wire, run } }) => {
  service.charges[3].disputed = true;
  const outcome = await run(undefined, { continueOnError: true });
  expect(verdictOf(outcome)).toMatch(/^failed, refused: .* 400: .*charge_disputed/);
  expect(wire.statuses("POST")).toEqual([400, 200]);
  expect(refunded(service)).toEqual(["ch_229 4000"]);
});

test("a second plan leaves out the charges that the first refunded", async ({ setup: { service, run } }) => {
  const part = (amount) => (plan) => void (plan.steps[1].envelope.amount = amount);
  const first = await run(part("1000"));
  const second = await run(part("2000"));
  expect(second.skipped.map(({ sentBy }) => sentBy)).toEqual([first.id, first.id]);
  expect(refunded(service)).toEqual(["ch_3 1000", "ch_229 1000"]);
});

test("an amount over the bound on the last page stops every refund", async ({
  setup: { service, wire, run },
}) => {
  service.charges[229].amount = 90_000;
  expect((await run()).status).toBe("halted");
  expect(wire.sent("POST")).toEqual([]);
});
