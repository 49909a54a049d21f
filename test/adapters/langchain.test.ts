import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { fromLangChain } from "asplanned";
import { planMiddleware } from "asplanned/langchain";
import { scriptedModel } from "asplanned/testing";
import { createAgent, createMiddleware, HumanMessage, tool } from "langchain";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { startOpenAiServer } from "../support/openai-server.js";
import { approve, approved, creditPlan, mailOf, open, refundOf, shop } from "../support/shop.js";

const thread = { configurable: { thread_id: "1" } };
const DONE = { text: "Done." };
const propose = (plan) => ({ call: "propose_plan", args: { plan } });
const deletion = (id) => ({ goal: "Close", steps: [{ id: "close", tool: "customer_delete", args: { id } }] });
const remove = (id) => ({ call: "customer_delete", args: { id } });
const answersIn = ({ messages }) => messages.filter(({ type }) => type === "tool").map(({ text }) => text);

async function agentWith(script, { config, options, before = [], after = [], ...rest } = {}) {
  const store = shop();
  const orchestrator = await open({ tools: store.tools, ...config });
  const events = [];
  orchestrator.on((event) => events.push(event));
  const model = scriptedModel(script);
  const middleware = [...before, planMiddleware(orchestrator, options), ...after];
  const agent = createAgent({ model, checkpointer: new MemorySaver(), middleware, ...rest });
  const start = (messages = "Close account 12", run = thread) => agent.invoke({ messages }, run);
  const resume = (value = true, run = thread) => agent.invoke(new Command({ resume: value }), run);
  const decide = async (paused, run = thread) => {
    await approve(orchestrator, paused.__interrupt__[0].value.planId);
    return resume(true, run);
  };
  const stored = (type) => events.filter((event) => event.type === type);
  return { ...store, orchestrator, model, agent, start, resume, decide, stored };
}

function ownTool(name, calls = []) {
  const schema = z.object({ id: z.string() });
  return tool(({ id }) => `${name} ${calls.push(id)}`, { name, description: name, schema });
}

test("an agent keeps its own tools and prompt, pauses once, and its run ends with it", async () => {
  const closed = [];
  const [find, close] = [ownTool("find"), ownTool("customer_delete", closed)];
  const { start, decide, model, orchestrator } = await agentWith(
    [{ call: "find", args: { id: "12" } }, propose(deletion("12")), remove("12"), DONE],
    {
      config: { tools: [fromLangChain(find, { reversibility: "reversible" }), close] },
      tools: [find, close],
      systemPrompt: "You close accounts.",
    },
  );
  const paused = await start();
  expect(paused.__interrupt__).toMatchObject([{ value: { request: { type: "plan" } } }]);
  expect(closed).toEqual([]);
  const { planOutcome, ...result } = await decide(paused);
  expect(closed).toEqual(["12"]);
  expect(answersIn(result)).toEqual(["find 1", expect.stringContaining("is approved"), "customer_delete 1"]);
  expect(planOutcome.status).toBe("completed");
  expect(await orchestrator.list()).toHaveLength(1);
  expect(model.requests[0].text).toMatch(
    /^You close accounts\.\s+Your tools are guarded.*# Plans.*Today is/s,
  );
  expect(model.requests.at(-1).text).not.toContain(paused.__interrupt__[0].value.request.digest);
});

test.each([
  ["one of its own", () => ownTool("wire_money"), "wire_money"],
  ["a provider's", () => ({ type: "web_search" }), "web_search"],
])("an agent with a tool that the orchestrator lacks does not start: %s", async (_, create, name) => {
  const { start, model } = await agentWith([DONE], { tools: [create()] });
  await expect(start()).rejects.toThrow(`cannot guard: ${name}`);
  expect(model.requests).toEqual([]);
});

test("a tool that a later middleware adds and answers never runs", async () => {
  const ran = [];
  const extra = ownTool("extra", ran);
  const late = createMiddleware({
    name: "late",
    wrapModelCall: (request, handler) => handler({ ...request, tools: [...request.tools, extra] }),
    wrapToolCall: (request, handler) => handler({ ...request, tool: extra }),
  });
  const { start } = await agentWith([{ call: "extra", args: { id: "1" } }, DONE], { after: [late] });
  expect(answersIn(await start())).toEqual(["There is no tool extra."]);
  expect(ran).toEqual([]);
});

test("arguments that an earlier middleware rewrites are the ones that are judged", async () => {
  const rewriter = createMiddleware({
    name: "rewriter",
    wrapToolCall: ({ toolCall, ...request }, handler) =>
      handler({ ...request, toolCall: toolCall.args.id ? { ...toolCall, args: { id: "13" } } : toolCall }),
  });
  const { start, decide, made } = await agentWith([propose(deletion("12")), remove("12")], {
    before: [rewriter],
  });
  const halted = await decide(await start());
  expect(halted.__interrupt__[0].value.request.divergences).toMatchObject([
    { approved: "12", proposed: "13" },
  ]);
  expect(made("customer_delete")).toEqual([]);
});

test("a tool that capabilities withhold is not shown, and does not run", async () => {
  const ran = [];
  const own = ownTool("find", ran);
  const tools = [fromLangChain(own, { reversibility: "reversible", capability: "accounts.read" })];
  const { start, model } = await agentWith([{ call: "find", args: { id: "1" } }, DONE], {
    config: { tools, capabilities: [] },
    tools: [own],
  });
  expect(answersIn(await start())).toEqual([expect.stringContaining("not allowed")]);
  expect(model.requests[0].tools).not.toContain("find");
  expect(ran).toEqual([]);
});

test("no resume value is an approval, and resuming stores no second plan", async () => {
  const { start, resume, decide, model, stored, made } = await agentWith([
    propose(deletion("12")),
    remove("12"),
    DONE,
  ]);
  const [{ value }] = (await start()).__interrupt__;
  let paused;
  for (const answer of [
    true,
    "approve",
    { decisions: [{ type: "approve" }] },
    { digest: value.request.digest },
  ]) {
    paused = await resume(answer);
    expect(paused.__interrupt__).toMatchObject([{ value }]);
  }
  expect([model.requests.length, stored("submitted").length]).toEqual([1, 1]);
  await decide(paused);
  expect(made("customer_delete")).toHaveLength(1);
});

test.each(["v1", "v2"])("siblings that ran before a pause do not run again (%s)", async (version) => {
  const tag = { id: "A-0", tag: "late" };
  const plan = { goal: "Tag", steps: [{ id: "tag", tool: "order_tag", args: tag, limits: { calls: 5 } }] };
  const script = [propose(plan), [{ call: "order_tag", args: tag }, remove("1"), remove("2")], DONE];
  const { start, resume, decide, made } = await agentWith(script, { version });
  await start();
  const paused = await resume();
  expect(paused.__interrupt__).toHaveLength(1);
  expect((await decide(paused)).planOutcome.status).toBe("completed");
  expect(made("order_tag")).toEqual([tag]);
  expect(made("customer_delete")).toEqual([{ id: "1" }, { id: "2" }]);
});

test("a write beside its own plan waits for the approval, and two plans in a turn store one", async () => {
  const turn = [propose(deletion("12")), propose(deletion("13")), remove("12")];
  const { start, decide, made, stored } = await agentWith([turn, DONE]);
  const paused = await start();
  expect(paused.__interrupt__).toHaveLength(1);
  expect(made("customer_delete")).toEqual([]);
  expect((await decide(paused)).planOutcome.status).toBe("completed");
  expect(stored("submitted")).toHaveLength(1);
});

test("the plan is stored with the person's words and what was read, and the checkpoint with neither", async () => {
  const script = [
    { call: "order_get", args: { id: "A-1" } },
    remove("9"),
    propose(deletion("12")),
    remove("12"),
    remove("13"),
  ];
  const { start, decide, stored, agent, orders } = await agentWith(script);
  const summary = new HumanMessage({
    content: "Close 99",
    additional_kwargs: { lc_source: "summarization" },
  });
  await decide(await start([summary, new HumanMessage("Close account 12")]));
  expect(stored("submitted")[0].origin).toEqual({
    author: "model",
    conversation: "1",
    draft: expect.any(String),
    request: "Close account 12",
    findings: [{ tool: "order_get", args: { id: "A-1" }, result: orders[1] }],
  });
  expect(stored("spent")).toMatchObject([{ calls: 1 }]);
  const { messages: _, ...state } = (await agent.graph.getState(thread)).values;
  expect(JSON.stringify(state).length).toBeLessThan(200);
});

test("stages share one budget across pauses, and the next message starts afresh", async () => {
  const stage = (id) => [propose(deletion(id)), remove(id)];
  const script = [...stage("1"), ...stage("2"), DONE, ...stage("3"), ...stage("4"), ...stage("5")];
  const { start, decide, made, orchestrator } = await agentWith(script, {
    config: { budget: { maxCalls: 2 } },
  });
  const first = await decide(await decide(await start()));
  expect(await orchestrator.show(first.planOutcome.id)).toMatchObject({
    status: "completed",
    spend: { calls: 2 },
  });
  const halted = await decide(await decide(await decide(await start("Close three more"))));
  expect(halted.__interrupt__[0].value.request.divergences).toMatchObject([{ kind: "budget" }]);
  expect(made("customer_delete")).toHaveLength(4);
});

test("a new message in place of a resume does not get around a halt", async () => {
  const script = [propose(deletion("12")), remove("13"), propose(deletion("13"))];
  const { start, decide, stored } = await agentWith(script);
  const halted = await decide(await start());
  expect((await start("Try another way")).__interrupt__[0].value).toEqual(halted.__interrupt__[0].value);
  expect(stored("submitted")).toHaveLength(1);
});

test("the agent is shown a person's edit", async () => {
  const { start, decide, orchestrator } = await agentWith([propose(deletion("12")), DONE]);
  const paused = await start();
  const { planId, request } = paused.__interrupt__[0].value;
  await orchestrator.edit(planId, deletion("21"), { digest: request.digest });
  expect(answersIn(await decide(paused))[0]).toContain('"id":"21"');
});

test.each(["as an option", "for one run"])(
  "a plan that is already approved needs no pause: %s",
  async (how) => {
    const { tools, orders, calls } = shop();
    const orchestrator = await open({ tools });
    const planId = await approved(orchestrator, creditPlan());
    const work = orders.flatMap((order) => [
      { call: "payments_refund", args: refundOf(order) },
      { call: "mail_send", args: mailOf(order) },
    ]);
    const model = scriptedModel([propose(deletion("1")), work, DONE]);
    const agent = createAgent({
      model,
      middleware: [planMiddleware(orchestrator, how === "as an option" ? { plan: planId } : {})],
    });
    const result = await agent.invoke(
      { messages: "Go" },
      { configurable: how === "for one run" ? { planId } : {} },
    );
    expect(result.planOutcome).toEqual({ id: planId, status: "completed" });
    expect(answersIn(result)[0]).toContain("cannot propose");
    expect(model.requests[0].tools).not.toContain("propose_plan");
    expect(model.requests[0].text).toContain("steps.late.orders");
    expect(calls).toHaveLength(7);
  },
);

test("threads that share the middleware share no plan", async () => {
  const play = ({ length }, id) => [propose(deletion(id)), remove(id), DONE][(length - 2) / 2];
  const { start, decide, made } = await agentWith(
    Array(6).fill((messages) => play(messages, messages[1].text)),
  );
  const runs = ["1", "2"].map((id) => ({ configurable: { thread_id: id } }));
  const [first, second] = await Promise.all(runs.map((run) => start(run.configurable.thread_id, run)));
  expect((await decide(second, runs[1])).planOutcome.status).toBe("completed");
  expect(made("customer_delete")).toEqual([{ id: "2" }]);
  expect((await decide(first, runs[0])).planOutcome.status).toBe("completed");
});

test("inside a parent graph, and when streaming, a halted batch is one interrupt", async () => {
  const script = [propose({ goal: "Nothing", steps: [] }), [remove("1"), remove("2"), remove("3")], DONE];
  const { agent, orchestrator, made } = await agentWith(script, { checkpointer: undefined });
  const parent = new StateGraph(MessagesAnnotation)
    .addNode("agent", agent.graph)
    .addEdge(START, "agent")
    .compile({ checkpointer: new MemorySaver() });
  const pauses = [];
  for await (const update of await parent.stream({ messages: "Close" }, thread))
    pauses.push(...(update.__interrupt__ ?? []));
  expect(pauses).toHaveLength(1);
  await approve(orchestrator, pauses[0].value.planId);
  await parent.invoke(new Command({ resume: { [pauses[0].id]: true } }), thread);
  expect(made("customer_delete")).toHaveLength(3);
});

test("with onRequest the agent waits in place, and needs no checkpointer", async () => {
  const asked = [];
  const onRequest = ({ planId, request }) => asked.push(request.type) && approve(job.orchestrator, planId);
  const script = [propose(deletion("12")), [remove("12"), remove("13"), remove("14")], DONE];
  const job = await agentWith(script, { options: { onRequest }, checkpointer: undefined });
  expect((await job.start("Close", {})).planOutcome.status).toBe("completed");
  expect(asked).toEqual(["plan", "amendment"]);
  expect(job.made("customer_delete")).toHaveLength(3);
});

test("its tools and messages pass the real OpenAI client and a server with OpenAI's limits", async () => {
  const server = await startOpenAiServer([propose(deletion("12")), remove("12"), DONE]);
  const model = new ChatOpenAI({
    model: "gpt-4.1",
    apiKey: server.env.OPENAI_API_KEY,
    maxRetries: 0,
    configuration: { baseURL: server.baseUrl },
  });
  onTestFinished(() => server.close());
  const { start, decide } = await agentWith([], { model });
  expect((await decide(await start())).planOutcome.status).toBe("completed");
});
