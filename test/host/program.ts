// An application that uses every entry point, and each module that the library loads late. It prints what happened.
import { planMiddleware, type Pause } from "asplanned/langchain";
import { serveHttpGateway } from "asplanned/mcp";
import { guardedFunctions } from "asplanned/agent";
import { scriptedModel } from "asplanned/testing";
import { createOrchestrator, defineTool, fromLangChain, loadConfig, type Orchestrator } from "asplanned";
import { Command, MemorySaver } from "@langchain/langgraph";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { recordTelemetry } from "./telemetry.js";

const store = process.argv[2]!;
const received: unknown[] = [];

const pay = defineTool({
  name: "pay",
  description: "Pay an amount",
  input: z.object({ amount: z.number().describe("In euros"), note: z.string().default("none") }),
  reversibility: "irreversible",
  execute: async (args) => {
    // @ts-expect-error The arguments are typed from the schema.
    args.amount satisfies string;
    return received.push(args);
  },
});
const invoice = defineTool({
  name: "invoice",
  description: "Read the invoice",
  input: { type: "object", properties: { day: { type: "string", format: "date" } } },
  reversibility: "reversible",
  execute: async () => ({ net: 10, text: "Tom &amp; Co. thanks you" }),
});
const mail = tool(async (args) => `Sent ${received.push(args)}`, {
  name: "mail",
  description: "Send a mail",
  schema: z3.object({ to: z3.string() }),
});

async function planAndRun(orchestrator: Orchestrator): Promise<string> {
  const { id, digest } = await orchestrator.plan("Pay the invoice");
  await orchestrator.approve(id, { digest });
  if (!store.startsWith("postgres")) return (await orchestrator.run(id)).status;
  await orchestrator.enqueue(id);
  const stop = new AbortController();
  await orchestrator.work({ signal: stop.signal, onOutcome: () => stop.abort() });
  return (await orchestrator.show(id)).status;
}

async function runAgent(orchestrator: Orchestrator): Promise<string | undefined> {
  const args = { to: "tom@example.com" };
  const agent = createAgent({
    model: scriptedModel([
      {
        call: "propose_plan",
        args: { plan: { goal: "Tell Tom", steps: [{ id: "tell", tool: "mail", args }] } },
      },
      { call: "mail", args },
      { text: "Done." },
    ]),
    tools: [mail],
    checkpointer: new MemorySaver(),
    middleware: [planMiddleware(orchestrator)],
  });
  const thread = { configurable: { thread_id: "one" } };
  const paused = await agent.invoke({ messages: "Tell Tom" }, thread);
  const { planId, request } = paused.__interrupt__![0]!.value as Pause;
  await orchestrator.approve(planId, { digest: request.digest });
  const { planOutcome } = await agent.invoke(new Command({ resume: true }), thread);
  // @ts-expect-error The middleware's state is typed.
  planOutcome?.id satisfies number | undefined;
  return planOutcome?.status;
}

async function readThroughFunctions(orchestrator: Orchestrator): Promise<string> {
  const { functions } = await guardedFunctions(orchestrator);
  return functions.find(({ name }) => name === "invoice")!.execute({});
}

async function greetGateway(orchestrator: Orchestrator): Promise<string> {
  const gateway = await serveHttpGateway(orchestrator);
  const params = {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "host", version: "1" },
  };
  const response = await fetch(gateway.url, {
    method: "POST",
    headers: {
      authorization: `Bearer ${gateway.token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }),
  });
  const greeting = await response.text();
  await gateway.close();
  return greeting;
}

async function main(): Promise<void> {
  const telemetry = recordTelemetry();
  const config = await loadConfig("asplanned.config.ts");
  const orchestrator = await createOrchestrator({
    ...config,
    store,
    tools: [pay, invoice, fromLangChain(mail)],
  });
  // The default logger warns of it.
  const stopListening = orchestrator.on(() => {
    stopListening();
    throw new Error("A broken listener");
  });
  const report = {
    planned: await planAndRun(orchestrator),
    agent: await runAgent(orchestrator),
    read: await readThroughFunctions(orchestrator),
    gateway: await greetGateway(orchestrator),
  };
  await orchestrator.close();
  console.log(JSON.stringify({ ...report, received, ...telemetry() }));
}

// CommonJS output has no top-level await.
void main();
