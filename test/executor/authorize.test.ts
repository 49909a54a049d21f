// The authorizer by itself, given proposals that no honest scheduler or matcher would make.
import { describe, expect, onTestFinished, test } from "vitest";
import { authorize, Permit } from "../../dist/authorizer/authorize.js";
import { createDeps } from "../../dist/deps.js";
import { recordIntent } from "../../dist/executor/intent.js";
import { Session } from "../../dist/executor/session.js";
import { simulatedFacts } from "../../dist/executor/simulation.js";
import { takeRun } from "../../dist/executor/take-run.js";
import { Orchestrator } from "../../dist/orchestrator.js";
import { parseCall } from "../../dist/plan/call.js";
import { approve, approved, scratch } from "../support/shop.js";
import { perItem, planOf, step, toolkit } from "../support/toolkit.js";

async function setUp(steps, rest?) {
  const kit = toolkit();
  const deps = await createDeps({ tools: kit.tools, store: ":memory:", home: scratch() });
  const orchestrator = new Orchestrator(deps, async () => {});
  onTestFinished(() => orchestrator.close());
  const id = await approved(orchestrator, planOf(steps, rest));
  const session = await Session.open(deps, id);
  onTestFinished(() => session.release());
  const attempt = (stepId, args, place = {}) => {
    const step = session.state.plan.steps.get(stepId);
    return {
      kind: "step",
      call: parseCall(deps.tools().get(step.tool), args),
      placement: { step, element: 0, ...place },
    };
  };
  /** Joins the run as a live agent, and puts an attempt to the authorizer. With `starts`, its intent is stored. */
  const ask = (make, starts = false) =>
    session.commit((transaction) => {
      takeRun(transaction, session, "agent");
      const decision = authorize(make(), session.facts(transaction.now));
      if (starts) recordIntent(transaction, session, decision);
      return decision;
    });
  const word = async (make) => {
    const { kind, readiness, closure, divergence } = await ask(make);
    return readiness ?? closure ?? (kind === "diverge" ? divergence.kind : kind);
  };
  return {
    ...kit,
    deps,
    orchestrator,
    id,
    session,
    attempt,
    ask,
    word,
    guard: await orchestrator.attach(id),
  };
}

const A = { name: "a" };
const open = (id, calls = 1) => ({ id, tool: "pay", envelope: { n: { max: 50 } }, limits: { calls } });

describe("a placement is refused when", () => {
  test("its step waits for another", async () => {
    const { word, attempt } = await setUp([step("first", "send"), step("a")]);
    expect(await word(() => attempt("a", A))).toBe("early");
    expect(await word(() => attempt("first", { name: "first" }))).toBe("permit");
  });

  test("its element has had a call, or is another's", async () => {
    const { word, ask, attempt } = await setUp(perItem("a", "edit", { forEach: "[1, 2]" }));
    await ask(() => attempt("a", { ...A, id: 1 }), true);
    expect(await word(() => attempt("a", { ...A, id: 1 }))).toBe("unavailable");
    expect(await word(() => attempt("a", { ...A, id: 1 }, { element: undefined }))).toBe("unavailable");
    expect(await word(() => attempt("a", { ...A, id: 1 }, { element: 1 }))).toBe("arguments");
    expect(await word(() => attempt("a", { ...A, id: 2 }, { element: 1 }))).toBe("permit");
  });

  test("its block has as many elements under way as it may", async () => {
    const { word, ask, attempt } = await setUp(perItem("a", "pay", { forEach: "[1, 2]", concurrency: 1 }));
    await ask(() => attempt("a", { ...A, id: 1 }), true);
    expect(await word(() => attempt("a", { ...A, id: 2 }, { element: 1 }))).toBe("crowded");
  });

  test("its when is false, or it is a rollback and nothing has failed", async () => {
    const { word, attempt } = await setUp([step("a", "pay", { when: "false" }), step("z")], {
      onFailure: [step("back")],
    });
    expect(await word(() => attempt("a", A))).toBe("unavailable");
    expect(await word(() => attempt("a", A, { element: undefined }))).toBe("unavailable");
    expect(await word(() => attempt("back", { name: "back" }))).toBe("early");
  });

  test("it names an exception that is missing, shows other values or is used", async () => {
    const { word, attempt, guard, orchestrator, id } = await setUp(open("a"));
    expect(await word(() => attempt("a", { n: 99 }, { exception: 0 }))).toBe("limit");
    await guard.call("pay", { n: 99 });
    expect(await word(() => attempt("a", { n: 1 }))).toBe("waiting");
    await approve(orchestrator, id);
    expect(await word(() => attempt("a", { n: 98 }, { exception: 0 }))).toBe("limit");
    expect(await word(() => attempt("a", { n: 99 }, { exception: 0, element: undefined }))).toBe(
      "unavailable",
    );
    expect(await word(() => attempt("a", { n: 99 }, { exception: 0 }))).toBe("permit");
    await guard.call("pay", { n: 99 });
    expect(await word(() => attempt("a", { n: 99 }, { exception: 0 }))).toBe("limit");
  });

  test("it repeats an irreversible call in a step that has room", async () => {
    const { word, attempt, guard } = await setUp([open("a"), open("b")]);
    await guard.call("pay", { n: 1 });
    expect(await word(() => attempt("b", { n: 1 }))).toBe("resend");
  });

  test("its step calls another tool, or a write is passed off as a read", async () => {
    const { word, attempt } = await setUp([step("a", "read"), step("b")]);
    const write = () => attempt("b", A).call;
    expect(await word(() => ({ ...attempt("a", A), call: write() }))).toBe("invalid");
    expect(await word(() => ({ kind: "read", call: write() }))).toBe("tool");
    expect(await word(() => ({ ...attempt("b", A), kind: "preview" }))).toBe("invalid");
  });
});

test("a write in flight is not sent again, reconciled, read again or undone", async () => {
  const { word, ask, attempt, session } = await setUp(step("a", "edit"));
  await ask(() => attempt("a", A), true);
  const [record] = session.state.calls.unsettled.values();
  const words = await Promise.all(
    ["retry", "reconcile", "recheck", "undo"].map((kind) => word(() => ({ kind, record }))),
  );
  expect(words).toEqual(["unsigned", "unsigned", "unsigned", "busy"]);
  expect(await word(() => ({ kind: "retry", record, hadNoEffect: true }))).toBe("permit");
});

test("a plan that is only in memory earns no permit", async () => {
  const { deps, session } = await setUp(step("a"));
  const facts = simulatedFacts(session.state.resolved, deps);
  const placement = { step: facts.state.plan.steps.get("a"), element: 0 };
  const attempt = { kind: "step", call: parseCall(deps.tools().get("pay"), A), placement };
  expect(authorize(attempt, facts)).toEqual({ kind: "closed", closure: "unapproved" });
  expect(authorize(attempt, { ...facts, kind: "no-plan", calls: 0, maxCalls: 9 }).kind).toBe("closed");
});

test("the invoker takes a permit once, and nothing else", async () => {
  const { ask, attempt, deps, trace } = await setUp(step("a"));
  const permit = await ask(() => attempt("a", A));
  const invoke = (given) => deps.invoker.invoke(given, { owner: {}, idempotencyKey: "key" });
  expect(() => new Permit(Symbol("authorize"), permit.attempt, permit.allowed)).toThrow(TypeError);
  await expect(invoke({ kind: "permit", attempt: permit.attempt, allowed: permit.allowed })).rejects.toThrow(
    TypeError,
  );
  expect(await invoke(permit)).toMatchObject({ status: "done" });
  await expect(invoke(permit)).rejects.toThrow("good for one call");
  expect(trace()).toBe("a");
});
