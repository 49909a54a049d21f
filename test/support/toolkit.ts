// Tools that take any arguments and record their calls, for tests about plans rather than about tools.
import { createOrchestrator } from "asplanned";
import { afterAll } from "vitest";
import { approved, open } from "./shop.js";

export const HOUR = 3_600_000;
export const START = Date.parse("2030-06-15T12:00:00Z");

/**
 * `read` is reversible and answers with its `gives` argument, `edit` is undoable, `pay` and `send` are irreversible.
 * `changes` alters a tool by name, or adds one.
 */
export function toolkit(changes = {}) {
  const calls = [];
  const definitions = {
    read: { reversibility: "reversible" },
    edit: { reversibility: "undoable", undo: () => {} },
    pay: { reversibility: "irreversible" },
    send: { reversibility: "irreversible" },
  };
  const tools = Object.keys({ ...definitions, ...changes }).map((name) => {
    const { execute = (args) => args.gives ?? { ok: true }, ...rest } = {
      ...definitions[name],
      ...changes[name],
    };
    return {
      name,
      description: name,
      input: { type: "object", additionalProperties: true },
      ...rest,
      execute(args, context) {
        calls.push({
          tool: name,
          args: structuredClone(args),
          step: context.step,
          key: context.idempotencyKey,
        });
        return execute(args, context);
      },
    };
  });
  /** Each call as its step, or else its tool, and its `id` argument. */
  const trace = () =>
    calls
      .map(({ tool, step = tool, args }) => (args.id === undefined ? step : `${step}:${args.id}`))
      .join(" ");
  const made = (name) => calls.filter(({ tool }) => tool === name).map(({ args }) => args);
  return { tools, calls, trace, made };
}

export const planOf = (steps, rest = {}) => ({ goal: "Test", steps: [steps].flat(), ...rest });

/** A step whose one argument is its own name. */
export const step = (id, tool = "pay", rest = {}) => ({ id, tool, args: { name: id }, ...rest });

/** A step under `forEach` that passes the element as `id`. */
export const perItem = (id, tool = "pay", rest = {}) => ({
  ...step(id, tool),
  limits: { calls: 10 },
  ...rest,
  envelope: { id: { from: "item" }, ...rest.envelope },
});

/** An orchestrator over the toolkit, with a clock that the test moves. */
export async function bench({ tools: changes, ...config } = {}) {
  const kit = toolkit(changes);
  const time = { now: START };
  const orchestrator = await open({ tools: kit.tools, clock: () => time.now, ...config });
  return { ...kit, time, orchestrator };
}

/** A bench with an approved plan on it. */
export async function ready(document, config = {}, options = {}) {
  const set = await bench(config);
  const { orchestrator } = set;
  const id = await approved(orchestrator, document, options);
  return { ...set, id, run: (given) => orchestrator.run(id, given), attach: () => orchestrator.attach(id) };
}

/** One orchestrator for a whole file of tests that store nothing. */
export async function checker(changes = {}, config = {}) {
  const { tools } = toolkit(changes);
  const orchestrator = await createOrchestrator({ tools, store: ":memory:", clock: () => START, ...config });
  afterAll(() => orchestrator.close());
  /** A word for each call: the step that takes it, `free`, the kind of divergence, `deny` or `invalid`. */
  const verdicts = async (document, calls, options) =>
    (await orchestrator.check(document, calls, options)).map(wordFor);
  /** The problems of a document, or none. */
  const problems = (document, options) =>
    orchestrator.check(document, [], options).then(
      () => [],
      (error) => {
        if (error.name !== "InputError") throw error;
        return error.problems.length > 0 ? error.problems : [{ message: error.message }];
      },
    );
  return { orchestrator, verdicts, problems };
}

export const wordFor = ({ verdict, kind, step }) =>
  verdict === "allow" ? (step ?? "free") : verdict === "diverge" ? `!${kind}` : verdict;

export const call = (tool, args = {}, result?) => ({ tool, args, result });
export const kindsOf = ({ request }) => request?.divergences.map(({ kind }) => kind);

/** Options for a property. TEST_RUNS multiplies the number of cases, for a longer search. */
export const runs = (count) => ({ numRuns: count * Number(process.env.TEST_RUNS ?? 1) });

/** A tool's changes: it throws for the calls that `when` picks. */
export const failing = (when = () => true, Kind = Error) => ({
  execute(args) {
    if (when(args)) throw new Kind("it broke");
    return args.gives ?? { ok: true };
  },
});

/** Signs an amendment that drops the diverging calls. */
export async function skip(orchestrator, id) {
  const { request } = await orchestrator.show(id);
  return orchestrator.reject(id, { reason: "not this one", skip: true, digest: request.digest });
}
