// An OpenAI Agents agent under an approved plan. The model is scripted, so it needs no key.
import { Agent, run, RunState, setTracingDisabled, Usage } from "@openai/agents-core";
import { planTools } from "asplanned/openai-agents";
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

/** One HTTP request's worth of work: it needs nothing from an earlier one but the saved state. */
async function answer(saved) {
  const planned = await planTools(orchestrator, { request, conversation: "ticket-12" });
  const { instructions, tools } = planned;
  const agent = new Agent({ name: "support", model, instructions, tools });
  // The held calls need no `state.approve`. What the person decided is in the store.
  const result = await run(agent, saved ? await RunState.fromString(agent, saved) : request);
  await planned.finish();
  return { planned, saved: result.interruptions.length > 0 && result.state.toString() };
}

setTracingDisabled(true);
let { planned, saved } = await answer();
const { planId } = planned;
while (saved) {
  await askPerson(await planned.waiting());
  ({ planned, saved } = await answer(saved));
}
await report(planId);
