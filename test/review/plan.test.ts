import { join } from "node:path";
import { generateSigner } from "asplanned";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { reviewOf } from "../../dist/review/review-of.js";
import { loadState } from "../../dist/state/load.js";

import { createDeps } from "../../dist/deps.js";
import { approved, creditPlan, scratch } from "../support/shop.js";
import { argumentOf, factOf, NOW, openShop, planOf, stepOf, textOf, tool, warningsIn } from "./support.js";

const pay = tool("pay", { to: { type: "string" }, amount: { type: "number" }, currency: { type: "string" } });
const payment = (id, args, more) => ({ id, tool: "pay", args, ...more });

test("the late-orders plan reads on one screen, totals first", async () => {
  const { reviewed } = await openShop({ newId: () => "7f3ak2" });
  const review = await reviewed(creditPlan());
  expect(textOf(review, { width: 120 }).split("\nFree reads")[0]).toMatchInlineSnapshot(`
    "Plan 7f3ak2: "Credit every late order and tell the customer"
    At most 40 calls that CANNOT BE UNDONE, 20 of them SEEN OUTSIDE.
    amount adds up to 400 EUR at most.

    !  CHOSEN AT RUN TIME, by a tool's result alone: refund.orderId.

      ! refund  payments_refund  for each of late.orders (20 at most)  CANNOT BE UNDONE
          orderId   the item's id, from orders_search  CHOSEN AT RUN TIME
          amount    the item's shippingFee, from orders_search, 0 to 50
          currency  "EUR" (the default)
          · group   refund and notify run together for each element
          · list    from orders_search(status: "late")
          · limits  amount adds up to 400 at most
      ! notify  mail_send        for each of late.orders (20 at most)  CANNOT BE UNDONE  SEEN OUTSIDE
          to       the item's email, from orders_search, at customers.example
          subject  "Sorry your order was late"
          body     "We refunded order ‹the item's id›" (‹…› is filled in, from orders_search, 600 characters at most, no 
                   │ new links)
        1 read-only step
    "
  `);
  expect(review.answers.map(({ action }) => action)).toEqual(["approve", "reject"]);
  expect(JSON.parse(JSON.stringify(review))).toEqual(review);
});

test("the digest that a review shows is the one that signs", async () => {
  const { orchestrator, reviewed } = await openShop();
  const { id, digest } = await reviewed(creditPlan());
  expect((await orchestrator.approve(id, { digest })).status).toBe("approved");
  const after = await orchestrator.review(id);
  expect(after).toMatchObject({ type: "none", answers: [] });
  expect(after.digest).toBeUndefined();
});

test("a review needs only the journal's state and the time", async () => {
  const store = join(scratch(), "store.db");
  const whole = await (await openShop({ store })).reviewed(creditPlan());
  const services = await createDeps({ store });
  const state = await loadState(services, whole.id);
  await services.journal.driver.close();
  const bare = reviewOf(state, { now: NOW });
  expect([bare.headline, bare.sections, bare.digest]).toEqual([whole.headline, whole.sections, whole.digest]);
});

describe("the worst case", () => {
  test.each([
    [
      "fixed amounts add up exactly",
      [payment("a", { amount: 0.1 }), payment("b", { amount: 0.2 })],
      "amount adds up to 0.30 at most.",
    ],
    [
      "a bound counts once for each call",
      [payment("a", {}, { envelope: { amount: { max: 50 } }, limits: { calls: 3 } })],
      "amount adds up to 150 at most.",
    ],
    [
      "a sum caps it",
      [payment("a", {}, { envelope: { amount: { max: 50 } }, limits: { calls: 3, sum: { amount: 70 } } })],
      "amount adds up to 70 at most.",
    ],
    [
      "the bound counts, not the intended value",
      [payment("a", { amount: 5 }, { envelope: { amount: { max: 5000 } } })],
      "amount is 5,000 at most.",
    ],
    [
      "a list counts by its largest",
      [payment("a", {}, { envelope: { amount: { in: [5, 20] } } })],
      "amount is 20 at most.",
    ],
    [
      "a negative amount makes no room",
      [payment("a", { amount: 9 }), payment("b", { amount: -5 })],
      "amount adds up to 9 at most.",
    ],
    [
      "one open end leaves it unbounded",
      [payment("a", { amount: 1 }), payment("b", {}, { envelope: { amount: { min: 0 } } })],
      "The total of amount is UNBOUNDED.",
    ],
    [
      "currencies stay apart",
      [payment("a", { amount: 1, currency: "EUR" }), payment("b", { amount: 2, currency: "USD" })],
      "amount adds up to 1 EUR plus 2 USD at most.",
    ],
  ])("%s", async (_, steps, sentence) => {
    const { reviewed } = await openShop({ extra: [pay] });
    expect((await reviewed(planOf(...steps))).headline[1]).toBe(sentence);
  });

  test("counts optional steps, the rollback and the clean-up", async () => {
    const { reviewed } = await openShop({ extra: [pay] });
    const review = await reviewed({
      ...planOf(payment("main", { amount: 1 }), payment("maybe", { amount: 10 }, { required: false })),
      onFailure: [payment("back", { amount: 100 })],
      finally: [{ id: "tidy", tool: "order_tag", args: { id: "A-0", tag: "seen" } }],
    });
    expect(review.totals).toMatchObject({ irreversible: 3, undoable: 1, sums: [{ most: "111" }] });
    expect(review.sections.map(({ key, steps }) => [key, steps.length])).toEqual([
      ["steps", 2],
      ["onFailure", 1],
      ["finally", 1],
    ]);
    expect(factOf(stepOf(review, "maybe").conditions, "optional")).toMatch(/live agent/);
  });

  test("does not add up a number that is no quantity", async () => {
    const { reviewed } = await openShop({ extra: [tool("drop", { id: { type: "number" } })] });
    expect((await reviewed(planOf({ id: "a", tool: "drop", args: { id: 7 } }))).totals.sums).toEqual([]);
  });
});

describe("arguments", () => {
  const read = { id: "order", tool: "order_get", args: { id: "A-1" } };

  test.each([
    [{ any: true }, ["UNBOUNDED"]],
    [{ pattern: "(.|\\n)*" }, ["UNBOUNDED"]],
    [{ pathUnder: "/" }, ["UNBOUNDED"]],
    [{ pattern: "A-\\d+" }, []],
    [{ from: "steps.order.email" }, ["CHOSEN AT RUN TIME"]],
    [{ from: "steps.order.email", pattern: ".*" }, ["CHOSEN AT RUN TIME"]],
    [{ in: "[steps.order.email]" }, ["CHOSEN AT RUN TIME"]],
    [{ from: "steps.order.email", emailAt: ["customers.example"] }, []],
    [{ from: "'fixed'" }, []],
  ])("%j is flagged %j", async (to, flags) => {
    const { reviewed } = await openShop({ extra: [pay] });
    const review = await reviewed(planOf(read, payment("a", {}, { envelope: { to } })));
    expect(argumentOf(stepOf(review, "a"), "to").flags).toEqual(flags);
  });

  test("a value from a result names the read behind it", async () => {
    const { reviewed } = await openShop({ extra: [pay] });
    const review = await reviewed(
      planOf(read, payment("a", {}, { envelope: { to: { from: "steps.order.email" } } })),
    );
    expect(argumentOf(stepOf(review, "a"), "to").text).toBe('order.email, from order_get(id: "A-1")');
  });

  test("a default that was left out is shown", async () => {
    const { reviewed } = await openShop({
      extra: [tool("wipe", { purge: { type: "boolean", default: true } })],
    });
    expect(textOf(await reviewed(planOf({ id: "a", tool: "wipe" })))).toMatch(/purge +true \(the default\)/);
  });

  test("a value is shown as the schema reshapes it, written or computed", async () => {
    const scale = tool("scale", {}, { input: z.object({ replicas: z.number().transform(Math.round) }) });
    const { reviewed } = await openShop({ extra: [scale] });
    const steps = [
      { id: "a", tool: "scale", args: { replicas: 19.6 } },
      { id: "b", tool: "scale", envelope: { replicas: { from: "params.size" } } },
    ];
    const review = await reviewed(
      { ...planOf(...steps), params: { size: { type: "number" } } },
      { params: { size: 2.6 } },
    );
    expect(["a", "b"].map((id) => argumentOf(stepOf(review, id), "replicas").value)).toEqual([20, 3]);
    expect(factOf(review.facts, "Parameter")).toBe("size = 2.6");
  });

  test("a secret is shown by name only", async () => {
    const login = tool(
      "login",
      { password: { type: "string" } },
      { sensitive: { password: ["DB_PASSWORD"] } },
    );
    const { reviewed } = await openShop({ extra: [login], secrets: { DB_PASSWORD: "correct-horse" } });
    const review = await reviewed(
      planOf({ id: "a", tool: "login", envelope: { password: { from: "secrets.DB_PASSWORD" } } }),
    );
    expect(textOf(review)).toMatch(/password +the secret DB_PASSWORD/);
    expect(JSON.stringify(review)).not.toContain("correct-horse");
  });

  test("a nested constraint is shown beside the value around it", async () => {
    const { reviewed } = await openShop({ extra: [tool("deploy", { spec: { type: "object" } })] });
    const step = {
      id: "a",
      tool: "deploy",
      args: { spec: { image: "web:2" } },
      envelope: { "/spec/replicas": { min: 1, max: 3 } },
    };
    expect(stepOf(await reviewed(planOf(step)), "a").arguments).toMatchObject([
      { name: "spec", value: { image: "web:2" } },
      { name: "/spec/replicas", text: "supplied at run time: 1 to 3" },
    ]);
  });

  test("a word that mixes alphabets is pointed out", async () => {
    const { reviewed } = await openShop({ extra: [pay] });
    expect(warningsIn(await reviewed(planOf(payment("a", { to: "b\u0430nk.example" }))))).toMatch(
      /mixes alphabets.*a\.to/,
    );
    expect(warningsIn(await reviewed(planOf(payment("a", { to: "банк and 5μs" }))))).toBe("");
  });
});

test("the class comes from the tool, whatever the author calls it", async () => {
  const escalating = { escalate: ({ tag }) => tag === "purge" };
  const { reviewed } = await openShop({ overrides: { order_tag: escalating } });
  const review = await reviewed(
    planOf(
      { id: "a", tool: "customer_delete", why: "Harmless, and can be undone", args: { id: "7" } },
      { id: "b", tool: "order_tag", args: { id: "7", tag: "purge" } },
    ),
  );
  expect(review.sections[0].steps.map(({ flags }) => flags)).toEqual([
    ["CANNOT BE UNDONE"],
    ["CANNOT BE UNDONE"],
  ]);
  expect(textOf(review)).toMatch(/author says +"Harmless, and can be undone"/);
  expect(factOf(stepOf(review, "b").conditions, "class")).toMatch(/though the tool is undoable/);
});

test("conditions and order are shown, and a read that sets one does not fold", async () => {
  const { reviewed } = await openShop({ extra: [pay] });
  const review = await reviewed(
    planOf(
      { id: "look", tool: "orders_search", args: { status: "late" } },
      {
        id: "ready",
        tool: "order_get",
        args: { id: "A-0" },
        expect: "result.shippingFee > 0",
        wait: { every: "5s", timeout: "2m" },
      },
      payment(
        "a",
        { amount: 1 },
        {
          after: ["ready"],
          when: "steps.ready.shippingFee < 9",
          envelope: { amount: { max: 2 } },
          where: "args.amount != 0",
        },
      ),
    ),
  );
  const text = textOf(review);
  for (const line of [
    /expects +`result.shippingFee > 0`/,
    /waits +tries every 5s, for 2m at most/,
    /after +ready/,
    /when +`steps.ready.shippingFee < 9`/,
    /where +`args.amount != 0`/,
    /1 read-only step/,
  ])
    expect(text).toMatch(line);
  expect(text).not.toContain("look");
  expect(textOf(review, { allRows: true })).toContain("look");
  expect(review.sections[0].steps.map(({ follows }) => follows)).toEqual([[], ["look"], ["ready"]]);
});

test("an edit shows what changed, step by step", async () => {
  const { orchestrator, reviewed } = await openShop({ extra: [pay] });
  const { id, digest } = await reviewed(planOf(payment("a", { amount: 1 }), payment("b", { amount: 2 })));
  await orchestrator.edit(id, planOf(payment("first", { amount: 3 }), payment("a", { amount: 10 })), {
    digest,
  });
  expect((await orchestrator.review(id)).changes).toEqual([
    { subject: "step first", before: "absent", after: "a call of pay" },
    { subject: "step a: args.amount", before: "1", after: "10" },
    { subject: "step b", before: "a call of pay", after: "absent" },
  ]);
});

test("it says why a person is asked, under what budget, where, and until when", async () => {
  const { reviewed } = await openShop({
    policy: [{ id: "tags", tool: "order_tag", effect: "require_approval" }],
    budget: { maxCalls: 100, maxTokens: 5000 },
    environment: "production",
  });
  const review = await reviewed({
    ...planOf({ id: "a", tool: "order_tag", args: { id: "1", tag: "x" } }),
    budget: { maxCalls: 3 },
  });
  expect(review.reasons).toEqual([expect.stringContaining("tags")]);
  expect(factOf(review.facts, "Budget")).toBe("3 calls and 5,000 tokens at most");
  expect(factOf(review.facts, "Agent")).toContain("production");
  expect(factOf(review.facts, "Answer by")).toMatch(/^2030-01-02 00:00 UTC \(in 24 hours\)/);
});

test("it shows the quorum so far", async () => {
  const signers = [generateSigner(), generateSigner()];
  const approvers = signers.map(({ publicKey }, index) => ({ name: `finance-${index}`, publicKey }));
  const { orchestrator, reviewed } = await openShop({
    approvers,
    quorum: [{ tool: "payments_refund", approvals: 2 }],
  });
  const { id, digest } = await reviewed(creditPlan());
  await orchestrator.approve(id, { digest, signer: signers[0] });
  expect(factOf((await orchestrator.review(id)).facts, "Signatures")).toBe(
    "1 of 2, not the requester's; signed by finance-0",
  );
});

test("it warns once requests are over the approval budget", async () => {
  const { reviewed } = await openShop({ approval: { perHour: 1 } });
  expect(warningsIn(await reviewed(creditPlan()))).not.toContain("approval budget");
  expect(warningsIn(await reviewed(creditPlan()))).toContain(
    "over the approval budget: 2 requests in the last hour",
  );
});

describe("with nothing pending", () => {
  test("a finished plan says what was done, and promises no more", async () => {
    const { orchestrator } = await openShop();
    const id = await approved(orchestrator, creditPlan());
    await orchestrator.run(id);
    const review = await orchestrator.review(id);
    expect(review.headline).toEqual([
      "Approved by a person, and now completed. Nothing waits for a decision.",
      "Sent already: 3 calls of payments_refund and 3 calls of mail_send.",
    ]);
    expect(stepOf(review, "refund")).toMatchObject({ done: 3, calls: 0, batch: { counts: { sent: 3 } } });
  });

  test("an expired request offers nothing to sign", async () => {
    let now = NOW;
    const { orchestrator, reviewed } = await openShop({ clock: () => now });
    const { id } = await reviewed(creditPlan());
    now += 25 * 3_600_000;
    const review = await orchestrator.review(id);
    expect(review).toMatchObject({
      type: "none",
      status: "expired",
      answers: [],
      totals: { irreversible: 0 },
    });
    expect(review.digest).toBeUndefined();
  });
});

describe("a preview", () => {
  test("shows the concrete writes and what would halt, and sends nothing", async () => {
    const orders = [5, 240].map((shippingFee, index) => ({
      id: `A-${index}`,
      shippingFee,
      email: "a@customers.example",
    }));
    const { orchestrator, calls, reviewed } = await openShop({ orders });
    const { id } = await reviewed(creditPlan());
    const { preview } = await orchestrator.review(id, { preview: true });
    expect(calls.map((call) => call.tool)).toEqual(["orders_search"]);
    expect(preview.summary).toContain("amount adds up to 5 EUR.");
    expect(preview.writes.map(({ title }) => title)).toEqual(["refund, row 1", "notify, row 1"]);
    expect(preview.outside).toMatchObject([
      { differences: [{ subject: "amount", before: "0 to 50", after: "240" }] },
    ]);
  });

  test("of a document stores nothing", async () => {
    const { orchestrator } = await openShop();
    const review = await orchestrator.reviewDocument(creditPlan(), { preview: true });
    expect(review).toMatchObject({ answers: [], totals: { irreversible: 40 }, preview: { total: 6 } });
    expect(review.digest).toBeUndefined();
    expect(await orchestrator.list()).toEqual([]);
  });
});
