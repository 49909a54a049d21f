import type { HostCall, Orchestrator, Outcome } from "../../internal.js";
import { isOpen } from "../task/agent-plans.js";
import { AMEND, isPlanFunction, RUN, STATUS } from "../task/function-specs.js";
import { holdsWhole, refusal, withNotes, type AgentReply, type Pause } from "../task/reply.js";
import type { Task } from "../task/task.js";
import { ApprovalCheck } from "./approval-check.js";
import { runPlan } from "./run-plan.js";
import { addsKnownSteps, makesCalls, optionsOf, type SdkCall } from "./sdk-call.js";

/** What the tool sets of both SDKs have beside their tools. */
export interface PlanSession {
  /** For the system prompt. */
  instructions: string;
  /** The plan that the agent has now. */
  readonly planId: string | undefined;
  /** What waits for a person now, if anything does. */
  waiting(this: void): Promise<Pause | undefined>;
  /** Ends the plan, unless it waits for a person or, in a conversation, has calls left. Undefined if the agent proposed none. */
  finish(this: void): Promise<Outcome | undefined>;
}

/** `output` is the tool's own, if the gate has masked or left out no part of it. */
export type SdkReply = AgentReply & { output?: unknown };

const HOW_TO_WAIT = `Call ${STATUS} with waitSeconds now, to wait for the decision.`;
const UNSEEN = `No call was made just now. Call ${RUN} or ${AMEND} again or, if you get this answer again, make the calls yourself.`;

/** A task for an SDK that asks whether a call needs approval, and only then makes it. */
export class SdkTask {
  readonly #check: ApprovalCheck;

  constructor(
    private readonly orchestrator: Orchestrator,
    private readonly task: Task,
  ) {
    this.#check = new ApprovalCheck(orchestrator, task);
  }

  async session<Extra extends object>(extra: Extra): Promise<PlanSession & Extra> {
    const { task } = this;
    return {
      ...extra,
      instructions: await task.briefing(),
      get planId() {
        return task.planId;
      },
      waiting: () => task.waiting(),
      finish: () => task.finish(),
    };
  }

  needsPerson(call: SdkCall): Promise<boolean> {
    return this.#check.needsPerson(call);
  }

  /** The SDK cannot stop once it is making a call. If a person is needed by then, the agent is told how to stop. */
  async answer(call: SdkCall): Promise<SdkReply> {
    const reply = this.#check.takeReply(call) ?? (await this.#make(call));
    return reply.pause ? withNotes(reply, [HOW_TO_WAIT]) : reply;
  }

  async #make(call: SdkCall): Promise<SdkReply> {
    const { task } = this;
    const { name, args } = call;
    if (!isPlanFunction(name)) return this.#callTool(call);
    // Any wait took place while the run was stopped.
    if (name === STATUS || (await addsKnownSteps(this.orchestrator, task, call)))
      return task.call(STATUS, {});
    if (makesCalls(name, args) && !call.hidden) return this.#unseen();
    return name === RUN ? runPlan(task, call) : task.call(name, args, optionsOf(call));
  }

  /** The plan may have ended while the call was held, and its calls may have been made. */
  async #unseen(): Promise<AgentReply> {
    const { planId } = this.task;
    const status = await this.task.call(STATUS, {});
    const goesOn = planId !== undefined && isOpen((await this.orchestrator.show(planId)) as Outcome);
    return goesOn ? withNotes(briefly(status), [UNSEEN]) : refusal(status.text);
  }

  async #callTool(call: SdkCall): Promise<SdkReply> {
    let returned: { output: unknown; result: unknown } | undefined;
    const onOutput: HostCall["onOutput"] = (output, result) => void (returned = { output, result });
    const host = { ...call.host, callId: call.id, onOutput };
    const reply = await this.task.call(call.name, call.args, { ...optionsOf(call), host });
    return holdsWhole(reply, returned) ? { ...reply, output: returned!.output } : reply;
  }
}

/** Where the plan stands, without the plan itself. */
function briefly({ text }: AgentReply): AgentReply {
  return refusal(text.split("\n\n")[0]!);
}
