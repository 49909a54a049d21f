// Generated plans, and two ways to drive them: the executor, and a live agent that knows only its list of calls.
import { NothingHappenedError, OutcomeUnknownError } from "asplanned";
import fc from "fast-check";
import { approve } from "../support/shop.js";
import { ready, skip } from "../support/toolkit.js";

const BOUND = 5;
const sometimes = (value, oneIn) =>
  fc.nat(oneIn - 1).map((drawn) => (drawn === oneIn - 1 ? value : undefined));
const amount = fc.constantFrom(1, 2, 3, 4, 9);
const fault = fc.oneof(
  { weight: 7, arbitrary: fc.constant(undefined) },
  { weight: 2, arbitrary: fc.constantFrom("throws", "nothing-happened", "unknown", "cancelled") },
);
const write = fc.record({
  tool: fc.constantFrom("pay", "send", "edit"),
  readsPrevious: fc.boolean(),
  expects: sometimes(true, 8),
  faults: fc.tuple(fault, fault, fault),
});
const block = fc.record({
  amounts: fc.array(amount, { minLength: 1, maxLength: 3 }),
  isList: fc.boolean(),
  isOff: sometimes(true, 8),
  check: fc.constantFrom(undefined, undefined, "result.ok", "result.ok", "!result.ok"),
  endsWithRead: fc.boolean(),
  writes: fc.array(write, { minLength: 1, maxLength: 2 }),
  hasRollback: fc.boolean(),
  hasCleanUp: fc.boolean(),
  concurrency: sometimes(1, 2),
  cleanUpFault: sometimes("unknown", 4),
});

export const scenarios = fc.record({
  blocks: fc.array(block, { minLength: 1, maxLength: 3 }),
  hasRollback: sometimes(true, 3),
  hasCleanUp: fc.boolean(),
  amendments: fc.constantFrom("approve", "approve", "skip"),
  outcomes: fc.constantFrom("done", "retry", "skip"),
});

/** The plan, and each write that it may make, in order. A write is named `step:element`. */
function planOf({ blocks, hasRollback, hasCleanUp }) {
  const writes = [];
  const faults = new Map();
  const steps = blocks.flatMap((shape, index) => {
    const rows = (shape.isList ? shape.amounts : shape.amounts.slice(0, 1)).map((n, id) => ({ id, n }));
    const row = shape.isList ? "item" : `steps.rows${index}[0]`;
    const stepOf = (id, tool, rest = {}) => ({
      id,
      tool,
      args: { name: id },
      ...(shape.isList && { limits: { calls: 3 } }),
      ...rest,
      envelope: { id: { from: `${row}.id` }, ...rest["envelope"] },
    });
    const members = shape.writes.map(({ tool, readsPrevious, expects }, position) => {
      const ref = readsPrevious && position > 0 && { ref: { from: `steps.w${index}0.ok` } };
      const envelope = {
        n: { from: `${row}.n`, max: position === shape.writes.length - 1 ? BOUND : 99 },
        ...ref,
      };
      return stepOf(`w${index}${position}`, tool, { envelope, ...(expects && { expect: "!result.ok" }) });
    });
    for (const { id, n } of rows) {
      for (const [position, { tool, args, envelope }] of members.entries()) {
        const given = { ...args, id, n, ...(envelope.ref && { ref: true }) };
        writes.push({
          name: `${args.name}:${id}`,
          tool,
          args: given,
          fault: shape.writes[position].faults[id],
        });
      }
    }
    faults.set(`tidy${index}:0`, shape.cleanUpFault);
    if (shape.check) members.unshift(stepOf(`check${index}`, "read", { expect: shape.check }));
    if (shape.endsWithRead) members.push(stepOf(`health${index}`, "read", { expect: "result.ok" }));
    const list = { id: `rows${index}`, tool: "read", args: { gives: rows } };
    const when = shape.isOff && { when: `size(steps.rows${index}) > 9` };
    if (!shape.isList) return [list, ...members.map((member) => ({ ...member, ...when }))];
    const group = {
      id: `group${index}`,
      forEach: `steps.rows${index}`,
      ...when,
      ...(shape.concurrency && { concurrency: shape.concurrency }),
      steps: members,
      ...(shape.hasRollback && { onFailure: [stepOf(`back${index}`, "send")] }),
      ...(shape.hasCleanUp && { finally: [stepOf(`tidy${index}`, "send")] }),
    };
    return [list, group];
  });
  const last = (id) => [{ id, tool: "send", args: { name: id, id: 0 } }];
  const document = {
    goal: "Test",
    steps,
    ...(hasRollback && { onFailure: last("back") }),
    ...(hasCleanUp && { finally: last("tidy") }),
  };
  return { document, writes, faults };
}

const nameOf = ({ name, id }) => `${name}:${id}`;

/**
 * Drives a scenario to its end, and answers each request as the scenario says. Each of `turns` is a driver and
 * the number of writes after which it lets go. The agent makes those of the plan's writes that are in `script`.
 */
export async function play(scenario, turns, script = new Set()) {
  const { document, writes, faults } = planOf(scenario);
  const received = [];
  const asked = [];
  const settled = new Set();
  const attempts = new Map();
  let onWrite: () => unknown;
  const execute = async (args) => {
    const name = nameOf(args);
    const fault = faults.get(name) ?? writes.find((each) => each.name === name)?.fault;
    const attempt = attempts.set(name, (attempts.get(name) ?? 0) + 1).get(name);
    // Three attempts are what one run makes.
    if (fault === "nothing-happened" && attempt <= 3) throw new NothingHappenedError("it is busy");
    received.push(JSON.stringify(args, Object.keys(args).sort()));
    onWrite();
    if (fault === "throws" && attempt === 1) throw new Error("it broke");
    if (fault === "unknown" && attempt === 1) throw new OutcomeUnknownError("no reply");
    if (fault === "cancelled") await orchestrator.cancel(id);
    settled.add(name);
    return { ok: true };
  };
  const { orchestrator, id } = await ready(document, {
    tools: { pay: { execute }, send: { execute }, edit: { execute } },
  });

  async function answer({ type, digest, divergences }, isStopped) {
    const names = divergences.flatMap(({ args, call }) =>
      args?.name && (type === "outcome" || !call) ? nameOf(args) : [],
    );
    if (type === "outcome") {
      const action = scenario.outcomes === "retry" && isStopped ? "skip" : scenario.outcomes;
      await orchestrator.resolve(id, { digest, action, ...(action === "done" && { result: { ok: true } }) });
      if (action !== "retry") for (const name of names) settled.add(name);
      return;
    }
    asked.push(...names);
    await (scenario.amendments === "skip" ? skip : approve)(orchestrator, id);
    if (scenario.amendments === "skip") for (const name of names) settled.add(name);
  }

  const drivers = {
    async executor(most) {
      const stop = new AbortController();
      onWrite = () => --most === 0 && stop.abort();
      await orchestrator.run(id, { signal: stop.signal });
    },
    async agent(most) {
      onWrite = () => most--;
      const guard = await orchestrator.attach(id);
      for (const { name, tool, args } of writes) {
        if (!script.has(name) || settled.has(name)) continue;
        const { status, message } = await guard.call(tool, args);
        if (status === "invalid") throw new Error(`${name} is invalid: ${message}`);
        if (status === "denied") break;
        if (status !== "ok" || most <= 0) return guard.close();
      }
      await guard.finish();
    },
  };

  for (let turn = 0; turn < 100; turn++) {
    const [driver, most] = turns[turn % turns.length];
    await drivers[driver](most);
    const { status, request } = await orchestrator.show(id);
    // An interrupted clean-up waits in the inbox, and the next run makes it unasked.
    if (request && request.type !== "cleanup") await answer(request, status === "cancelled");
    else if (await hasEnded(orchestrator, id)) {
      await orchestrator.close();
      return { status, received, asked, tried: [...attempts.keys()] };
    }
  }
  throw new Error("the run does not end");
}

async function hasEnded(orchestrator, id) {
  for await (const { type } of orchestrator.events(id)) if (type === "ended") return true;
  return false;
}

/** The writes that an agent with the same aim would try: those that reached a tool, and those that a person refused. */
export function scriptOf({ amendments }, { tried, asked }) {
  return new Set([...tried, ...(amendments === "skip" ? asked : [])]);
}
