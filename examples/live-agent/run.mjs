// A LangChain agent under an approved plan. The model is scripted, so it needs no key.
import { Command, MemorySaver } from "@langchain/langgraph";
import { planMiddleware } from "asplanned/langchain";
import { scriptedModel } from "asplanned/testing";
import { createAgent } from "langchain";
import { askPerson, nextCalls, orchestrator, report, request } from "./job.mjs";

function nextTurn(messages) {
  const calls = nextCalls(messages.filter(({ type }) => type === "tool").map(({ text }) => text));
  return calls.length > 0 ? calls : { text: "Done." };
}

const agent = createAgent({
  model: scriptedModel(Array(5).fill(nextTurn)),
  checkpointer: new MemorySaver(),
  middleware: [planMiddleware(orchestrator)],
});

const thread = { configurable: { thread_id: "late-orders" } };
let result = await agent.invoke({ messages: request }, thread);
while (result.__interrupt__) {
  await askPerson(result.__interrupt__[0].value);
  result = await agent.invoke(new Command({ resume: true }), thread);
}
await report(result.planOutcome.id);
