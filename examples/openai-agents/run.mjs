// An OpenAI Agents agent under an approved plan. The model is scripted, so it needs no key.
import { Agent, run, setTracingDisabled, tool, Usage } from "@openai/agents-core";
import { guardedFunctions } from "asplanned/agent";
import { askPerson, nextCalls, orchestrator, report, request } from "../live-agent/job.mjs";

/** The SDK's `Model` interface. Any other model can take its place. */
const model = {
  async getResponse({ input }) {
    const results = input
      .filter(({ type }) => type === "function_call_result")
      .map(({ output }) => output.text);
    const calls = nextCalls(results).map(({ call, args }, index) => ({
      type: "function_call",
      callId: `call-${results.length + index}`,
      name: call,
      arguments: JSON.stringify(args),
    }));
    const done = {
      type: "message",
      role: "assistant",
      status: "completed",
      content: [{ type: "output_text", text: "Done." }],
    };
    return { usage: new Usage(), output: calls.length > 0 ? calls : [done] };
  },
};

const guarded = await guardedFunctions(orchestrator, { request, onRequest: askPerson });
const tools = guarded.functions.map(({ name, description, parameters, execute }) =>
  tool({
    name,
    description,
    parameters,
    strict: false,
    execute: (args, _context, details) => execute(args, { key: details?.toolCall?.callId }),
  }),
);

const agent = new Agent({ name: "support", model, instructions: guarded.instructions, tools });
setTracingDisabled(true);
await run(agent, request);
await report((await guarded.finish()).id);
