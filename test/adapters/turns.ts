// Each of these plays one turn of a conversation, as one HTTP request would: it makes the calls one by one, stops at one
// that waits for a person, and otherwise ends on a question. It gives what the agent was told.
import { MemorySaver } from "@langchain/langgraph";
import { guardedFunctions } from "asplanned/agent";
import { planMiddleware } from "asplanned/langchain";
import { scriptedModel } from "asplanned/testing";
import { createAgent } from "langchain";
import { gateway, httpClient } from "./clients.js";
import { script, SDKS } from "./sdks.js";

async function inTurn(calls, call) {
  const texts = [];
  for (const [tool, args = {}] of calls) texts.push(await call(tool, args));
  return texts;
}

const functions = () => async (orchestrator, calls, owner) => {
  const guarded = await guardedFunctions(orchestrator, { conversation: "chat", ...owner });
  const texts = await inTurn(calls, (tool, args) =>
    guarded.functions.find(({ name }) => name === tool).execute(args),
  );
  await guarded.finish();
  return texts;
};

const middleware = (keepsThread) => () => {
  const savers = new Map();
  return async (orchestrator, calls, planFor) => {
    if (!keepsThread || !savers.has(planFor?.tenant)) savers.set(planFor?.tenant, new MemorySaver());
    const model = scriptedModel([...calls.map(([call, args]) => ({ call, args })), { text: "Go on?" }]);
    const agent = createAgent({
      model,
      checkpointer: savers.get(planFor?.tenant),
      middleware: [planMiddleware(orchestrator)],
    });
    const { messages } = await agent.invoke(
      { messages: "Yes" },
      { configurable: { thread_id: "chat", planFor }, recursionLimit: 99 },
    );
    const answers = messages.slice(messages.findLastIndex(({ type }) => type === "human"));
    return answers.filter(({ type }) => type === "tool").map(({ text }) => text);
  };
};

const served = (options) => () => async (orchestrator, calls, owner) => {
  const server = await gateway(orchestrator, { ...options, ...owner });
  const { call } = await httpClient("current", server);
  const texts = await inTurn(calls, async (tool, args) => (await call(tool, args)).text);
  await server.close();
  return texts;
};

const inSdk = (play) => () => async (orchestrator, calls, task) => {
  const model = script(...calls.map((call) => [call]));
  const { planned } = await play(orchestrator, model, { task });
  await planned.finish();
  return model.heard;
};

export const TURNS = [
  ["guarded functions", functions],
  ["the middleware", middleware(true)],
  ["the middleware, whose checkpoints are lost", middleware(false)],
  ...Object.entries(SDKS).map(([name, play]) => [name, inSdk(play)]),
  ["a named gateway", served({ conversation: "chat" })],
  ["a gateway", served({})],
];
