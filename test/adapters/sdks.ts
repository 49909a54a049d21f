// The real SDKs behind one interface, with a model that the test plays. `model(texts)` gets the answers to its last calls,
// and gives the next ones as [tool, args], or none to end. Each run makes its tools anew and starts from saved text.
import { Agent, run, RunState, setTracingDisabled, Usage } from "@openai/agents-core";
import { generateText, stepCountIs, streamText, wrapLanguageModel } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import * as aiSdk from "asplanned/ai-sdk";
import * as openAiAgents from "asplanned/openai-agents";
import { randomUUID } from "node:crypto";

setTracingDisabled(true);

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** The answers to the latest calls, in the order of those calls. */
const inOrder = (ids, answers) => ids.flatMap((id) => answers.get(id) ?? []);

function aiSdkModel(model, sent) {
  async function doGenerate({ prompt }) {
    const results = prompt.flatMap(({ role, content }) => (role === "tool" ? content : []));
    const answers = new Map(
      results.map(({ toolCallId, output }) => [toolCallId, asText(output.value ?? output.type)]),
    );
    const content = (await model(inOrder(sent.ids, answers))).map(([toolName, args = {}]) => ({
      type: "tool-call",
      toolCallId: randomUUID(),
      toolName,
      input: JSON.stringify(args),
    }));
    sent.ids = content.map(({ toolCallId }) => toolCallId);
    const finishReason = { unified: content.length > 0 ? "tool-calls" : "stop" };
    return { content, finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
  }
  async function doStream(options) {
    const { content, ...rest } = await doGenerate(options);
    return { stream: convertArrayToReadableStream([...content, { type: "finish", ...rest }]) };
  }
  return new MockLanguageModelV3({ doGenerate, doStream });
}

const playAiSdk =
  (generate) =>
  async (orchestrator, model, { saved, approves = true, context, hide = [], isBare, ...options } = {}) => {
    const planned = await aiSdk.planTools(orchestrator, { conversation: "chat", ...options.task });
    const {
      messages = [{ role: "user", content: "Go" }],
      held = [],
      ...sent
    } = JSON.parse(saved ?? '{"ids":[]}');
    const content = held.map((approvalId) => ({
      type: "tool-approval-response",
      approvalId,
      approved: approves,
    }));
    if (saved) messages.push({ role: "tool", content });
    const mock = aiSdkModel(model, sent);
    const result = await generate({
      model: isBare ? mock : wrapLanguageModel({ model: mock, middleware: planned.middleware }),
      system: planned.instructions,
      tools: planned.tools,
      prepareStep: () => ({ activeTools: Object.keys(planned.tools).filter((name) => !hide.includes(name)) }),
      experimental_context: context,
      messages,
      stopWhen: stepCountIs(200),
    });
    const requests = (await result.content).filter(({ type }) => type === "tool-approval-request");
    messages.push(...(await result.response).messages);
    const next = { ...sent, messages, held: requests.map(({ approvalId }) => approvalId) };
    return { planned, stops: requests.length, saved: JSON.stringify(next) };
  };

async function playOpenAiAgents(orchestrator, model, options = {}) {
  const { saved, approves = true, context, hide = [], change = (tool) => tool } = options;
  const planned = await openAiAgents.planTools(orchestrator, { conversation: "chat", ...options.task });
  let { ids = [], state } = JSON.parse(saved ?? "{}");
  async function getResponse({ input }) {
    const results = input.filter(({ type }) => type === "function_call_result");
    const answers = new Map(results.map(({ callId, output }) => [callId, asText(output.text ?? output)]));
    const calls = (await model(inOrder(ids, answers))).map(([name, args = {}]) => ({
      type: "function_call",
      callId: randomUUID(),
      name,
      arguments: JSON.stringify(args),
    }));
    ids = calls.map(({ callId }) => callId);
    const content = [{ type: "output_text", text: "Go on?" }];
    const done = { type: "message", role: "assistant", status: "completed", content };
    return { usage: new Usage(), output: calls.length > 0 ? calls : [done] };
  }
  const tools = planned.tools.filter(({ name }) => !hide.includes(name)).map(change);
  const agent = new Agent({
    name: "clerk",
    model: { getResponse },
    instructions: planned.instructions,
    tools,
  });
  state &&= await RunState.fromString(agent, state);
  for (const each of state?.getInterruptions() ?? [])
    if (approves !== null) state[approves ? "approve" : "reject"](each);
  const result = await run(agent, state ?? "Go", { context, maxTurns: 200 });
  const next = { ids, state: result.state.toString() };
  return { planned, stops: result.interruptions.length, saved: JSON.stringify(next) };
}

export const SDKS = {
  "the AI SDK": playAiSdk(generateText),
  "the AI SDK, streaming": playAiSdk(streamText),
  "OpenAI Agents": playOpenAiAgents,
};

/** A model that takes these turns. `heard` is all that it was told. */
export function script(...turns) {
  const heard = [];
  const model = (texts) => {
    heard.push(...texts);
    return turns.shift() ?? [];
  };
  return Object.assign(model, { heard });
}
