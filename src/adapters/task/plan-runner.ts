import { InputError, RefusedError, settlesWithin, type Outcome } from "../../internal.js";
import type { TaskSettings } from "./agent-plans.js";
import { Findings } from "./findings.js";
import { RUN } from "./function-specs.js";
import { currentReply, delegation, planReply, refusal, type AgentReply } from "./reply.js";
import { callsOf, describeCalls, runForAgent } from "./run-for-agent.js";
import type { QueuedCallOptions, SerialQueue } from "./serial-queue.js";

export interface RunOptions extends Pick<QueuedCallOptions, "onProgress" | "mayRead"> {
  /** Ends a wait for a decision, or for a run. A call that has started is never abandoned. */
  signal?: AbortSignal | undefined;
  /** After this long the agent is told that the run goes on. Default: it waits to the end. */
  patienceMs?: number | undefined;
  /** Planning functions make no call, and leave that to the adapter. `stopped` asks only for the report. */
  delegates?: true | "stopped" | undefined;
  /** With `delegates`, has the report list the calls, with the results of these tools. */
  showsResult?: ((tool: string) => boolean) | undefined;
}

/** Answers `run_plan`. */
export class PlanRunner {
  /** It is kept until an agent has had its reply, which may be several calls later. */
  #run: { planId: string | undefined; reply: Promise<AgentReply> } | undefined;

  constructor(
    private readonly settings: TaskSettings,
    private readonly queue: SerialQueue,
  ) {}

  async answer(options: RunOptions): Promise<AgentReply> {
    const { delegates, patienceMs, signal } = options;
    if (delegates) return this.#delegate(options);
    const { planId } = this.queue;
    if (this.#run?.planId !== planId) this.#run = undefined;
    const isEarlier = this.#run !== undefined;
    const run = (this.#run ??= { planId, reply: this.#execute(options) });
    if (patienceMs !== undefined && !(await settlesWithin(run.reply, patienceMs)))
      return this.#stillRunning(planId!);
    const reply = await run.reply.finally(() => {
      if (this.#run === run && !signal?.aborted) this.#run = undefined;
    });
    // A person may have answered the halt since.
    return isEarlier && reply.pause && !signal?.aborted ? this.answer(options) : reply;
  }

  async #stillRunning(id: string): Promise<AgentReply> {
    const more = `The run goes on by itself, so make none of its calls. Call ${RUN} again to wait for its end.`;
    return planReply((await this.settings.orchestrator.show(id)) as Outcome, more);
  }

  async #execute({ onProgress }: RunOptions): Promise<AgentReply> {
    // Released first, so that the executor can take the run.
    const current = await this.queue.exclusive((plans) => plans.release().then(() => plans.current()));
    if (current.kind !== "plan") return currentReply(current);
    const { id, status } = current.outcome;
    if (status === "completed") return this.#report(current.outcome);
    if (status === "pending") return { ...planReply(current.outcome), isError: true };
    try {
      const { outcome, calls } = await runForAgent(this.settings.orchestrator, id, onProgress);
      const made = new Findings();
      for (const { account, tool, args, result } of calls)
        if (account === "made") made.add({ tool, args, result, isLogged: true });
      return { ...planReply(outcome, describeCalls(calls)), findings: made.all };
    } catch (error) {
      if (!(error instanceof RefusedError || error instanceof InputError)) throw error;
      return refusal(
        `The plan could not be run for you: ${error.message}${error instanceof InputError ? "\nYou can make its calls yourself." : ""}`,
      );
    }
  }

  async #delegate({ delegates, mayRead, showsResult }: RunOptions): Promise<AgentReply> {
    const isStopped = delegates === "stopped";
    const calls = isStopped ? [] : await this.queue.exclusive((plans) => plans.nextCalls());
    if (calls.length > 0) return delegation({ calls });
    // Ending the plan would run the reads that are left, one of which may be what the host refused.
    const current = await this.queue.exclusive((plans) =>
      isStopped ? plans.current() : plans.endTurn({ mayRead }),
    );
    if (current.kind !== "plan") return currentReply(current);
    const { reads, undoable, irreversible } = current.outcome.calls;
    // Otherwise the results are in the answers that the host has passed on.
    const report = showsResult
      ? describeCalls(await callsOf(this.settings.orchestrator, current.outcome.id), "Calls", showsResult)
      : `Calls made: ${reads + undoable + irreversible}.`;
    const reply = planReply(current.outcome, report);
    if (reply.isError || current.outcome.status === "completed") return reply;
    const advice = isStopped || reply.pause ? "" : "\nMake the calls that are left yourself.";
    return { ...reply, text: reply.text + advice, isError: true };
  }

  async #report(outcome: Outcome): Promise<AgentReply> {
    return planReply(outcome, describeCalls(await callsOf(this.settings.orchestrator, outcome.id)));
  }
}
