import { randomUUID } from "node:crypto";
import { RUN } from "../task/function-specs.js";
import { withNotes, type AgentReply } from "../task/reply.js";
import type { Task } from "../task/task.js";
import { keptFrom, type SdkCall } from "./sdk-call.js";

/** Answers `run_plan`. The executor knows nothing of the SDK's run, so the calls are made as the agent's own are. */
export async function runPlan(task: Task, call: SdkCall): Promise<AgentReply> {
  const kept = keptFrom(call);
  const showsResult = (tool: string): boolean => !kept.includes(tool);
  const stop = async (why: string): Promise<AgentReply> =>
    withNotes(await task.call(RUN, {}, { delegates: "stopped", showsResult }), [why]);
  const endsSeries = (): boolean => call.signal?.aborted === true;
  for (;;) {
    if (endsSeries()) return stop("The application stopped this run.");
    const reply = await task.call(RUN, {}, { delegates: true, showsResult });
    if (!reply.delegated) return reply;
    const due = reply.delegated.calls;
    const end = due.findIndex(({ tool }) => kept.includes(tool));
    if (end === 0) {
      const { tool } = due[0]!;
      const why = call.hidden?.includes(tool) ? "you may not use it now" : "you must call it yourself";
      return stop(`${tool} is next, and ${why}.`);
    }
    // The plan knows which calls are left, so they need no key.
    const options = { host: call.host, isDue: true, series: randomUUID(), endsSeries, mayRead: () => false };
    const calls = end < 0 ? due : due.slice(0, end);
    const replies = await Promise.all(calls.map(({ tool, args }) => task.call(tool, args, options)));
    const failed = replies.findIndex(({ status }) => status !== "ok" && status !== "invalid");
    if (failed < 0 && replies.some(({ status }) => status === "ok")) continue;
    const at = Math.max(failed, 0);
    return stop(`${calls[at]!.tool}: ${replies[at]!.text}`);
  }
}
