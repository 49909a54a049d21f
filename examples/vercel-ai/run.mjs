// A Vercel AI SDK loop under an approved plan. The model is scripted, so it needs no key.
import { generateText, jsonSchema, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { guardedFunctions } from "asplanned/agent";
import { askPerson, nextCalls, orchestrator, report, request } from "../live-agent/job.mjs";

const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const results = prompt.flatMap(({ role, content }) =>
      role === "tool" ? content.map(({ output }) => output.value) : [],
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

const guarded = await guardedFunctions(orchestrator, { request, onRequest: askPerson });
const tools = Object.fromEntries(
  guarded.functions.map(({ name, description, parameters, execute }) => [
    name,
    tool({
      description,
      inputSchema: jsonSchema(parameters),
      execute: (args, { toolCallId }) => execute(args, { key: toolCallId }),
    }),
  ]),
);

await generateText({
  model,
  system: guarded.instructions,
  prompt: request,
  tools,
  stopWhen: stepCountIs(20),
});
await report((await guarded.finish()).id);
