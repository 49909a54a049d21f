import { z } from "zod/v4";
import {
  cutFinding,
  InputError,
  isObject,
  RefusedError,
  textOf,
  type Finding,
  type JsonObject,
  type Outcome,
  type PlanInput,
  type Step,
} from "../../internal.js";
import { Findings } from "./findings.js";
import { AMEND, FINISH, LONGEST_WAIT_SECONDS, PROPOSE, RUN, STATUS } from "./function-specs.js";
import { planReply, refusal, type AgentReply } from "./reply.js";
import { callsOf, describeCalls, runForAgent } from "./run-for-agent.js";
import { isOpen, isUnderWay, type CurrentPlan, type Origin, type TaskSettings } from "./agent-plans.js";
import type { QueuedCallOptions, SerialQueue } from "./serial-queue.js";
import { BOUND_RULES, NO_PLAN, showPlan, stepsLeft, UNTRUSTED } from "./words.js";

export interface TaskCallOptions extends QueuedCallOptions {
  /** Ends a wait for a decision. A call that has started is never abandoned. */
  signal?: AbortSignal | undefined;
}

const lookupSchema = z.object({ id: z.string().nullish(), waitSeconds: z.number().min(0).nullish() });
const amendmentSchema = z.object({
  reason: z.string().trim().min(1),
  calls: z
    .array(z.object({ tool: z.string(), args: z.looseObject({}).default({}) }))
    .min(1)
    .max(1000),
});

/** Models fill an argument that they do not need with null or an empty list. */
const isGiven = (list: unknown): boolean => list != null && !(Array.isArray(list) && list.length === 0);

function hasSteps(args: unknown): args is { steps: Step[]; calls?: unknown } {
  return isObject(args) && isGiven(args.steps);
}

/** Routes each call of an agent to a tool or to a planning function. It waits for a person only if the call asks to. */
export class Dispatcher {
  readonly #findings = new Findings();
  #running: Promise<AgentReply> | undefined;
  #hasGuide = false;

  /** `guide` says how to write a plan. */
  constructor(
    private readonly settings: TaskSettings,
    private readonly queue: SerialQueue,
    private readonly guide: () => Promise<string>,
  ) {}

  async answer(name: string, args: unknown, options: TaskCallOptions): Promise<AgentReply> {
    if (name === PROPOSE) return this.#propose(args as JsonObject, options);
    if (name === FINISH) return this.#finish(args as JsonObject);
    if (name === AMEND && hasSteps(args)) return this.#addSteps(args, options);
    if (name !== AMEND && name !== STATUS && name !== RUN) return this.#callTool(name, args, options);

    const parsed = (name === AMEND ? amendmentSchema : lookupSchema).safeParse(args);
    if (!parsed.success)
      return refusal(`The arguments do not fit ${name}:\n${z.prettifyError(parsed.error)}`);
    if ("calls" in parsed.data) return this.#amend(parsed.data, options.key);
    const refused = await this.#switchTo(parsed.data.id);
    if (refused) return refused;
    if (name === STATUS) return this.#status(parsed.data.waitSeconds ?? 0, options.signal);
    return (this.#running ??= this.#run(options).finally(() => (this.#running = undefined)));
  }

  #originOf({ origin }: Pick<TaskCallOptions, "origin">): Origin {
    return origin?.() ?? { request: this.settings.request, findings: this.#findings.all };
  }

  async #callTool(tool: string, args: unknown, options: TaskCallOptions): Promise<AgentReply> {
    const reply = await this.queue.call(tool, args, { ...options, origin: () => this.#originOf(options) });
    if (reply.data !== undefined) this.#findings.add({ tool, args: args as JsonObject, result: reply.data });
    return reply;
  }

  #describe(current: CurrentPlan): AgentReply {
    if (current.kind === "plan") return planReply(current.outcome);
    return refusal(current.kind === "none" ? NO_PLAN : UNTRUSTED);
  }

  async #propose(args: JsonObject, { key, origin }: TaskCallOptions): Promise<AgentReply> {
    if (this.settings.isBound) return refusal(`You cannot propose a plan. ${BOUND_RULES}`);
    // Models also send the plan's own keys as the arguments, or the plan as text.
    const document = (args.plan ?? args) as PlanInput;
    const proposal = { document, key, ...this.#originOf({ origin }) };
    try {
      const { outcome, isAccepted } = await this.queue.exclusive((plans) => plans.propose(proposal));
      if (isAccepted)
        return planReply(outcome, outcome.revision > 1 ? await this.#shown(outcome) : undefined);
      return outcome.request
        ? planReply(outcome, "Your new plan was not taken.")
        : refusal(stepsLeft(outcome));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return this.#sendBack(error, "the whole plan");
    }
  }

  async #addSteps(
    { steps, calls }: { steps: Step[]; calls?: unknown },
    options: TaskCallOptions,
  ): Promise<AgentReply> {
    if (this.settings.isBound) return refusal(`You cannot add steps. ${BOUND_RULES}`);
    if (isGiven(calls)) return refusal("Give either calls or steps. Nothing was done.");
    const { findings } = this.#originOf(options);
    try {
      const current = await this.queue.exclusive((plans) => plans.addSteps(steps, findings));
      if (current.kind !== "plan") return this.#describe(current);
      return planReply(current.outcome, await this.#shown(current.outcome));
    } catch (error) {
      if (error instanceof RefusedError && error.reason === "state") return refusal(error.message);
      if (!(error instanceof InputError)) throw error;
      return this.#sendBack(error, "the steps");
    }
  }

  async #sendBack({ message }: InputError, what: string): Promise<AgentReply> {
    const guide = this.#hasGuide ? "" : `\n\n${await this.#giveGuide()}`;
    return refusal(`${message}\nFix every problem and send ${what} again. Nobody has been asked.${guide}`);
  }

  async #finish({ unmet }: JsonObject): Promise<AgentReply> {
    const reason = isGiven(unmet) && unmet !== false ? textOf(unmet!) : undefined;
    const current = await this.queue.exclusive((plans) => plans.finish(reason));
    if (current.kind !== "plan" || !reason?.trim() || current.outcome.goalCheck === "unmet")
      return this.#describe(current);
    return planReply(current.outcome, "That the goal is unmet was NOT recorded. Tell the person yourself.");
  }

  async #amend({ reason, calls }: z.output<typeof amendmentSchema>, key?: string): Promise<AgentReply> {
    const replies = await Promise.all(
      calls.map(({ tool, args }, index) => this.#callTool(tool, args, { reason, key: `${key}/${index}` })),
    );
    const texts = replies.map(
      ({ text, pause }, index) =>
        `${calls[index]!.tool}: ${pause ? "not made, and waits for a person" : text}`,
    );
    const held = replies.find(({ pause }) => pause);
    return {
      text: [...texts, ...(held ? [held.text] : [])].join("\n"),
      isError: replies.some(({ isError }) => isError),
      pause: held?.pause,
      findings: replies.flatMap(({ data }, index) =>
        data === undefined ? [] : ({ ...calls[index]!, result: cutFinding(data) } as Finding),
      ),
    };
  }

  async #status(waitSeconds: number, signal: AbortSignal | undefined): Promise<AgentReply> {
    const { planId } = this.queue;
    const timeoutMs = Math.min(waitSeconds, LONGEST_WAIT_SECONDS) * 1000;
    if (planId !== undefined && timeoutMs > 0)
      await this.settings.orchestrator.waitForDecision(planId, { timeoutMs, signal });
    const current = await this.queue.exclusive((plans) => plans.current());
    if (current.kind === "none") return { text: `${NO_PLAN}\n\n${await this.#giveGuide()}`, isError: false };
    if (current.kind !== "plan") return refusal(UNTRUSTED);
    const { outcome } = current;
    const mayPlanAgain =
      !this.settings.isBound && !outcome.request && (!isOpen(outcome) || outcome.remaining.length === 0);
    const more = [await this.#shown(outcome), mayPlanAgain && !this.#hasGuide && (await this.#giveGuide())];
    const reply = planReply(outcome, more.filter(Boolean).join("\n\n"));
    return { ...reply, isError: false, pause: undefined };
  }

  #giveGuide(): Promise<string> {
    this.#hasGuide = true;
    return this.guide();
  }

  /** A person may have edited the plan, so the agent cannot go by what it proposed. */
  async #shown(outcome: Outcome): Promise<string | undefined> {
    return isUnderWay(outcome) && !outcome.request
      ? showPlan(await this.settings.orchestrator.document(outcome.id, { masked: true }))
      : undefined;
  }

  async #run({ onProgress }: TaskCallOptions): Promise<AgentReply> {
    // Released first, so that the executor can take the run.
    const current = await this.queue.exclusive((plans) => plans.release().then(() => plans.current()));
    if (current.kind !== "plan") return this.#describe(current);
    const { orchestrator } = this.settings;
    const { id, status } = current.outcome;
    if (status === "completed")
      return planReply(current.outcome, describeCalls(await callsOf(orchestrator, id)));
    if (status === "pending") return { ...planReply(current.outcome), isError: true };
    try {
      const { outcome, calls } = await runForAgent(orchestrator, id, onProgress);
      const made = new Findings();
      for (const { account, tool, args, result } of calls)
        if (account === "made") made.add({ tool, args, result, isLogged: true });
      for (const finding of made.all) this.#findings.add(finding);
      return { ...planReply(outcome, describeCalls(calls)), findings: made.all };
    } catch (error) {
      if (!(error instanceof RefusedError || error instanceof InputError)) throw error;
      return refusal(
        `The plan could not be run for you: ${error.message}${error instanceof InputError ? "\nYou can make its calls yourself." : ""}`,
      );
    }
  }

  /** Makes the named plan the current one. Returns a reply for the agent if that is not possible. */
  async #switchTo(id: string | null | undefined): Promise<AgentReply | undefined> {
    if (!id || id === this.queue.planId) return undefined;
    const { orchestrator, agent: named, takesId } = this.settings;
    const unknown = refusal(`You have no plan ${JSON.stringify(id)}.`);
    if (!takesId) return unknown;
    const other = await orchestrator.show(id).catch(() => undefined);
    const { agent } = await orchestrator.investigate({ agent: named });
    if (other?.kind !== "plan" || other.agent !== agent) return unknown;
    // Switching to a plan that has ended would reset the spent budget to what it was at that time.
    if (!isOpen(other)) return planReply(other);
    return this.queue.exclusive(async (plans) => {
      const current = await plans.current();
      if (current.kind === "plan" && isOpen(current.outcome))
        return refusal(
          `You cannot take up plan ${id} while plan ${current.outcome.id} is ${current.outcome.status}.`,
        );
      await plans.switchTo(id);
      return undefined;
    });
  }
}
