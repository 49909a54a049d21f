// Runs that completed, or were stopped between two calls.
import {
  answering,
  approve,
  cancel,
  interruptedAfter,
  killedAt,
  refused,
  resolve,
  run,
  submit,
  throwingAt,
  under,
} from "../support/actions.mjs";
import { login, pay, read, sameKey, send, set } from "../support/calls.mjs";
import { PASSWORD, WRITTEN_AT } from "../support/config.mjs";
import { A, B, batch, C, rowsOf, stepsOf, THREE, WITH_CLEAN_UP } from "./plans.mjs";

const writer = (_config, { version }) => ({ model: version.scriptedModel([{ values: { body: "Paid" } }]) });
const OPEN_BODY = { tool: "send", envelope: { body: { maxLength: 20 } } };
const SECRET = { tool: "login", envelope: { password: { from: "secrets.PASSWORD" } } };

/** The model has no answer, so only a stored value can be sent. */
async function runWithSilentModel(user) {
  const { scriptedModel } = await import("asplanned/testing");
  await under(() => ({ model: scriptedModel([]) }), run)(user);
}

const GROUP = {
  params: { rows: { type: "array" } },
  steps: [
    {
      id: "each",
      forEach: "params.rows",
      when: "item.amount != 20",
      steps: [
        {
          id: "pay",
          tool: "pay",
          envelope: { to: { from: "item.to" }, amount: { from: "item.amount" } },
          limits: { calls: 5 },
        },
        {
          id: "tell",
          tool: "send",
          envelope: { body: { from: 'item.to + " got " + string(steps.pay.paid)' } },
          limits: { calls: 5 },
        },
      ],
      finally: [
        {
          id: "release",
          tool: "set",
          args: { value: "free" },
          envelope: { name: { from: "item.to" } },
          limits: { calls: 5 },
        },
      ],
    },
  ],
  finally: [{ id: "clean_up", ...send("over") }],
};

const finished = { stored: "completed", resume: [refused("state", run)], calls: [], ends: "completed" };

export default {
  "completed-group": { history: [submit(GROUP, rowsOf(A, B, C)), approve, run], ...finished },
  "completed-conditions": {
    history: [
      submit(
        stepsOf(
          { ...read("service"), expect: "result.ready", wait: { every: "1s", timeout: "1m" } },
          { ...read("invoice"), expect: "result.total == 100" },
          { ...A, when: "steps.step_2.fee > 50" },
          { ...B, when: "steps.step_2.fee <= 50" },
        ),
      ),
      approve,
      answering(read("service"), [{ ready: false }]),
    ],
    ...finished,
  },
  "completed-model-values": {
    history: [submit(stepsOf(OPEN_BODY)), approve, under(writer, run)],
    ...finished,
  },
  "completed-secret-and-mask": {
    history: [submit(stepsOf(read("contact"), SECRET)), approve, run],
    ...finished,
  },
  interrupted: {
    history: [submit(THREE), approve, interruptedAfter(A)],
    stored: "approved",
    resume: [run],
    calls: [B, C],
    ends: "completed",
  },
  "interrupted-in-group": {
    history: [submit(GROUP, rowsOf(A, B, C)), approve, interruptedAfter(A)],
    stored: "approved",
    resume: [run],
    calls: [send("A got 10"), set("A", "free"), C, send("C got 30"), set("C", "free"), send("over")],
    ends: "completed",
  },
  "interrupted-keeps-results-and-time": {
    history: [
      submit(
        stepsOf(
          read("invoice"),
          A,
          { tool: "pay", args: { to: "B" }, envelope: { amount: { from: "steps.step_1.total" } } },
          { tool: "send", envelope: { body: { from: "string(now)" } } },
          SECRET,
        ),
      ),
      approve,
      answering(read("invoice"), [{ total: 42.5 }], interruptedAfter(A)),
    ],
    stored: "approved",
    resume: [run],
    calls: [pay("B", 42.5), send(new Date(WRITTEN_AT).toISOString()), login(PASSWORD)],
    ends: "completed",
  },
  "interrupted-after-check": {
    history: [
      submit(stepsOf({ ...read("service"), expect: "result.ready" }, A)),
      approve,
      interruptedAfter(read("service")),
    ],
    stored: "approved",
    resume: [run],
    calls: [read("service"), A],
    ends: "completed",
  },
  "interrupted-batch": {
    history: [
      submit(batch({ limits: { calls: 3, sum: { amount: 60 } } }), rowsOf(A, B, C)),
      approve,
      interruptedAfter(B),
    ],
    stored: "approved",
    resume: [run],
    calls: [C],
    ends: "completed",
  },
  "model-values-not-sent": {
    history: [
      submit(stepsOf(OPEN_BODY)),
      approve,
      under(writer, throwingAt(send("Paid"), "NothingHappenedError")),
    ],
    stored: "failed",
    resume: [runWithSilentModel],
    calls: [send("Paid")],
    ends: "completed",
  },
  "cancelled-midway": {
    history: [submit(WITH_CLEAN_UP), approve, interruptedAfter(A), cancel],
    stored: "cancelled",
    resume: [run],
    calls: [],
    ends: "cancelled",
  },
  "cancelled-owing-clean-up": {
    history: [submit(WITH_CLEAN_UP), approve, throwingAt(A, "OutcomeUnknownError"), cancel],
    stored: "cancelled unknown",
    resume: [resolve("done"), run],
    calls: [send("over")],
    ends: "cancelled",
  },
  "cancelled-killed-in-clean-up": {
    history: [submit(WITH_CLEAN_UP), approve, interruptedAfter(A), killedAt(send("over"), cancel)],
    stored: "cancelled unknown",
    resume: [resolve("retry"), run],
    calls: [sameKey(send("over"))],
    ends: "cancelled",
  },
};
