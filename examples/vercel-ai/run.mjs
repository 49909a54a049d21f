// A Vercel AI SDK loop under an approved plan. The model is scripted, so it needs no key.
import { generateText, stepCountIs, wrapLanguageModel } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { planTools } from "asplanned/ai-sdk";
import { askPerson, nextCalls, orchestrator, report, request } from "../live-agent/job.mjs";

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const results = prompt.flatMap(({ role, content }) =>
      role === "tool" ? content.map(({ output }) => textOf(output.value)) : [],
    );
    const calls = nextCalls(results).map(({ call, args }, index) => ({
      type: "tool-call",
      toolCallId: `call-${results.length + index}`,
      toolName: call,
      input: JSON.stringify(args),
    }));
    return {
      content: calls.length > 0 ? calls : [{ type: "text", text: "Done." }],
      finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  },
});

/** One HTTP request's worth of work: it needs nothing from an earlier one but the messages. */
async function answer(messages) {
  const planned = await planTools(orchestrator, { request, conversation: "ticket-12" });
  const { content, response } = await generateText({
    model: wrapLanguageModel({ model, middleware: planned.middleware }),
    system: planned.instructions,
    tools: planned.tools,
    messages,
    stopWhen: stepCountIs(20),
  });
  messages.push(...response.messages);
  await planned.finish();
  return { planned, held: content.filter(({ type }) => type === "tool-approval-request") };
}

const messages = [{ role: "user", content: request }];
let { planned, held } = await answer(messages);
const { planId } = planned;
while (held.length > 0) {
  await askPerson(await planned.waiting());
  // This only lets the run go on. What the person decided is in the store.
  const content = held.map(({ approvalId }) => ({
    type: "tool-approval-response",
    approvalId,
    approved: true,
  }));
  messages.push({ role: "tool", content });
  ({ planned, held } = await answer(messages));
}
await report(planId);
