import { describe, expect, test } from "vitest";
import { Desk, refund } from "./desk.js";
import { failure, INTERFACES } from "./interfaces.js";

describe.each(INTERFACES)("through %s", (_, through) => {
  async function start(approvals, requester = "desk") {
    const desk = new Desk();
    const finance = ["finance-1", "finance-2", "finance-3"].map((name) => desk.approver(name, ["finance"]));
    desk.configure({
      approvers: [...finance, desk.approver("team-lead")],
      quorum: [{ tool: "payments_refund", approvals, role: "finance" }],
    });
    const it = through(desk);
    const { id, digest } = await it.submit(refund(40), "billing", requester);
    return { desk, it, id, digest };
  }

  test("two of three must sign; the requester, a repeat, another role and a stranger do not count", async () => {
    const { desk, it, id, digest } = await start(2, "finance-1");
    expect(await it.approve(id, digest, "finance-1")).toMatchObject(failure(4, "made the request"));
    expect(await it.approve(id, digest, "team-lead")).toMatchObject(failure(4, "lack the role"));
    expect(await it.approve(id, digest, "stranger")).toMatchObject(failure(4, "not one of the approvers"));
    expect(await it.approve(id, digest, "finance-2")).toMatchObject({ status: "pending" });
    expect(await it.approve(id, digest, "finance-2")).toMatchObject(failure(4, "already signed"));
    expect(await it.run(id)).toMatchObject({ status: "pending" });
    expect(await it.approve(id, digest, "finance-3")).toMatchObject({ status: "approved" });
    await it.run(id);
    expect(desk.data.refunds).toHaveLength(1);
    const { entries } = await it.log(id);
    expect(entries.find(({ type }) => type === "call").allowedBy.signers).toEqual(["finance-2", "finance-3"]);
  });

  test("a removed key stops counting, for the run and for the audit", async () => {
    const { desk, it, id, digest } = await start(1);
    await it.approve(id, digest, "finance-1");
    expect(await it.verify()).toMatchObject({ ok: true, signatures: 1 });
    desk.configure({ approvers: desk.settings.approvers.slice(1) });
    expect(await it.run(id)).toMatchObject(failure(4, "not trusted"));
    expect(await it.verify()).toMatchObject({
      ok: false,
      faults: [{ id, message: expect.stringContaining("named finance-1") }],
    });
    expect(desk.data).toBeUndefined();
  });

  test("a request is signed elsewhere, by two people from one file, and each signature counts once", async () => {
    const { desk, it, id } = await start(2);
    const file = await it.exportRequest(id);
    const [first, second, stranger] = await Promise.all(
      ["finance-1", "finance-2", "stranger"].map((person) => it.signElsewhere(file, person)),
    );
    expect(await it.importSignature(stranger)).toMatchObject(failure(4, "not one of the approvers"));
    expect(await it.importSignature(first)).toMatchObject({ status: "pending" });
    expect(await it.importSignature(first)).toMatchObject(failure(4, "already signed"));
    expect(await it.importSignature(second)).toMatchObject({ status: "approved" });
    expect(await it.run(id)).toMatchObject({ status: "completed" });
    expect(desk.data.refunds).toEqual([{ customer: "customer-12", amount: 40 }]);
    expect(await it.exportRequest(id)).toMatchObject(failure(4, "nothing in it waits"));
  });

  test("an exported request or a signature that was changed is refused", async () => {
    const { it, id } = await start(1);
    const file = await it.exportRequest(id);
    const edited = JSON.parse(JSON.stringify(file).replace('\\"amount\\":40', '\\"amount\\":4'));
    expect(await it.signElsewhere(edited, "finance-1")).toMatchObject(failure(4, "does not match its hash"));
    const signed = await it.signElsewhere(file, "finance-1");
    signed.signature.statement.expiresAt++;
    expect(await it.importSignature(signed)).toMatchObject(failure(4, "not valid"));
    expect(await it.importSignature(file)).toMatchObject(failure(2, "request sign"));
  });

  test("past the approval budget the review, the log and the report say so, and nothing approves itself", async () => {
    const desk = new Desk({ approval: { perHour: 2 } });
    const it = through(desk);
    const first = await it.submit(refund(1), "billing");
    const second = await it.submit(refund(2), "billing");
    expect(await it.review(first.id)).not.toMatch(/approval budget|over budget/i);
    await it.approve(first.id, first.digest);
    const third = await it.submit(refund(3), "billing");
    expect(await it.review(third.id)).toMatch(/approval budget|over budget/i);
    await it.approve(third.id, third.digest);
    expect((await it.log(third.id)).entries).toContainEqual(
      expect.objectContaining({ type: "signed", overBudget: true }),
    );
    expect((await it.report()).totals).toMatchObject({ requests: 3, approvals: 2, overBudget: 1 });
    expect(await it.show(second.id)).toMatchObject({ status: "pending" });
  });
});
