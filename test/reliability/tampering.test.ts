import { generateSigner } from "asplanned";
import { describe, expect, test } from "vitest";
import { signStatement } from "../../dist/approvals/signature.js";
import { digestOf } from "../../dist/util/digest.js";
import { approve, approved } from "../support/shop.js";
import { databases } from "../support/stores.js";
import { eventOf } from "./support/forgery.js";
import { payment, storedIn } from "./support/stored.js";
import { forEachOrder, planOf } from "./support/world.mjs";

describe.each(databases)("on $name", (kind) => {
  const stored = (plan, settings?) => storedIn(kind, plan, settings);

  /** A run with a result, a signed amendment, and two of three refunds made. */
  async function halfRun() {
    const place = await stored(planOf(...forEachOrder("refund")), { fees: [5, 240, 5] });
    const { orchestrator, id, open } = place;
    await orchestrator.run(id);
    await approve(orchestrator, id);
    const stop = new AbortController();
    const interrupted = await open((moment) => moment === "after refund A-1" && stop.abort());
    await interrupted.run(id, { signal: stop.signal });
    // Each would otherwise look at the store a second later, and take a changed event for a restore.
    await interrupted.close();
    await orchestrator.attach(id);
    return place;
  }

  test("a changed character anywhere in the journal is refused, and so is a missing event", async () => {
    const { orchestrator, id, tables, expectRefused, world } = await halfRun();
    for (const { place, body, hash } of await tables.rows(id)) {
      const put = (...values) =>
        tables.sql("UPDATE events SET body = ?, hash = ? WHERE place = ?", ...values, BigInt(place));
      const changed = (text, at) => text.slice(0, at) + (text[at] === "1" ? "2" : "1") + text.slice(at + 1);
      for (let at = 0; at < body.length; at += 97) {
        await put(changed(body, at), hash);
        await expectRefused();
      }
      await put(body, changed(hash, 9));
      await expectRefused();
      await tables.sql("DELETE FROM events WHERE place = ?", BigInt(place));
      await expectRefused();
      await tables.sql("INSERT INTO events (place, body, hash) VALUES (?, ?, ?)", BigInt(place), body, hash);
    }
    expect((await orchestrator.run(id)).status).toBe("completed");
    expect(world.sent()).toEqual(["refund A-0", "refund A-1", "refund A-2"]);
  });

  test("the journal of one plan does not pass for another's", async () => {
    const { orchestrator, id, tables, expectRefused } = await stored(payment());
    const other = await approved(orchestrator, payment(500));
    await tables.sql("UPDATE streams SET id = 'gone' WHERE id = ?", id);
    await tables.sql("UPDATE streams SET id = ? WHERE id = ?", id, other);
    await expectRefused();
  });

  test("a key that is no longer trusted approves nothing", async () => {
    const { id, open, world } = await stored(payment());
    const approvers = [{ name: "on-call", publicKey: generateSigner().publicKey }];
    const orchestrator = await open(undefined, { approvers });
    await expect(orchestrator.run(id)).rejects.toThrow("key that is not trusted");
    expect((await orchestrator.verifyAudit()).faults[0].message).toContain("key that is not trusted");
    expect(world.sent()).toEqual([]);
  });

  describe("with the chain recomputed", () => {
    function raiseAmount(events) {
      const { sealed } = eventOf(events, "submitted");
      sealed.document.steps[0].args.amount = 500;
      return (eventOf(events, "requested").request.digest = digestOf(sealed));
    }

    test("an unchanged journal runs", async () => {
      const { forge, orchestrator, id } = await stored(payment());
      await forge(() => {});
      expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true });
      expect((await orchestrator.run(id)).status).toBe("completed");
    });

    test.each([
      ["the amount and the request's digest", "tampered", raiseAmount],
      [
        "the amount and every digest",
        "signature",
        (events) => (eventOf(events, "signed").signature.statement.digest = raiseAmount(events)),
      ],
      [
        "the amount, signed anew with another key",
        "signature",
        async (events) => {
          const signer = generateSigner();
          const signed = eventOf(events, "signed");
          const statement = { ...signed.signature.statement, publicKey: signer.publicKey };
          signed.signature = await signStatement({ ...statement, digest: raiseAmount(events) }, signer);
        },
      ],
      ["the expiry", "signature", (events) => eventOf(events, "signed").signature.statement.expiresAt++],
      ["the requester", "tampered", (events) => (events[0].requester.name = "somebody-else")],
      ["a grant without its signature", "tampered", (events) => events.splice(-2, 1)],
      [
        "an approval by policy in place of the signature",
        "tampered",
        (events) => events.splice(-2, 2, { type: "approved", by: "policy", at: events[0].at }),
      ],
    ])("%s is refused", async (_what, reason, change) => {
      const { forge, expectRefused } = await stored(payment());
      await forge(change);
      await expectRefused(reason);
    });

    test("the approval of an identical plan cannot be borrowed", async () => {
      const { orchestrator, tables, forge, expectRefused } = await stored(payment());
      const lent = await tables.events(await approved(orchestrator, payment()));
      await forge((events) => events.splice(-2, 2, ...lent.slice(-2)));
      await expectRefused();
    });

    test("a result that a signed amendment came after is refused", async () => {
      const { forge, expectRefused } = await halfRun();
      await forge((events) => (events.find(({ result }) => Array.isArray(result)).result[2].fee = 50));
      await expectRefused();
    });

    test("a plan that is made to look harmless still needs a person", async () => {
      const { forge, orchestrator, id, world } = await stored(payment());
      await forge((events) => {
        events[0].sealed.classes.pay = "reversible";
        events.splice(1, Infinity, { type: "approved", by: "policy", at: events[0].at });
      });
      expect((await orchestrator.run(id)).status).toBe("halted");
      expect(world.sent()).toEqual([]);
    });

    test.each([
      ["a rewound journal", (events) => events.splice(4)],
      ["a result that is changed within the bounds", (events) => (events[6].result[0].fee = 50)],
    ])("%s shows against an earlier audit", async (_what, change) => {
      const { forge, orchestrator, id } = await stored(planOf(...forEachOrder("refund")));
      await orchestrator.run(id);
      const against = await orchestrator.verifyAudit();
      expect((await orchestrator.verifyAudit({ against })).ok).toBe(true);
      await forge(change);
      expect((await orchestrator.verifyAudit({ against })).faults).toContainEqual(
        expect.objectContaining({ id }),
      );
    });
  });
});
