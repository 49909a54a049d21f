import { NothingHappenedError } from "asplanned";
import { expect, test } from "vitest";
import { bench } from "../support/toolkit.js";
import { planned, steps } from "./planned.js";

// A round that only reads needs no signature, so it must free nothing that a stop held back.

const check = { id: "check", tool: "read", args: { name: "check" }, expect: "!result.ok" };
const optional = { id: "pay", tool: "pay", args: { amount: 700 }, required: false };
const mail = { id: "mail", tool: "send", args: { name: "mail" } };
const look = { id: "look", tool: "read", args: { name: "look" } };

async function passedCheck(pay) {
  const set = await planned([steps(check, pay, mail), steps(look)]);
  expect(await set.signAndRun()).toMatchObject({ status: "failed", standing: "resumable" });
  return { ...set, guard: await set.orchestrator.attach(set.id) };
}

test.each([{}, { after: ["check"] }])("an optional write stays behind a false check: %j", async (order) => {
  const { guard, calls } = await passedCheck({ ...optional, ...order });
  expect((await guard.call("pay", { amount: 700 })).status).toBe("halted");
  expect(calls.map(({ tool }) => tool)).toEqual(["read", "read"]);
  await guard.close();
});

test("an optional write stays behind a check that a live agent's round dropped", async () => {
  const refuse = () => Promise.reject(new NothingHappenedError("bounced"));
  const { orchestrator, calls } = await bench({ tools: { send: { execute: refuse } } });
  const { id, digest } = await orchestrator.submit(
    { goal: "g", steps: [mail, check, optional] },
    { author: "model" },
  );
  await orchestrator.approve(id, { digest });
  const guard = await orchestrator.attach(id);
  await guard.call("send", mail.args);
  await orchestrator.addSteps(id, [look]);
  expect((await guard.call("pay", { amount: 700 })).status).toBe("halted");
  expect(calls.map(({ tool }) => tool)).not.toContain("pay");
  await guard.close();
});

test("a stop that nobody accepted fails the run, whoever ends it", async () => {
  const { guard, orchestrator, id } = await passedCheck(optional);
  expect(await guard.finish()).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("is false"),
  });
  const [shown] = (await orchestrator.review(id)).sections.flatMap((section) => section.steps);
  expect(shown.conditions).toContainEqual(expect.objectContaining({ label: "was false" }));
});

test("the model sees a read-only round fail, though the plan has a rollback", async () => {
  const first = {
    plan: { steps: [mail], onFailure: [{ id: "back", tool: "send", args: { name: "back" } }] },
  };
  const { signAndRun, calls } = await planned([first, steps(check), { answer: "Sent." }]);
  expect(await signAndRun()).toMatchObject({ status: "completed", goalCheck: "met" });
  expect(calls.map(({ step }) => step)).toEqual(["mail", "check"]);
});

test("the clean-up does not wait for a model that cannot be reached after a passed stop", async () => {
  const first = {
    plan: { steps: [mail, check], finally: [{ id: "tidy", tool: "send", args: { name: "tidy" } }] },
  };
  const { signAndRun, trace } = await planned([first, steps(look)]);
  const reason = expect.stringContaining("is false");
  expect(await signAndRun()).toMatchObject({
    status: "failed",
    standing: "over",
    cleanUp: "completed",
    reason,
  });
  expect(trace()).toBe("mail check look tidy");
});

test("a read that the model makes after the run is stored before it sees the result", async () => {
  const stop = new AbortController();
  let seen;
  const lookThenStop = async () => {
    seen = await set.orchestrator.log(set.id);
    stop.abort();
    return { answer: "Sent." };
  };
  const set = await planned([steps(mail), { call: "read", args: { name: "after" } }, lookThenStop]);
  expect((await set.signAndRun({ signal: stop.signal })).spend.calls).toBe(2);
  expect(seen.entries.filter(({ type }) => type === "investigated")).toMatchObject([
    { args: { name: "after" } },
  ]);
});
