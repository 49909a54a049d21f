import { setImmediate as tick } from "node:timers/promises";
import { scriptedModel } from "asplanned/testing";
import { describe, expect, test } from "vitest";
import { approve } from "../support/shop.js";
import { failing, kindsOf, perItem, planOf, ready, skip, step } from "../support/toolkit.js";

const list = (gives) => step("list", "read", { args: { gives } });
const group = (rest = {}, second = {}) => ({
  id: "g",
  forEach: "[1, 2, 3]",
  steps: [perItem("a"), perItem("b", "send", second)],
  ...rest,
});

describe("the executor walks a plan", () => {
  test.each([
    ["with no steps", [], ""],
    ["in order", [step("a"), step("b", "edit"), step("c", "read")], "a b c"],
    ["one element at a time", [group(), step("z")], "a:1 b:1 a:2 b:2 a:3 b:3 z"],
    ["over an empty list", [group({ forEach: "[]" }), step("z")], "z"],
    ["past a false when", [step("a", "pay", { when: "false" }), step("z", "pay", { after: ["a"] })], "z"],
    ["past an element that when skips", [group({}, { when: "item != 2" })], "a:1 b:1 a:2 a:3 b:3"],
    ["past a group's element that when skips", [group({ when: "item != 2" })], "a:1 b:1 a:3 b:3"],
    ["past a permission", [step("a", "pay", { required: false }), step("z")], "z"],
    ["past a permission in a group", [group({}, { required: false }), step("z")], "a:1 a:2 a:3 z"],
    [
      "with one call for a step that may make more",
      [step("a", "pay", { limits: { calls: 3, repeat: true } })],
      "a",
    ],
    [
      "counting no skipped element against a limit",
      [perItem("a", "pay", { forEach: "[1, 2, 3]", when: "item == 3", limits: { calls: 1 } })],
      "a:3",
    ],
    [
      "with a duplicate row that repeat allows",
      [perItem("a", "pay", { forEach: "[1, 1]", limits: { calls: 2, repeat: true } })],
      "a:1 a:1",
    ],
    ["with a duplicate row that can be undone", [perItem("a", "edit", { forEach: "[1, 1]" })], "a:1 a:1"],
    ["with the identical call in two steps", [step("a"), { ...step("a"), id: "b" }], "a b"],
    [
      "without judging a step that a later result skips",
      [step("a"), step("b", "pay", { when: "!steps.a.ok", envelope: { n: { from: "9", max: 1 } } })],
      "a",
    ],
    [
      "over a list that a write gives",
      [step("a", "pay", { args: { gives: [7, 8] } }), perItem("b", "send", { forEach: "steps.a" })],
      "a b:7 b:8",
    ],
  ])("%s", async (_, steps, expected) => {
    const { run, trace } = await ready(planOf(steps));
    expect(await run()).toMatchObject({ status: "completed", remaining: [] });
    expect(trace()).toBe(expected);
  });

  test("sends the value in args where a constraint leaves room", async () => {
    const { run, made } = await ready(
      planOf({ id: "a", tool: "pay", args: { n: 3 }, envelope: { n: { max: 9 }, "/o/k": { from: "'v'" } } }),
    );
    await run();
    expect(made("pay")).toEqual([{ n: 3, o: { k: "v" } }]);
  });

  test("gives a member this element's result, and a later step the list of them", async () => {
    const steps = [
      perItem("a", "pay", { envelope: { gives: { from: "item * 10" } } }),
      perItem("b", "send", { envelope: { own: { from: "steps.a" } } }),
    ];
    const last = { id: "z", tool: "edit", envelope: { all: { from: "steps.a" } } };
    const { run, made } = await ready(planOf([group({ steps, concurrency: 3 }), last]));
    await run();
    expect(made("send").map(({ id, own }) => own / id)).toEqual([10, 10, 10]);
    expect(made("edit")).toEqual([{ all: [10, 20, 30] }]);
  });

  test.each([undefined, 1, 3])("keeps to a concurrency of %s", async (concurrency) => {
    let [underWay, most] = [0, 0];
    const tools = {
      pay: { execute: () => tick((most = Math.max(most, ++underWay))) },
      send: { execute: () => tick().then(() => underWay--) },
    };
    const { run, made } = await ready(planOf(group({ forEach: "[1, 2, 3, 4, 5, 6, 7]", concurrency })), {
      tools,
    });
    await run();
    expect(made("send")).toHaveLength(7);
    expect(most).toBe(concurrency ?? 1);
  });

  test("keeps a handler from changing what later steps see", async () => {
    const tools = { pay: { execute: (args) => void args.row.tags.push("changed") } };
    const uses = (id, tool) => ({ id, tool, envelope: { row: { from: "steps.list" } } });
    const { run, made } = await ready(planOf([list({ tags: [] }), uses("a", "pay"), uses("b", "send")]), {
      tools,
    });
    await run();
    expect(made("send")).toEqual([{ row: { tags: [] } }]);
  });
});

describe("before the first irreversible call, it halts for", () => {
  const over = (rest) => perItem("a", "send", { forEach: "steps.list", ...rest });
  test.each([
    [
      "values out of bounds",
      [1, 9, 2, 8],
      over({ envelope: { id: { from: "item", max: 5 } } }),
      ["arguments", "arguments"],
    ],
    ["too many elements", [1, 2, 3, 4], over({ limits: { calls: 2 } }), ["limit", "limit"]],
    ["a sum", [1, 2, 3], over({ limits: { calls: 9, sum: { id: 5 } } }), ["limit"]],
    ["a duplicate row", [1, 2, 1], over(), ["limit"]],
    ["distinct", [1, 2], over({ limits: { calls: 9, distinct: ["name"] } }), ["limit"]],
    ["where", [1, 2], over({ where: "args.id < 2" }), ["arguments"]],
    [
      "a known value beside one that is not known yet",
      [9],
      over({ envelope: { id: { from: "item", max: 5 }, ref: { from: "steps.first" } } }),
      ["arguments"],
    ],
    [
      "too many elements whose values are not known yet",
      [1, 2],
      over({ envelope: { id: { from: "[item, steps.first]" } }, limits: { calls: 1 } }),
      ["limit"],
    ],
    ["a missing field", [{ id: 1 }, {}], over({ envelope: { id: { from: "item.id" } } }), ["arguments"]],
    ["a value that the schema refuses", [1, "x"], over({ tool: "typed" }), ["arguments"]],
    ["a call that escalates", [1, 9], over({ tool: "edit" }), ["reversibility"]],
    [
      "a group's later step",
      [1, 9],
      { id: "g", forEach: "steps.list", steps: [perItem("a"), perItem("b", "send", { where: "item < 5" })] },
      ["arguments"],
    ],
  ])("%s", async (_, rows, last, kinds) => {
    const tools = {
      typed: { input: { type: "object", properties: { id: { type: "number" }, name: {} } } },
      edit: { escalate: ({ id }) => id > 5 },
    };
    const { run, trace } = await ready(planOf([list(rows), step("first"), last]), { tools });
    const outcome = await run();
    expect(trace()).toBe("list");
    expect(outcome.status).toBe("halted");
    expect(kindsOf(outcome)).toEqual(kinds);
  });

  test("faults of several steps, in one request", async () => {
    const bounded = (id) => over({ id, envelope: { id: { from: "item", max: 5 } } });
    const { run, trace, orchestrator, id } = await ready(planOf([list([1, 9]), bounded("a"), bounded("b")]));
    expect((await run()).request.divergences.map((each) => each.step)).toEqual(["a", "b"]);
    await approve(orchestrator, id);
    expect(await run()).toMatchObject({ status: "completed" });
    expect(trace()).toBe("list a:1 a:9 b:1 b:9");
  });

  test("a call budget that cannot last", async () => {
    const { run, trace, orchestrator, id } = await ready(
      planOf([list([1, 2, 3]), over()], { budget: { maxCalls: 3 } }),
    );
    expect(kindsOf(await run())).toEqual(["budget"]);
    expect(trace()).toBe("list");
    await approve(orchestrator, id);
    expect(await run()).toMatchObject({ status: "completed" });
  });

  test("a denied row, which no approval lifts", async () => {
    const policy = [{ id: "big", tool: "send", effect: "deny", when: "args.id > 5" }];
    const { run, trace, orchestrator, id } = await ready(planOf([list([1, 9]), over()]), { policy });
    expect(await run()).toMatchObject({ status: "denied", reason: expect.stringContaining("big") });
    await expect(approve(orchestrator, id)).rejects.toThrow();
    await run();
    expect(trace()).toBe("list");
  });

  test("what a write's result has just made foreseeable", async () => {
    const steps = [
      step("list", "pay", { args: { gives: [1, 9] } }),
      step("next"),
      over({ where: "item < 5" }),
    ];
    const { run, trace } = await ready(planOf(steps));
    expect(await run()).toMatchObject({ status: "halted" });
    expect(trace()).toBe("list");
  });
});

test("a halt lets calls in flight finish, and starts nothing new", async () => {
  const finished = [];
  const execute = async ({ id }) => {
    for (let turn = 0; turn < (id === 1 ? 0 : 50); turn++) await tick();
    finished.push(id);
    return id;
  };
  const steps = perItem("a", "pay", { forEach: "[1, 2, 3, 4]", concurrency: 2, expect: "result != 1" });
  const { run, trace } = await ready(planOf(steps), { tools: { pay: { execute } } });
  expect(kindsOf(await run())).toEqual(["expectation"]);
  expect([trace(), finished]).toEqual(["a:1 a:2", [1, 2]]);
});

describe("onDivergence: defer", () => {
  const plan = (rest) =>
    planOf(
      [
        group({ steps: [perItem("a", "pay", { where: "item != 2" }), perItem("b", "send")], ...rest }),
        step("z"),
      ],
      { onDivergence: "defer" },
    );
  test.each([
    ["approved", (set) => approve(set.orchestrator, set.id), " a:2 b:2 z"],
    ["skipped", (set) => skip(set.orchestrator, set.id), " z"],
  ])("runs what conforms, then asks once; the rest is %s", async (_, answer, rest) => {
    const set = await ready(plan());
    expect(kindsOf(await set.run())).toEqual(["arguments"]);
    expect(set.trace()).toBe("a:1 b:1 a:3 b:3");
    await answer(set);
    expect(await set.run()).toMatchObject({ status: "completed" });
    expect(set.trace()).toBe(`a:1 b:1 a:3 b:3${rest}`);
  });

  test("does not start an element whose later step is known to diverge", async () => {
    const { run, trace } = await ready(
      plan({ steps: [perItem("a"), perItem("b", "send", { where: "item != 2" })] }),
    );
    expect(await run()).toMatchObject({ status: "halted" });
    expect(trace()).toBe("a:1 b:1 a:3 b:3");
  });

  test("sets aside a row whose when cannot be evaluated", async () => {
    const rows = perItem("a", "pay", { forEach: "[1, 'x', 3]", when: "item > 0" });
    const { run, trace } = await ready(planOf(rows, { onDivergence: "defer" }));
    expect([(await run()).status, trace()]).toEqual(["halted", "a:1 a:3"]);
  });

  test("keeps to the limits", async () => {
    const { run, trace } = await ready(
      planOf(perItem("a", "pay", { forEach: "[3, 4, 1, 2]", limits: { calls: 9, sum: { id: 5 } } }), {
        onDivergence: "defer",
      }),
    );
    expect(kindsOf(await run())).toEqual(["limit", "limit"]);
    expect(trace()).toBe("a:3 a:1");
  });
});

test("continueOnError carries on past a failed element, which loses its later steps and is reported", async () => {
  const { run, trace } = await ready(planOf(group()), { tools: { pay: failing(({ id }) => id === 2) } });
  const outcome = await run({ continueOnError: true });
  expect(trace()).toBe("a:1 b:1 a:2 a:3 b:3");
  expect(outcome).toMatchObject({
    status: "failed",
    failures: [{ step: "a", element: 1, error: "it broke" }],
  });
});

describe("an open argument", () => {
  const rows = [
    { id: 1, note: "first row" },
    { id: 2, note: "second row" },
  ];
  const plan = planOf([
    step("other", "read", { args: { gives: "unrelated result" } }),
    list(rows),
    perItem("a", "send", {
      forEach: "steps.list",
      envelope: { id: { from: "item.id" }, body: { maxLength: 20 } },
    }),
  ]);
  const writes = (...bodies) => scriptedModel(bodies.map((body) => ({ values: { body } })));

  test("is asked of the model, which sees only its own element", async () => {
    const model = writes("one", "two");
    const { run, made } = await ready(plan, { model });
    expect(await run()).toMatchObject({ status: "completed" });
    expect(made("send").map(({ body }) => body)).toEqual(["one", "two"]);
    expect(model.requests[0].text).toContain("first row");
    expect(model.requests[0].text).not.toMatch(/second row|unrelated result/);
  });

  test("is all that the model can set", async () => {
    const model = scriptedModel(Array(20).fill({ values: { body: "hi", id: 99 } }));
    const { run, made } = await ready(plan, { model });
    expect(await run()).toMatchObject({ status: "completed" });
    expect(made("send")).toEqual(rows.map(({ id }) => ({ name: "a", id, body: "hi" })));
    expect(model.requests).toHaveLength(2);
  });

  test("that stays out of bounds halts, and is sent as shown once approved", async () => {
    let body = "see other.com";
    const model = scriptedModel(Array(20).fill(() => ({ values: { body } })));
    const { run, made, orchestrator, id } = await ready(plan, { model });
    const { request } = await run();
    expect(made("send")).toEqual([]);
    body = "changed";
    await approve(orchestrator, id);
    expect(await run()).toMatchObject({ status: "completed" });
    expect(made("send")[0]).toEqual(request.divergences[0].args);
  });

  test("with no model stops the run before any write", async () => {
    const { run, trace } = await ready(planOf([step("first"), ...plan.steps]));
    await expect(run()).rejects.toThrow(/model/i);
    expect(trace()).toBe("");
  });
});
