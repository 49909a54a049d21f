// Each driver plays an agent through one interface. `turn` makes parallel calls, and `resume` goes on after a
// decision. Both give `{ halted, texts }`: whether a person is needed and, if not, what the agent was told.
import { Command, MemorySaver } from "@langchain/langgraph";
import { guardedFunctions } from "asplanned/agent";
import { planMiddleware } from "asplanned/langchain";
import { scriptedModel } from "asplanned/testing";
import { createAgent } from "langchain";
import { gateway, httpClient } from "./clients.js";
import { SDKS } from "./sdks.js";

/** For an agent that is told of a halt, and repeats what was held. */
function repeating(call, finish) {
  let held = [];
  const turn = async (calls) => {
    const texts = await Promise.all(calls.map(([tool, args]) => call(tool, args)));
    held = calls.filter((_, index) => /A person must decide|waits for a person/.test(texts[index]));
    return { halted: held.length > 0, texts };
  };
  const resume = () => turn(held.map((each) => (each[0] === "propose_plan" ? ["plan_status", {}] : each)));
  return { turn, resume, finish };
}

async function guardDriver(orchestrator) {
  let guard;
  const call = async (tool, args) => {
    if (tool === "propose_plan") guard = await orchestrator.attach((await orchestrator.submit(args.plan)).id);
    if (tool === "propose_plan" || tool === "plan_status") {
      const { status, reason } = await guard.status();
      return status === "pending" ? "waits for a person" : `${status} ${reason}`;
    }
    const answer = await (guard ?? (await orchestrator.investigate())).call(tool, args, {
      waitForSiblings: true,
    });
    const asks = answer.status === "failed" && answer.request ? "A person must decide" : undefined;
    return [answer.message, asks, JSON.stringify(answer.result)].filter(Boolean).join(" ");
  };
  return repeating(call, () => guard.finish());
}

async function functionsDriver(orchestrator) {
  const { functions, finish } = await guardedFunctions(orchestrator);
  return repeating((tool, args) => functions.find(({ name }) => name === tool).execute(args), finish);
}

const gatewayDriver = (major) => async (orchestrator) => {
  const { call } = await httpClient(major, await gateway(orchestrator));
  return repeating(
    async (tool, args) => (await call(tool, args)).text,
    () => call("finish_plan"),
  );
};

/** The model hands each request to the test, and answers with the test's next turn. */
async function middlewareDriver(orchestrator) {
  let answerModel;
  let report;
  const ask = (messages) =>
    new Promise((resolve) => {
      answerModel = resolve;
      const results = messages.slice(messages.findLastIndex(({ type }) => type !== "tool") + 1);
      report({ halted: false, texts: results.map(({ text }) => text) });
    });
  const agent = createAgent({
    model: scriptedModel(Array.from({ length: 100 }, () => ask)),
    middleware: [planMiddleware(orchestrator)],
    checkpointer: new MemorySaver(),
  });
  let running;
  const next = (act) =>
    new Promise((resolve, reject) => {
      report = resolve;
      act();
      running.then(({ __interrupt__ = [] }) => {
        if (__interrupt__.length > 1) reject(new Error(`${__interrupt__.length} interrupts for one request`));
        resolve({ halted: __interrupt__.length === 1, texts: [] });
      }, reject);
    });
  const invoke = (input) =>
    next(() => (running = agent.invoke(input, { configurable: { thread_id: "1" }, recursionLimit: 200 })));
  await invoke({ messages: "Credit every late order" });
  return {
    turn: (calls) => next(() => answerModel(calls.map(([call, args]) => ({ call, args })))),
    resume: () => invoke(new Command({ resume: "approved" })),
    finish: () =>
      next(() => answerModel({ call: "finish_plan" })).then(() => next(() => answerModel({ text: "Done." }))),
  };
}

/** As in the middleware's driver. A model that is told to wait does so, and then repeats the calls that were held. */
const sdkDriver = (play) => async (orchestrator) => {
  let answerModel;
  let report;
  let running;
  let saved;
  let calls = [];
  let isWaiting = false;
  function model(texts) {
    if (isWaiting && !/waits for a person|A person must decide/.test(texts[0])) {
      isWaiting = false;
      return calls;
    }
    if (!isWaiting) calls = calls.filter((_, index) => texts[index].includes("with waitSeconds now"));
    isWaiting = calls.length > 0;
    if (isWaiting) return [["plan_status", { waitSeconds: 50 }]];
    report({ halted: false, texts });
    return new Promise((resolve) => (answerModel = resolve));
  }
  const next = (act) =>
    new Promise((resolve, reject) => {
      report = resolve;
      act();
      running.then((result) => {
        saved = result.saved;
        resolve({ halted: result.stops > 0, texts: [] });
      }, reject);
    });
  const start = () => next(() => (running = play(orchestrator, model, { saved })));
  const turn = (given) => next(() => answerModel((calls = given)));
  await start();
  return { turn, resume: start, finish: () => turn([["finish_plan"]]).then(() => turn([])) };
};

export const DRIVERS = [
  ["the guard", guardDriver],
  ["guarded functions", functionsDriver],
  ["the LangChain middleware", middlewareDriver],
  ...Object.entries(SDKS).map(([name, play]) => [name, sdkDriver(play)]),
  ...["current", "previous"].map((client) => [
    `the gateway, with the ${client} client`,
    gatewayDriver(client),
  ]),
];
