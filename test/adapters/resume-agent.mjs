// One process of an agent whose checkpoints are in a file. Usage: node resume-agent.mjs FOLDER start|resume [crash]
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { Command, MemorySaver } from "@langchain/langgraph";
import { createOrchestrator } from "asplanned";
import { planMiddleware } from "asplanned/langchain";
import { scriptedModel } from "asplanned/testing";
import { createAgent, createMiddleware, tool } from "langchain";
import { z } from "zod";

const [folder, mode, crash] = process.argv.slice(2);
const file = join(folder, "checkpoints");

class FileSaver extends MemorySaver {
  constructor() {
    super();
    if (existsSync(file)) Object.assign(this, deserialize(readFileSync(file)));
  }
  #save = (result) => {
    writeFileSync(file, serialize({ storage: this.storage, writes: this.writes }));
    return result;
  };
  put = (...args) => super.put(...args).then(this.#save);
  putWrites = (...args) => super.putWrites(...args).then(this.#save);
}

const pay = tool(
  ({ amount }) => {
    appendFileSync(join(folder, "payments"), `${amount}\n`);
    return `paid ${amount}`;
  },
  { name: "pay", description: "Pay", schema: z.object({ amount: z.number() }) },
);

const step = { id: "pay", tool: "pay", args: { amount: 5 }, limits: { calls: 3, repeat: true } };
const turns = [
  { call: "propose_plan", args: { plan: { goal: "Pay", steps: [step] } } },
  [5, 500].map((amount) => ({ call: "pay", args: { amount } })),
];
const nextTurn = (messages) =>
  turns[messages.filter(({ type }) => type === "ai").length] ?? {
    text: messages
      .slice(-2)
      .map(({ text }) => text)
      .join(" | "),
  };

/** Dies after the payment has been made and before LangGraph has stored that. */
const crasher = createMiddleware({
  name: "crasher",
  async wrapToolCall(request, handler) {
    const result = await handler(request);
    if (crash && request.toolCall.name === "pay") process.kill(process.pid, "SIGKILL");
    return result;
  },
});

const orchestrator = await createOrchestrator({ tools: [pay], store: join(folder, "store.db") });
const agent = createAgent({
  model: scriptedModel([nextTurn, nextTurn, nextTurn]),
  tools: [pay],
  checkpointer: new FileSaver(),
  middleware: [crasher, planMiddleware(orchestrator)],
});
const input = mode === "start" ? { messages: "Pay 5" } : new Command({ resume: true });
const result = await agent.invoke(input, { configurable: { thread_id: "1" }, durability: "sync" });
const pauses = result.__interrupt__?.map(({ value }) => value);
console.log(JSON.stringify({ pauses, said: result.messages.at(-1).text, outcome: result.planOutcome }));
await orchestrator.close();
