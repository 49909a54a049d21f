import { ExportedRequest } from "asplanned";
import { describe, expect, test } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { approve } from "../support/shop.js";
import { Desk, refund } from "./desk.js";

function team(settings = {}) {
  const desk = new Desk();
  const approvers = ["lead", "deputy", "third"].map((name) => desk.approver(name));
  desk.configure({ approvers, ...settings });
  const submit = async (amount = 40) => (await desk.open()).submit(refund(amount), { agent: "billing" });
  const sign = async (id, person, options?) => approve(await desk.open(person), id, options);
  const replaceLead = (entry) => desk.configure({ approvers: [entry, ...approvers.slice(1)] });
  return { desk, approvers, submit, sign, replaceLead };
}

describe("a comment", () => {
  test("is shown to the next signer, and in the log, as text", async () => {
    const { desk, submit } = team({ quorum: [{ tool: "payments_refund", approvals: 2 }] });
    const { id, digest } = await submit();
    await desk.as("lead", "approve", id, "--digest", digest, "--comment", "CHG-12\n\u001b[2Jchecked");
    for (const command of ["show", "log"]) {
      const { stdout } = await desk.as("deputy", command, id);
      expect(stdout).toContain('"CHG-12\\n\\u001b[2Jchecked"');
    }
  });

  test("is under the signature of an exported request", async () => {
    const { desk, submit } = team();
    const { id, digest } = await submit();
    const orchestrator = await desk.open();
    const exported = new ExportedRequest(await orchestrator.exportRequest(id), {
      keyring: new Keyring(desk.homeOf("lead")),
    });
    const signed = await exported.sign({ digest, comment: "CHG-12" });
    const changed = JSON.parse(JSON.stringify(signed).replace("CHG-12", "CHG-13"));
    await expect(orchestrator.importSignature(changed)).rejects.toThrow("not valid");
    await orchestrator.importSignature(signed);
    expect((await orchestrator.review(id)).facts).toContainEqual({
      label: "Comment",
      text: 'lead: "CHG-12"',
    });
    expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true });
  });

  test.each([
    ["x".repeat(1001), "1000 characters at most"],
    [12, "must be text"],
    ["the token is not-a-real-token", "holds a secret"],
  ])("is refused, and nothing is signed (%#)", async (comment, message) => {
    const { desk, submit, sign } = team({ secrets: { TOKEN: "not-a-real-token" } });
    const { id } = await submit();
    await expect(sign(id, "lead", { comment })).rejects.toThrow(message);
    expect(await (await desk.open()).show(id)).toMatchObject({ status: "pending" });
  });
});

describe("a retired key", () => {
  const SCOPE = {
    scope: "small",
    expires: "30d",
    allow: [{ tool: "payments_refund", args: refund(1).steps[0].args }],
  };
  const retire = async ({ desk, replaceLead }) => {
    const retirement = (await desk.as("desk", "keys", "retire", "lead", "--json")).json;
    replaceLead(retirement.approver);
    return retirement;
  };

  test("signs nothing new, here or elsewhere, while its old signatures verify", async () => {
    const set = team();
    const { desk, submit, sign } = set;
    const [old, waiting] = [await submit(), await submit(41)];
    await sign(old.id, "lead");
    await (await desk.open()).run(old.id);
    const file = await (await desk.open()).exportRequest(waiting.id);
    expect((await retire(set)).open).toEqual([]);

    const orchestrator = await desk.open();
    await expect(sign(waiting.id, "lead")).rejects.toThrow("is retired");
    const signed = await new ExportedRequest(file, { keyring: new Keyring(desk.homeOf("lead")) }).sign({
      digest: waiting.digest,
    });
    await expect(orchestrator.importSignature(signed)).rejects.toThrow("is retired");
    expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true, signatures: 1 });
    expect(await orchestrator.list({ signer: "lead" })).toMatchObject([{ id: old.id, signedBy: ["lead"] }]);
  });

  test("allows calls under an open plan or scope only while keeps lists that signature", async () => {
    const set = team();
    const { desk, submit, sign, replaceLead } = set;
    const plan = await submit();
    const scope = await (await desk.open()).requestScope(SCOPE, { agent: "billing" });
    for (const { id } of [plan, scope]) await sign(id, "lead");
    const { approver, open } = await retire(set);
    expect(open.map(({ id }) => id)).toEqual([scope.id, plan.id]);

    replaceLead({ ...approver, keeps: [] });
    const strict = await desk.open("desk", { logger: { debug() {}, warn() {} } });
    await expect(strict.run(plan.id)).rejects.toThrow(`keeps does not list ${open[1].keeps[0]}`);
    expect(await strict.submit(refund(1), { agent: "billing" })).toMatchObject({ status: "pending" });
    expect((await strict.list({ kind: "scope" }))[0].outdated[0].message).toContain("retired key of lead");
    expect(await strict.verifyAudit()).toMatchObject({ ok: true });
    expect(desk.data).toBeUndefined();

    replaceLead(approver);
    expect(await (await desk.open()).run(plan.id)).toMatchObject({ status: "completed" });
    expect(await submit(1)).toMatchObject({ approvedBy: "scope" });
  });

  test("gains nothing from a machine with the old configuration, even if its clock is behind", async () => {
    const set = team();
    const { desk, approvers, submit } = set;
    const [early, late] = [await submit(), await submit(41)];
    await retire(set);
    for (const [{ id }, offset] of [
      [early, -60_000],
      [late, 60_000],
    ])
      await approve(await desk.open("lead", { approvers, clock: () => Date.now() + offset }), id);
    const orchestrator = await desk.open();
    for (const { id } of [early, late]) await expect(orchestrator.run(id)).rejects.toThrow("retired key");
    expect((await orchestrator.verifyAudit()).faults).toEqual([
      { id: late.id, message: expect.stringContaining("after that was retired") },
    ]);
    expect(desk.data).toBeUndefined();
  });

  test("does not count towards a quorum that is still open", async () => {
    const { desk, approvers, submit, sign, replaceLead } = team({
      quorum: [{ tool: "payments_refund", approvals: 2 }],
    });
    const { id } = await submit();
    await sign(id, "lead");
    replaceLead({ ...approvers[0], retired: new Date().toISOString() });
    expect(await sign(id, "deputy")).toMatchObject({ status: "pending" });
    await sign(id, "third");
    const orchestrator = await desk.open();
    expect(await orchestrator.run(id)).toMatchObject({ status: "completed" });
    expect(await orchestrator.verifyAudit()).toMatchObject({ ok: true });
  });

  test("needs a real time", async () => {
    const { desk, approvers, replaceLead } = team();
    replaceLead({ ...approvers[0], retired: "last week" });
    await expect(desk.open()).rejects.toThrow("must be an ISO date");
  });
});
