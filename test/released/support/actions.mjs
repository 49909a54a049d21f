// What a user does to a plan, through the public API. Each action takes a user: see user.mjs.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";

export const inTurn =
  (...actions) =>
  async (user) => {
    for (const action of actions) await action(user);
  };

async function signing({ orchestrator, id }) {
  return { digest: (await orchestrator.show(id)).request.digest };
}

export const submit = (plan, options) => async (user) => {
  const { id } = await user.naming(() => user.orchestrator.submit({ goal: user.id, ...plan }, options));
  assert.equal(id, user.id);
};
export const planByModel = (user) => user.naming(() => user.orchestrator.plan(user.id));
export const edit = (plan) => async (user) =>
  user.orchestrator.edit(user.id, { goal: user.id, ...plan }, await signing(user));
export const approve = async (user) => user.orchestrator.approve(user.id, await signing(user));
export const approveAs = (name) => async (user) =>
  user.orchestrator.approve(user.id, { ...(await signing(user)), signer: user.signerOf(name) });
export const skip = async (user) =>
  user.orchestrator.reject(user.id, { ...(await signing(user)), skip: true, reason: "not this one" });
export const resolve = (action, result) => async (user) =>
  user.orchestrator.resolve(user.id, { ...(await signing(user)), action, result });
export const reject = ({ orchestrator, id }) => orchestrator.reject(id, { reason: "not wanted" });
export const cancel = ({ orchestrator, id }) => orchestrator.cancel(id);
export const show = ({ orchestrator, id }) => orchestrator.show(id);
export const enqueue = ({ orchestrator, id }) => orchestrator.enqueue(id);
export const work = ({ orchestrator }) => orchestrator.work();
export const run = ({ orchestrator, id, signal }) => orchestrator.run(id, { signal });
export const runPastErrors = ({ orchestrator, id }) => orchestrator.run(id, { continueOnError: true });
export const undo = ({ orchestrator, id, signal }) => orchestrator.undo(id, { signal });
export const signUndo = async (user) => user.orchestrator.undo(user.id, await signing(user));
export const revoke = ({ orchestrator, id }) => orchestrator.revokeScope(id);

/** A scope for so many payments to one payee. */
export const requestScope = (to, calls) => (user) =>
  user.naming(() =>
    user.orchestrator.requestScope({
      scope: user.id,
      purpose: user.id,
      expires: "30d",
      allow: [
        {
          tool: "pay",
          args: { to },
          envelope: { amount: { min: 0, max: 50 } },
          limits: { calls, per: "1d", sum: { amount: 100 } },
        },
      ],
    }),
  );

/** Attaches a live agent for these turns, and leaves the run open unless one of them is `finish`. */
export const agent =
  (...turns) =>
  async ({ orchestrator, id }) => {
    const guard = await orchestrator.attach(id);
    for (const turn of turns) await turn(guard);
    await guard.close();
  };
export const tries =
  ({ tool, args }, status = "ok", result) =>
  async (guard) => {
    const answer = await guard.call(tool, args);
    assert.equal(answer.status, status, answer.message);
    if (result !== undefined) assert.deepEqual(answer.result, result);
  };
export const finish = (guard) => guard.finish();

export const refused = (reason, action) => (user) =>
  assert.rejects(action(user), { name: "RefusedError", reason });

/** The status, followed by the kind of each divergence that waits. */
export function stateOf({ status, request }) {
  return [status, ...(request?.divergences.map(({ kind }) => kind) ?? [])].join(" ");
}
export const is = (state) => async (user) => assert.equal(stateOf(await show(user)), state);

/** Acts on a second plan or scope of the scenario. */
export const on =
  (name, ...actions) =>
  (user) =>
    user.as({ id: `${user.id}.${name}` }, inTurn(...actions));

/** Acts under a configuration that `change(config, user)` overrides. */
export const under =
  (change, ...actions) =>
  (user) =>
    user.as({ change }, inTurn(...actions));

const at = (wanted, effect, action) => async (user) => {
  const stop = new AbortController();
  const onCall = (call) => (isDeepStrictEqual(call, wanted) ? effect(stop, user) : user.onCall?.(call));
  await user.as({ onCall, signal: stop.signal }, action);
};

export const interruptedAfter = (call, action = run) => at(call, (stop) => stop.abort(), action);
export const answering = (call, results, action = run) => {
  return (user) => {
    const left = [...results];
    return at(call, () => left.shift(), action)(user);
  };
};

/** `error` is the name of an error that the package exports. */
export const throwingAt = (call, error, action = run) =>
  at(
    call,
    (_stop, { version }) => {
      throw new (version[error] ?? Error)("the service is down");
    },
    action,
  );

/** The generator gives this a process of its own, which dies inside the tool's handler. */
export const killedAt = (call, action = run) =>
  Object.assign(
    at(call, () => process.kill(process.pid, "SIGKILL"), action),
    { kills: true },
  );
