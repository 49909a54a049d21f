import { NothingHappenedError, QuestionError } from "asplanned";
import { scriptedModel } from "asplanned/testing";
import { describe, expect, test } from "vitest";
import { databases } from "../support/stores.js";
import { bench, failing, HOUR, perItem, skip, step } from "../support/toolkit.js";
import { planned, steps } from "./planned.js";

const done = { answer: "It is done." };
const unreachable = () => {
  throw new Error("no route to the model");
};
const falseCheck = step("check", "read", { expect: "!result.ok" });

describe("a goal that needs no step", () => {
  test("is answered by `plan`, and a program may still approve and run it", async () => {
    const { first, orchestrator, id, run, trace } = await planned([{ call: "read" }, { answer: "Three." }]);
    expect(first).toMatchObject({ status: "completed", answer: "Three.", goalCheck: "met" });
    await orchestrator.approve(id, { digest: first.digest });
    expect(await run()).toMatchObject({ status: "completed", answer: "Three." });
    expect(trace()).toBe("read");
  });

  test("fails if the model cannot reach it", async () => {
    const { first } = await planned([{ unmet: "No tool books flights." }]);
    expect(first).toMatchObject({ status: "failed", standing: "over", goalCheck: "unmet" });
    expect(first.reason).toContain("No tool books flights.");
  });
});

describe("after a run", () => {
  test("the model sees each result, and its answer is in the outcome, the review and the log", async () => {
    const tools = { pay: { execute: () => "receipt R-77" } };
    const { signAndRun, model, orchestrator, id } = await planned([steps(step("a")), done], { tools });
    expect(await signAndRun()).toMatchObject({ status: "completed", goalCheck: "met", ...done });
    expect(model.requests[1].text).toContain("receipt R-77");
    expect(JSON.stringify((await orchestrator.review(id)).progress)).toContain(done.answer);
    expect((await orchestrator.log(id)).entries).toContainEqual(
      expect.objectContaining({ type: "checked", verdict: "met", text: done.answer }),
    );
  });

  test("an unmet goal fails the plan, which cleans up and sets off no rollback", async () => {
    const plan = { steps: [step("a")], onFailure: [step("back")], finally: [step("tidy")] };
    const { signAndRun, trace } = await planned([{ plan }, { unmet: "It was declined." }]);
    const outcome = await signAndRun();
    expect(outcome).toMatchObject({ status: "failed", standing: "over", goalCheck: "unmet" });
    expect([outcome.answer, trace()]).toEqual([undefined, "a tidy"]);
  });

  test("a model that cannot be reached leaves the goal unchecked, and says so", async () => {
    const plan = { steps: [step("a")], finally: [step("tidy")] };
    const { signAndRun, trace } = await planned([{ plan }, unreachable]);
    const outcome = await signAndRun();
    expect(outcome).toMatchObject({ status: "completed", goalCheck: "unchecked" });
    expect(outcome.reason).toMatch(/^the goal was not checked: .*no route/);
    expect(trace()).toBe("a tidy");
  });

  test("the rollback's call may be added as a step, which a person signs", async () => {
    const plan = { steps: [step("a")], onFailure: [step("back")] };
    const script = [{ plan }, steps({ ...step("back"), id: "b" }), { unmet: "Unpaid." }];
    const { signAndRun, trace } = await planned(script);
    expect([(await signAndRun()).status, trace()]).toEqual(["halted", "a"]);
    expect([(await signAndRun()).status, trace()]).toEqual(["failed", "a b"]);
  });

  test("a clean-up whose text the model cannot write waits in the inbox, and holds back no other for good", async () => {
    const plan = {
      steps: [step("a")],
      finally: [step("tell", "send", { envelope: { body: { maxLength: 9 } } }), step("tidy")],
    };
    const { signAndRun, run, orchestrator, id, trace, model } = await planned([{ plan }, done]);
    expect((await signAndRun()).request.divergences).toMatchObject([{ step: "tell" }]);
    await run();
    expect(model.requests).toHaveLength(4);
    await skip(orchestrator, id);
    await run();
    expect(trace()).toBe("a tidy");
  });

  test("an unchecked goal stays so once the clean-up has begun", async () => {
    const controller = new AbortController();
    const plan = { steps: [step("a")], finally: [step("tidy", "send"), step("tell")] };
    const tools = { send: { execute: () => controller.abort() } };
    const { signAndRun, run, trace } = await planned([{ plan }, unreachable, steps(step("b", "read"))], {
      tools,
    });
    expect((await signAndRun({ signal: controller.signal })).status).toBe("approved");
    expect([(await run()).goalCheck, trace()]).toEqual(["unchecked", "a tidy tell"]);
  });

  test("an edit takes the answer back, and the model sees what that adds", async () => {
    const plan = { steps: [step("a")], finally: [step("tidy")], budget: { maxCalls: 2 } };
    const { signAndRun, orchestrator, id } = await planned([
      { plan },
      { call: "read" },
      done,
      { answer: "Both." },
    ]);
    const { request } = await signAndRun();
    const edited = { ...(await orchestrator.document(id)), steps: [step("a"), step("b")], budget: undefined };
    await orchestrator.edit(id, edited, { digest: request.digest });
    expect(await signAndRun()).toMatchObject({ status: "completed", answer: "Both." });
  });

  test("a written plan needs no model", async () => {
    const model = scriptedModel([]);
    const { orchestrator } = await bench({ model });
    const { id } = await orchestrator.submit({ goal: "Read", steps: [step("a", "read")] });
    const outcome = await orchestrator.run(id);
    expect([outcome.status, outcome.goalCheck, model.requests]).toEqual(["completed", undefined, []]);
  });

  test("masked values and secrets do not reach the model", async () => {
    const { signAndRun, model } = await planned([steps(step("a")), done], {
      tools: { pay: { execute: () => ({ card: "4000-1111", note: "key hunter2-hunter2" }) } },
      secrets: { KEY: "hunter2-hunter2" },
      policy: [{ id: "cards", effect: "mask", tool: "pay", fields: ["card"] }],
    });
    await signAndRun();
    expect(model.requests[1].text).toMatch(/masked.*secret KEY/s);
    expect(model.requests[1].text).not.toMatch(/4000|hunter2/);
  });
});

describe.each(databases)("added steps, on $name", ({ fresh }) => {
  test("are reviewed alone, signed, and can read earlier results", async () => {
    const more = { id: "b", tool: "send", envelope: { id: { from: "steps.a.receipt" } } };
    const plan = { steps: [step("a")], finally: [step("tidy", "edit")] };
    const { signAndRun, run, trace, orchestrator, id } = await planned([{ plan }, steps(more), done], {
      store: await fresh(),
      tools: { pay: { execute: () => ({ receipt: "R-77" }) } },
    });
    const halted = await signAndRun();
    expect(halted).toMatchObject({ status: "halted", revision: 2, request: { type: "plan" } });
    await run();
    expect(trace()).toBe("a");

    const { headline, sections } = await orchestrator.review(id);
    expect(headline[0]).toBe("The model has seen the results, and adds 1 step.");
    expect(sections.flatMap((section) => section.steps.map((each) => each.id))).toEqual(["b", "tidy"]);
    expect(await signAndRun()).toMatchObject({ status: "completed", ...done });
    expect(trace()).toBe("a b:R-77 tidy");
  });
});

describe("added steps", () => {
  test("are all that a preview shows", async () => {
    const more = { id: "b", tool: "send", envelope: { ok: { from: "steps.a.ok" } } };
    const { signAndRun, orchestrator, id } = await planned([
      steps(step("a"), falseCheck, step("c")),
      steps(more),
    ]);
    await signAndRun();
    expect(await orchestrator.dryRun(id)).toMatchObject({
      writes: [{ step: "b", args: { ok: true } }],
      divergences: [],
    });
  });

  test("are not covered by the first digest", async () => {
    const { signAndRun, orchestrator, id, first } = await planned([steps(step("a")), steps(step("b"))]);
    await signAndRun();
    await expect(orchestrator.approve(id, { digest: first.digest })).rejects.toThrow(/changed|digest/);
  });

  test("are refused to a live agent until they are signed", async () => {
    const { signAndRun, orchestrator, id, trace } = await planned([steps(step("a")), steps(step("b"))]);
    await signAndRun();
    const guard = await orchestrator.attach(id);
    expect((await guard.call("pay", { name: "b" })).status).toBe("halted");
    expect(trace()).toBe("a");
  });

  test("that are rejected end the plan, with its clean-up", async () => {
    const plan = { steps: [step("a")], finally: [step("tidy")] };
    const { signAndRun, orchestrator, id, trace } = await planned([{ plan }, steps(step("b"))]);
    await signAndRun();
    const outcome = await orchestrator.reject(id, { reason: "no" });
    expect([outcome.status, trace()]).toEqual(["rejected", "a tidy"]);
  });

  test("that only read need nobody", async () => {
    const { signAndRun, trace } = await planned([steps(step("a")), steps(step("b", "read")), done]);
    expect([(await signAndRun()).status, trace()]).toEqual(["completed", "a b"]);
  });

  test("that can be undone are signed too, once a person has signed the plan", async () => {
    const { signAndRun, trace } = await planned([steps(step("a")), steps(step("b", "edit"))]);
    expect([(await signAndRun()).status, trace()]).toEqual(["halted", "a"]);
  });

  test("to a plan that needed nobody are approved as a new plan would be", async () => {
    const script = [steps(step("a", "read")), steps(step("b", "edit")), steps(step("c")), done];
    const { run, signAndRun, trace } = await planned(script);
    expect([(await run()).status, trace()]).toEqual(["halted", "a b"]);
    expect([(await signAndRun()).status, trace()]).toEqual(["completed", "a b c"]);
  });

  test("run under a scope that covers them, and no further", async () => {
    const model = scriptedModel([steps(step("a")), steps(step("b")), steps(step("c"))]);
    const { orchestrator, trace } = await bench({ model });
    const allow = [{ tool: "pay", envelope: { name: { in: ["a", "b", "c"] } }, limits: { calls: 2 } }];
    const scope = await orchestrator.requestScope({ scope: "Two payments", expires: "1h", allow });
    await orchestrator.approve(scope.id, { digest: scope.digest });
    const { id } = await orchestrator.plan("Pay");
    expect([(await orchestrator.run(id)).status, trace()]).toEqual(["halted", "a b"]);
  });

  test.each([
    ["repeat a call", { ...step("a"), id: "again" }, /would repeat call/],
    ["reuse an id", step("a", "send"), /is used by an earlier step/],
    ["leave a payment open", { id: "b", tool: "pay", envelope: { to: { any: true } } }, /bound/],
  ])("may not %s", async (_, added, problem) => {
    const { signAndRun, model, trace } = await planned([steps(step("a")), steps(added), done]);
    expect([(await signAndRun()).status, trace()]).toEqual(["completed", "a"]);
    expect(model.requests[2].messages.at(-1).text).toMatch(problem);
  });

  test("can be edited before they are signed", async () => {
    const { signAndRun, orchestrator, id, trace } = await planned([steps(step("a")), steps(step("b")), done]);
    const { digest } = await signAndRun();
    const document = await orchestrator.document(id);
    document.steps[1] = step("c");
    await orchestrator.edit(id, document, { digest });
    expect([(await signAndRun()).status, trace()]).toEqual(["completed", "a c"]);
  });

  test("that a person has edited are not called the model's", async () => {
    const { signAndRun, orchestrator, id } = await planned([steps(step("a")), steps(step("b"))]);
    const { digest } = await signAndRun();
    const document = await orchestrator.document(id);
    document.steps.push({ id: "mine", tool: "send", args: { to: "me@corp.example" } });
    await orchestrator.edit(id, document, { digest });
    const { headline, warnings } = await orchestrator.review(id);
    expect(headline[0]).toContain("a person has edited");
    expect(JSON.stringify(warnings)).not.toContain("me@corp.example");
  });

  test("may not make the clean-up's call", async () => {
    const plan = { steps: [step("a")], finally: [step("tidy")] };
    const { signAndRun, model, trace } = await planned([{ plan }, steps({ ...step("tidy"), id: "b" }), done]);
    expect([(await signAndRun()).status, trace()]).toEqual(["completed", "a tidy"]);
    expect(model.requests[2].messages.at(-1).text).toContain("finally makes");
  });

  test("halt before a call that turns out to be one that a person dropped", async () => {
    const over = (id, max) => [
      { id: `${id}_list`, tool: "read", args: { gives: [7] } },
      perItem(id, "pay", { args: {}, forEach: `steps.${id}_list`, envelope: { id: { from: "item", max } } }),
    ];
    const { signAndRun, run, orchestrator, id, made } = await planned([
      steps(...over("a", 5)),
      steps(...over("b", 9)),
    ]);
    await signAndRun();
    await skip(orchestrator, id);
    await run();
    expect((await signAndRun()).request.divergences[0].message).toContain("dropped this call before");
    expect(made("pay")).toEqual([]);
  });

  test("that turn out to make the clean-up's call do not have it made twice", async () => {
    const plan = { steps: [step("a")], finally: [step("tidy")] };
    const same = { id: "b", tool: "pay", envelope: { name: { from: "steps.r" } } };
    const script = [{ plan }, steps({ id: "r", tool: "read", args: { gives: "tidy" } }, same), done];
    const { signAndRun, trace } = await planned(script);
    await signAndRun();
    expect([(await signAndRun()).status, trace()]).toEqual(["halted", "a r b"]);
  });

  test("cannot stand in for a step whose result the clean-up needs", async () => {
    const unlock = { id: "unlock", tool: "send", envelope: { ok: { from: "steps.lock.ok" } } };
    const plan = { steps: [falseCheck, step("lock")], finally: [unlock] };
    const { signAndRun, trace } = await planned([{ plan }, steps(step("lock2"))]);
    expect((await signAndRun()).reason).toMatch(/wants more steps, but .* step lock/);
    expect(trace()).toBe("check");
  });

  test("wait for a check that held to be read again", async () => {
    const world = { ok: true };
    const script = [
      steps(step("check", "read", { expect: "result.ok" })),
      steps(step("b")),
      { unmet: "Down." },
    ];
    const { run, signAndRun, trace } = await planned(script, {
      tools: { read: { execute: () => ({ ...world }) } },
    });
    await run();
    world.ok = false;
    expect([(await signAndRun()).status, trace()]).toEqual(["failed", "check check"]);
  });

  test("stop after five rounds", async () => {
    const script = Array.from({ length: 7 }, (_, round) => steps(step(`r${round}`, "read")));
    const { run, calls } = await planned(script);
    expect(await run()).toMatchObject({ status: "failed", reason: expect.stringContaining("5 times") });
    expect(calls).toHaveLength(6);
  });

  test("share the plan's budget", async () => {
    const script = [steps(step("a", "read")), steps(step("b", "read"), step("c", "read"))];
    const { run, trace } = await planned(script, { budget: { maxCalls: 2 } });
    expect((await run()).request.divergences).toMatchObject([{ kind: "budget" }]);
    expect(trace()).toBe("a b");
  });
});

describe("a run that stops", () => {
  test("on a false check goes to the model, and what stood behind the check is dropped", async () => {
    const script = [steps(falseCheck, step("a")), steps(step("b")), done];
    const { signAndRun, model, orchestrator, id, trace } = await planned(script);
    await signAndRun();
    expect(model.requests[1].text).toMatch(/stopped before its end.*check/s);
    expect((await orchestrator.review(id)).changes).toContainEqual({
      subject: "step a",
      before: "still to run",
      after: "dropped",
    });
    expect(await signAndRun()).toMatchObject({ status: "completed", skipped: [{ step: "a" }] });
    expect(trace()).toBe("check b");
  });

  test("on a false check is recalled in the next review, after a round that only read", async () => {
    const script = [steps(falseCheck, step("a")), steps(step("look", "read")), steps(step("b"))];
    const { signAndRun, orchestrator, id } = await planned(script);
    await signAndRun();
    const { headline, changes } = await orchestrator.review(id);
    expect([headline[1], changes[0].subject]).toEqual([expect.stringContaining("step check"), "step a"]);
  });

  test("on a false check may have reached its goal already", async () => {
    const { signAndRun, trace } = await planned([steps(falseCheck, step("a")), { answer: "Paid before." }]);
    expect(await signAndRun()).toMatchObject({ status: "completed", skipped: [{ step: "a" }] });
    expect(trace()).toBe("check");
  });

  test("and is answered leaves a clean-up that lacks its input in the inbox", async () => {
    const unlock = { id: "unlock", tool: "send", envelope: { ok: { from: "steps.later.ok" } } };
    const plan = { steps: [step("lock"), falseCheck, step("later", "read")], finally: [unlock] };
    const { signAndRun } = await planned([{ plan }, done]);
    expect(await signAndRun()).toMatchObject({ cleanUp: "unfinished", request: { type: "cleanup" } });
  });

  test("on a false check asks a person if the model cannot be reached", async () => {
    const { signAndRun, trace } = await planned([steps(falseCheck, step("a")), unreachable]);
    expect(await signAndRun()).toMatchObject({ status: "halted", goalCheck: "unchecked" });
    expect(trace()).toBe("check");
  });

  test("on a refused call may try another way, and does not send that call again", async () => {
    const script = [steps(step("a"), step("after", "send")), steps(step("b")), done];
    const tools = { pay: failing(({ name }) => name === "a", NothingHappenedError) };
    const { signAndRun, model, trace } = await planned(script, { tools });
    await signAndRun();
    expect(model.requests[1].text).toContain("it broke");
    expect([(await signAndRun()).status, trace()]).toEqual(["completed", "a b"]);
  });

  test("on a refused row keeps the rows that were paid from being paid again", async () => {
    const rows = (id, list) => perItem(id, "pay", { args: {}, forEach: list });
    const script = [steps(rows("a", "[1, 2, 3]")), steps(rows("b", "[1, 3]")), steps(rows("b", "[3]")), done];
    const tools = { pay: failing(({ id }) => id === 2, NothingHappenedError) };
    const { signAndRun, trace } = await planned(script, { tools });
    await signAndRun();
    expect([(await signAndRun()).status, trace()]).toEqual(["completed", "a:1 a:2 b:3"]);
  });

  test("halfway through a list accounts for each row, and its results can be read", async () => {
    const sum = { id: "b", tool: "read", envelope: { id: { from: "size(steps.a)" } } };
    const script = [steps(perItem("a", "pay", { forEach: "[1, 2, 3]" })), steps(sum), done];
    const tools = { pay: failing(({ id }) => id === 2, NothingHappenedError) };
    const { signAndRun, trace } = await planned(script, { tools });
    expect((await signAndRun()).skipped.map(({ element }) => element)).toEqual([1, 2]);
    expect(trace()).toBe("a:1 a:2 b:1");
  });

  test("on a false check lets added steps read it, but not stand behind it", async () => {
    const reading = { id: "b", tool: "read", envelope: { id: { from: "steps.check.ok" } } };
    const script = [steps(falseCheck), steps(step("c", "read", { after: ["check"] })), steps(reading), done];
    const { run, trace } = await planned(script);
    expect([(await run()).status, trace()]).toEqual(["completed", "check b:true"]);
  });

  test("on a call in doubt is for a person, and the model sees the end", async () => {
    const { signAndRun, model, orchestrator, id, run } = await planned([steps(step("a")), done], {
      tools: { pay: failing() },
    });
    const { request } = await signAndRun();
    expect([request.type, model.remaining]).toEqual(["outcome", 1]);
    await orchestrator.resolve(id, { action: "done", digest: request.digest });
    expect(await run()).toMatchObject({ status: "completed", ...done });
  });

  test("on a value out of bounds is for a person", async () => {
    const pay = { id: "a", tool: "pay", envelope: { amount: { from: "steps.r.due", max: 5 } } };
    const script = [steps({ id: "r", tool: "read", args: { gives: { due: 9 } } }, pay), done];
    const { signAndRun, model } = await planned(script);
    expect([(await signAndRun()).request.type, model.remaining]).toEqual(["amendment", 1]);
  });
});

describe("while the model thinks", () => {
  const plan = { steps: [step("a")], finally: [step("tidy")] };

  test("a cancel wins over its steps, and the clean-up runs", async () => {
    const cancelling = async () => {
      await set.orchestrator.cancel(set.id);
      return steps(step("b", "read"));
    };
    const set = await planned([{ plan }, cancelling]);
    expect([(await set.signAndRun()).status, set.trace()]).toEqual(["cancelled", "a tidy"]);
  });

  test("an interrupt leaves the check to the next run", async () => {
    const controller = new AbortController();
    const interrupting = () => {
      controller.abort();
      return new Promise(() => {});
    };
    const { signAndRun, run, trace } = await planned([{ plan: { steps: plan.steps } }, interrupting, done]);
    expect((await signAndRun({ signal: controller.signal })).status).toBe("approved");
    expect(await run()).toMatchObject({ status: "completed", ...done });
    expect(trace()).toBe("a");
  });

  test("an approval that runs out lets no added step run unasked", async () => {
    const slow = () => {
      set.time.now += 1000 * HOUR;
      return steps(step("b"));
    };
    const set = await planned([{ plan }, slow, done]);
    await set.signAndRun();
    await set.run();
    expect(set.trace()).toBe("a");
  });
});

describe("the model's question", () => {
  const script = [{ call: "read" }, { question: "Which account?" }, steps(step("a"))];

  test("is answered in place, and what was read and spent is kept", async () => {
    const asked = [];
    const onQuestion = (question) => (asked.push(question), "The savings one");
    const { first, model, trace } = await planned(script, {}, { onQuestion });
    expect([asked, first.status, trace()]).toEqual([["Which account?"], "pending", "read"]);
    expect(model.requests[2].text).toMatch(/"ok":true.*The savings one/s);
    expect(first.spend.calls).toBe(1);
  });

  test("has its answer kept for a revision", async () => {
    const { orchestrator, id, model } = await planned(
      [...script, steps(step("b"))],
      {},
      { onQuestion: () => "Savings" },
    );
    await orchestrator.revise(id, "Pay b");
    expect(model.requests[3].text).toContain("Savings");
  });

  test("is thrown if nobody answers it", () => expect(planned(script)).rejects.toThrow(QuestionError));

  test("after a run, with nobody to answer, goes back to the model", async () => {
    const { signAndRun, model } = await planned([steps(step("a")), { question: "Tell them too?" }, done]);
    expect((await signAndRun()).status).toBe("completed");
    expect(model.requests[2].messages.at(-1).text).toContain("Nobody can be asked");
  });

  test("after a run does not hold up a cancel and its clean-up", async () => {
    const plan = { steps: [step("a")], finally: [step("tidy")] };
    const { signAndRun, orchestrator, id, trace } = await planned([{ plan }, { question: "Well?" }]);
    const onQuestion = () => orchestrator.cancel(id).then(() => new Promise(() => {}));
    expect([(await signAndRun({ onQuestion })).status, trace()]).toEqual(["cancelled", "a tidy"]);
  });

  test("after a run is left open by an interrupt", async () => {
    const controller = new AbortController();
    const { signAndRun, run } = await planned([steps(step("a")), { question: "Well?" }, done]);
    const onQuestion = () => (controller.abort(), new Promise(() => {}));
    expect((await signAndRun({ onQuestion, signal: controller.signal })).status).toBe("approved");
    expect(await run()).toMatchObject(done);
  });
});

test("a false check that only an unsigned read has passed by does not end completed", async () => {
  const script = [steps(falseCheck, step("a")), steps(step("look", "read")), unreachable, { unmet: "No." }];
  const { signAndRun, run, trace } = await planned(script);
  expect(await signAndRun()).toMatchObject({
    status: "failed",
    standing: "resumable",
    goalCheck: "unchecked",
  });
  expect([(await run()).goalCheck, trace()]).toEqual(["unmet", "check look"]);
});

test("a fetch that a person took out of the free reads is not made after the run, and the edit is theirs in the log", async () => {
  const tools = {
    get: { fetches: "url", input: { type: "object", properties: { url: { type: "string" } } } },
  };
  const model = scriptedModel([
    steps(step("a")),
    { call: "get", args: { url: "https://shop.example/a" } },
    done,
  ]);
  const { orchestrator, trace } = await bench({ tools, model });
  const { id, digest } = await orchestrator.plan("See https://shop.example/a");
  const edited = await orchestrator.edit(id, { ...(await orchestrator.document(id)), reads: [] }, { digest });
  await orchestrator.approve(id, { digest: edited.digest });
  expect([(await orchestrator.run(id)).status, trace()]).toEqual(["completed", "a"]);
  expect((await orchestrator.log(id)).entries.flatMap(({ author }) => author ?? [])).toEqual([
    "model",
    "person",
  ]);
});
