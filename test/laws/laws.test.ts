// Laws 1 to 4 and 6 to 8. Law 5 is about crashes and races, and has tests of its own.
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { z } from "zod";
import { approve, approved, open, scratch } from "../support/shop.js";
import { bench, call, checker, planOf, skip, step, toolkit } from "../support/toolkit.js";
import { runs } from "./cases.js";
import { plans, scenarios } from "./generators.js";
import { intendedArguments, isUnambiguous, slotsOf, takers } from "./model.js";

const holds = (count, ...parts) => fc.assert(fc.asyncProperty(...parts), runs(count));
const bare = (calls) => calls.map(({ tool, args }) => ({ tool, args }));
const keyOf = ({ tool, args }) => `${tool} ${args.x} ${args.y}`;
const answers = fc.array(fc.constantFrom(approve, approve, skip), { minLength: 1, maxLength: 4 });

/** Runs a plan, by the executor or by an agent's calls, and has `answer` deal with each halt. False from it stops. */
async function drive(orchestrator, id, calls, answer) {
  if (!calls) {
    let outcome = await orchestrator.run(id);
    while (outcome.status === "halted" && (await answer(outcome.request)))
      outcome = await orchestrator.run(id);
    return outcome;
  }
  const guard = await orchestrator.attach(id);
  for (const { tool, args } of calls) {
    const { status, request } = await guard.call(tool, args);
    if (status !== "halted") continue;
    if (!(await answer(request))) break;
    await guard.call(tool, args);
  }
  return guard.finish();
}

/** A plan with the calls of a live agent, or with none for the executor. */
const eitherWay = fc.oneof(
  scenarios(),
  plans({ open: false }).map((plan) => ({ plan, calls: undefined })),
);

test("law 1: no handler is called except through the gate", async () => {
  const { orchestrator, calls: made } = await bench();
  const intents = [];
  orchestrator.on((event) => event.type === "intent" && intents.push({ ...event, madeBefore: made.length }));
  await holds(60, eitherWay, async ({ plan, calls }) => {
    made.length = intents.length = 0;
    await orchestrator.check(plan, calls ?? []);
    const investigation = await orchestrator.investigate();
    for (const { tool, args } of calls ?? []) await investigation.call(tool, args);
    const id = await approved(orchestrator, plan);
    await orchestrator.dryRun(id);
    expect(made).toEqual([]);

    await drive(orchestrator, id, calls, () => approve(orchestrator, id));
    expect(bare(made)).toEqual(bare(intents));
    expect(intents.every(({ madeBefore }, index) => madeBefore <= index)).toBe(true);
  });
});

describe("law 2: an irreversible call runs only under a signature that covers its arguments", () => {
  test("with no signature, whatever the rules, the level and the way that a tool is irreversible", async () => {
    const facts = fc.constantFrom(
      { reversibility: "irreversible", idempotent: true },
      { reversibility: "irreversible", escalate: () => "reversible" },
      { reversibility: undefined },
      { reversibility: "reversible", externallyVisible: true },
      { reversibility: "undoable", undo() {}, externallyVisible: true },
      { reversibility: "reversible", escalate: ({ x }) => x !== undefined },
      { reversibility: "undoable", undo() {}, escalate: ({ x }) => x.no.such.field },
    );
    const level = fc.constantFrom("read-only", "supervised", "bounded");
    await holds(80, eitherWay, facts, level, async ({ plan, calls }, pay, level) => {
      const policy = [{ id: "all", effect: "allow", priority: 1e9 }];
      const tools = { pay, send: { reversibility: "reversible" } };
      const { orchestrator, made } = await bench({ tools, policy, level });
      const { id } = await orchestrator.submit(plan);
      await orchestrator.dryRun(id);
      await (await orchestrator.investigate()).call("pay", { x: 1 });
      await drive(orchestrator, id, calls, () => false);
      await orchestrator.close();
      expect(made("pay")).toEqual([]);
    });
  });

  test("with one, only calls that the signed plan provides for", async () => {
    const { orchestrator, calls: made } = await bench();
    await holds(150, eitherWay, async ({ plan, calls }) => {
      made.length = 0;
      const id = await approved(orchestrator, plan);
      await drive(orchestrator, id, calls, () => false);
      let histories = [[]];
      for (const { step: stepId, ...call } of made) {
        histories = histories.flatMap((history) =>
          takers(plan, history, call)
            .filter((slot) => slot.step.id === stepId)
            .map((slot) => [...history, { ...slot, args: call.args }]),
        );
      }
      expect(histories).not.toEqual([]);
    });
  });
});

test("law 3: what is reviewed, signed, checked and received are the same values", async () => {
  const input = z.object({
    amount: z.number().transform((amount) => Math.round(amount) * 2),
    currency: z.string().default("EUR"),
    data: z.unknown(),
  });
  const { orchestrator, made, calls } = await bench({ tools: { pay: { input } } });
  const events = [];
  orchestrator.on((event) => events.push(event));
  const data = fc
    .jsonValue({ maxDepth: 2, stringUnit: "grapheme" })
    .filter(isPortable)
    .map((value) => JSON.parse(JSON.stringify(value)));
  const way = fc.constantFrom("executor", "agent", "amendment");
  await holds(90, fc.integer({ min: 0, max: 9999 }), data, way, async (cents, value, way) => {
    calls.length = events.length = 0;
    const given = () => ({ amount: cents / 100, data: structuredClone(value) });
    const document = planOf(way === "amendment" ? [] : { id: "a", tool: "pay", args: given() });
    const id = await approved(orchestrator, document);
    let reviewed = events[0].sealed.document.steps[0]?.args;
    for (const { args } of document.steps) args.amount = 500;

    if (way === "executor") await orchestrator.run(id);
    else {
      const guard = await orchestrator.attach(id);
      if (way === "amendment") {
        reviewed = (await guard.call("pay", given())).request.divergences[0].args;
        await approve(orchestrator, id);
      }
      const args = given();
      const sending = guard.call("pay", args);
      Object.assign(args, { amount: 500, data: "changed" });
      await sending.then(() => guard.finish());
    }
    const expected = { amount: Math.round(cents / 100) * 2, currency: "EUR", data: value };
    const journalled = events.find(({ type }) => type === "intent").args;
    expect([reviewed, journalled, ...made("pay")]).toEqual([expected, expected, expected]);
  });
});

/** A plan refuses integers that a double cannot tell from their neighbours. */
function isPortable(value) {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return (
    typeof value !== "object" ||
    value === null ||
    (!Object.hasOwn(value, "__proto__") && Object.values(value).every(isPortable))
  );
}

describe("law 4: a change to anything that affects execution voids the approval", () => {
  const reversed = (value) =>
    Array.isArray(value)
      ? value.map(reversed)
      : typeof value === "object"
        ? Object.fromEntries(
            Object.entries(value)
              .map(([key, part]) => [key, reversed(part)])
              .reverse(),
          )
        : value;

  /** Every copy of a value with one part of it changed or taken out. */
  function* variants(value) {
    if (typeof value !== "object")
      return yield (
        { number: value + 1, boolean: !value, string: { pay: "send", send: "pay", item: "item + 1" }[value] }[
          typeof value
        ] ?? value
      );
    for (const key of Object.keys(value)) {
      const { [key]: _, ...others } = value;
      if (Array.isArray(value)) yield value.toSpliced(Number(key), 1);
      else if (JSON.stringify(value[key]) !== "{}") yield others;
      for (const part of variants(value[key])) yield Object.assign(structuredClone(value), { [key]: part });
    }
  }

  test("a changed plan has another digest; comments and key order change nothing", async () => {
    const { orchestrator } = await bench();
    await holds(100, plans({ steps: 3 }), fc.noBias(fc.nat()), async (drawn, pick) => {
      const plan = { ...drawn, steps: [...drawn.steps, step("z")] };
      const { id, digest } = await orchestrator.submit(plan);
      const retyped = `# a comment\n${stringify(reversed(plan))}`;
      expect(await orchestrator.edit(id, retyped, { digest })).toMatchObject({ digest });

      const others = [...variants(plan)].filter((other) => JSON.stringify(other) !== JSON.stringify(plan));
      const edited = await orchestrator
        .edit(id, others[pick % others.length], { digest })
        .catch((error) => error);
      fc.pre(edited.name !== "InputError");
      await expect(orchestrator.approve(id, { digest })).rejects.toMatchObject({ reason: "digest" });
    });
  });

  test("a changed tool, agent or environment halts; a reordered schema does not", async () => {
    const input = { type: "object", properties: { name: { type: "string" }, n: { type: "number" } } };
    const base = { input, target: { url: "https://staging.example", region: "a" } };
    const CHANGES = [
      { pay: { description: "other" } },
      {
        pay: { input: { ...input, properties: { ...input.properties, n: { type: "number", default: 9 } } } },
      },
      { pay: { target: { ...base.target, url: "https://production.example" } } },
      { pay: { reversibility: "reversible" } },
      { pay: { idempotent: true } },
      { pay: { externallyVisible: true } },
      { pay: { sensitive: { name: ["TOKEN"] } } },
      { config: { environment: "production" } },
      { config: { agents: { worker: { version: 2 } } } },
    ];
    const store = join(scratch(), "store.db");
    const agents = { worker: { version: 1 } };
    const first = await bench({ store, agents, tools: { pay: base } });
    await holds(30, fc.subarray(CHANGES, { maxLength: 2 }), fc.boolean(), async (changes, isLive) => {
      const id = await approved(first.orchestrator, planOf(step("a")), { agent: "worker" });
      const pay = Object.assign(reversed(base), ...changes.map((change) => change.pay));
      const { orchestrator, trace } = await bench(
        Object.assign({ store, agents, tools: { pay } }, ...changes.map(({ config }) => config)),
      );
      const { status } = await drive(orchestrator, id, isLive && [call("pay", { name: "a" })], () => false);
      await orchestrator.close();
      expect([status, trace()]).toEqual(changes.length > 0 ? ["halted", ""] : ["completed", "a"]);
    });
  });
});

describe("law 6: an error, an unknown or an empty list never grants anything", async () => {
  const { verdicts } = await checker();
  const value = fc.jsonValue({ maxDepth: 1 }).filter(isPortable);
  const broken = fc.constantFrom(
    "steps.r.missing",
    "steps.r.missing.deeper",
    "steps.r.list[3]",
    "size(steps.r.number)",
    "steps.r.number / 0",
    "steps.r.list + 1",
  );

  test("in a plan", async () => {
    const constraint = fc.oneof(
      fc.constantFrom("in", "urlUnder", "emailAt").map((key) => ({ [key]: [] })),
      fc.constant({ in: "steps.r.list" }),
      fc
        .tuple(fc.constantFrom("from", "in", "min", "max", "notBefore", "notAfter"), broken)
        .map(([key, source]) => ({ [key]: source })),
    );
    const anything = { envelope: { value: { any: true } } };
    const fault = fc.oneof(
      constraint.map((value) => ({ envelope: { value } })),
      fc
        .tuple(fc.constantFrom("when", "where"), fc.constantFrom("", "!"), broken)
        .map(([key, not, source]) => ({ ...anything, [key]: `${not}dyn(${source})` })),
      fc
        .oneof(broken, fc.constant("steps.r.list"))
        .map((forEach) => ({ ...anything, forEach, limits: { calls: 9 } })),
      fc.constant({ ...anything, limits: { calls: 0 }, required: false }),
    );
    const read = call("read", { name: "r" }, { list: [], number: 1 });
    await holds(
      300,
      fault,
      fc.oneof(value, fc.constantFrom(undefined, 0, "2030-01-01")),
      async (rest, given) => {
        const plan = planOf([step("r", "read"), { id: "a", tool: "pay", ...rest }]);
        expect(await verdicts(plan, [read, call("pay", { value: given })])).toEqual([
          "r",
          expect.stringMatching(/^!|^invalid/),
        ]);
      },
    );
  });

  test("in the configuration", async () => {
    const config = fc.constantFrom(
      { capabilities: [] },
      { capabilities: ["unknown"] },
      { approvers: [] },
      { policy: [{ id: "x", effect: "allow", when: "args.missing" }] },
      { budget: { maxCalls: 0 } },
    );
    await holds(40, eitherWay, config, async ({ plan, calls }, config) => {
      const { tools, made } = toolkit();
      const attempt = async () => {
        const orchestrator = await open({ tools, ...config });
        await drive(orchestrator, await approved(orchestrator, plan), calls, () => false);
      };
      await attempt().catch((error) => expect(error.name, error.stack).toMatch(/^(Input|Refused)Error$/));
      expect([...made("pay"), ...made("send")]).toEqual([]);
    });
  });
});

test("law 7: an amendment admits the calls that it shows, and no others", async () => {
  const { orchestrator, calls: made } = await bench();
  let admittedInAll = 0;
  await holds(200, eitherWay, answers, async ({ plan, calls }, answers) => {
    made.length = 0;
    const id = await approved(orchestrator, plan);
    const admitted = [];
    let turn = 0;
    await drive(orchestrator, id, calls, async ({ divergences }) => {
      const answer = answers[turn++ % answers.length];
      expect(turn).toBeLessThan(40);
      if (answer === approve) admitted.push(...divergences.filter(({ args }) => args).map(keyOf));
      return answer(orchestrator, id);
    });
    admittedInAll += admitted.length;

    // Each admission excuses one call. Order aside, the rest must keep to the plan as first signed.
    const unordered = structuredClone(plan);
    for (const block of unordered.steps)
      for (const each of [block, ...(block.steps ?? [])])
        Object.assign(each, { after: [], concurrency: undefined });
    const isAccounted = ([call, ...rest], history, left) =>
      !call ||
      takers(unordered, history, call).some(
        (slot) =>
          slot.step.id === call.step && isAccounted(rest, [...history, { ...slot, args: call.args }], left),
      ) ||
      (left.includes(keyOf(call)) &&
        isAccounted(rest, history, left.toSpliced(left.indexOf(keyOf(call)), 1)));
    expect(isAccounted(made, [], admitted)).toBe(true);
  });
  expect(admittedInAll).toBeGreaterThan(runs(200).numRuns / 4);
});

describe("law 8: a plan that is followed never prompts again", () => {
  /** The plan's own calls in its own order, or undefined if they break its bounds. */
  function intendedCalls(plan) {
    const history = [];
    for (const slot of slotsOf(plan).filter(({ step }) => step.required !== false)) {
      const call = { tool: slot.step.tool, args: intendedArguments(slot) };
      if (
        !takers(plan, history, call).some(
          ({ step, element }) => step === slot.step && element === slot.element,
        )
      )
        return undefined;
      history.push({ ...slot, ...call });
    }
    return bare(history);
  }

  test("the executor makes exactly the plan's calls, and halts before any that cannot be undone if one is out of bounds", async () => {
    const { orchestrator, calls: made } = await bench();
    await holds(200, plans({ open: false }), async (plan) => {
      made.length = 0;
      const expected = intendedCalls(plan);
      const { status } = await orchestrator.run(await approved(orchestrator, plan));
      expect(status).toBe(expected ? "completed" : "halted");
      if (expected) expect(made.map(keyOf).sort()).toEqual(expected.map(keyOf).sort());
      else expect(made.filter(({ tool }) => tool !== "edit")).toEqual([]);
    });
  });

  test("a live agent makes them in order, with reads in between", async () => {
    const { orchestrator } = await bench();
    await holds(150, plans({ open: false }), async (plan) => {
      const calls = intendedCalls(plan);
      fc.pre(calls !== undefined);
      fc.pre(calls.every((call) => isUnambiguous(plan, call)));
      const id = await approved(orchestrator, plan);
      const outcome = await drive(
        orchestrator,
        id,
        calls.flatMap((each) => [each, call("read", each.args)]),
        () => false,
      );
      expect(outcome).toMatchObject({ status: "completed", revision: 1 });
    });
  });

  test("one answer settles all that was foreseen", async () => {
    const { orchestrator } = await bench();
    await holds(150, plans({ open: false }), fc.constantFrom("halt", "defer"), async (plan, onDivergence) => {
      const id = await approved(orchestrator, { ...plan, onDivergence });
      let prompts = 0;
      const { status } = await drive(
        orchestrator,
        id,
        undefined,
        () => ++prompts < 9 && approve(orchestrator, id),
      );
      expect(status).toBe("completed");
      if (onDivergence === "halt") expect(prompts).toBeLessThanOrEqual(1);
    });
  });
});
