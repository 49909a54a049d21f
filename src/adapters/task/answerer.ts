import { z } from "zod";
import {
  InputError,
  RefusedError,
  type Finding,
  type JsonObject,
  type Orchestrator,
  type Outcome,
} from "../../internal.js";
import { Findings } from "./findings.js";
import { AMEND, FINISH, LONGEST_WAIT_SECONDS, PROPOSE, RUN, STATUS, type Offer } from "./offers.js";
import { planReply, refusal, type Reply } from "./reply.js";
import { describeCalls, runForAgent } from "./run-for-agent.js";
import { isOpen, isUnderWay, type Standing } from "./stages.js";
import type { Attempt, Turnstile } from "./turnstile.js";
import { BOUND_RULES, NO_PLAN, planningGuide, showPlan, stepsLeft, UNCOUNTED } from "./words.js";

interface Job {
  agent: string | undefined;
  request: string | undefined;
  isBound: boolean;
  takesId: boolean;
  offers(this: void): Promise<Offer[]>;
}

export interface TaskAttempt extends Attempt {
  /** Where a plan came from, if the adapter knows better than the task's memory. */
  origin?: () => { request: string | undefined; findings: Finding[] };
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

/** Answers one call of an agent, to a tool or to a planning function. It never waits for a person unless asked to. */
export class Answerer {
  readonly #orchestrator: Orchestrator;
  readonly #turnstile: Turnstile;
  readonly #job: Job;
  readonly #findings = new Findings();
  #running: Promise<Reply> | undefined;

  constructor(orchestrator: Orchestrator, turnstile: Turnstile, job: Job) {
    this.#orchestrator = orchestrator;
    this.#turnstile = turnstile;
    this.#job = job;
  }

  async answer(name: string, args: unknown, attempt: TaskAttempt): Promise<Reply> {
    if (name === PROPOSE) return this.#propose(args as JsonObject, attempt);
    if (name === FINISH) return this.#describe(await this.#turnstile.alone((stages) => stages.finish()));
    if (name !== AMEND && name !== STATUS && name !== RUN) return this.#callTool(name, args, attempt);

    const parsed = (name === AMEND ? amendmentSchema : lookupSchema).safeParse(args);
    if (!parsed.success)
      return refusal(`The arguments do not fit ${name}:\n${z.prettifyError(parsed.error)}`);
    if ("calls" in parsed.data) return this.#amend(parsed.data, attempt);
    const refused = await this.#takeUp(parsed.data.id);
    if (refused) return refused;
    if (name === STATUS) return this.#status(parsed.data.waitSeconds ?? 0, attempt.signal);
    return (this.#running ??= this.#run(attempt).finally(() => (this.#running = undefined)));
  }

  async #callTool(tool: string, args: unknown, attempt: Attempt): Promise<Reply> {
    const reply = await this.#turnstile.call(tool, args, attempt);
    if (reply.data !== undefined) this.#findings.add({ tool, args: args as JsonObject, result: reply.data });
    return reply;
  }

  #describe(standing: Standing): Reply {
    if (standing.kind === "plan") return planReply(standing.outcome);
    return refusal(standing.kind === "none" ? NO_PLAN : UNCOUNTED);
  }

  async #propose(args: JsonObject, { key, origin }: TaskAttempt): Promise<Reply> {
    if (this.#job.isBound) return refusal(`You cannot propose a plan. ${BOUND_RULES}`);
    // Models also send the plan's own keys as the arguments, or the plan as text.
    const document = (args.plan ?? args) as object | string;
    const { request, findings } = origin?.() ?? { request: this.#job.request, findings: this.#findings.all };
    try {
      const { outcome, isTaken } = await this.#turnstile.alone((stages) =>
        stages.propose({ document, key, request, findings }),
      );
      if (isTaken) return planReply(outcome, outcome.revision > 1 ? await this.#shown(outcome) : undefined);
      return outcome.request
        ? planReply(outcome, "Your new plan was not taken.")
        : refusal(stepsLeft(outcome));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return refusal(
        `${error.message}\nFix every problem and send the whole plan again. Nobody has been asked.`,
      );
    }
  }

  async #amend({ reason, calls }: z.output<typeof amendmentSchema>, { key }: TaskAttempt): Promise<Reply> {
    const replies = await Promise.all(
      calls.map(({ tool, args }, index) => this.#callTool(tool, args, { reason, key: `${key}/${index}` })),
    );
    const texts = replies.map(({ text, pause }, index) => `${calls[index]!.tool}: ${pause ? "held" : text}`);
    const held = replies.find(({ pause }) => pause);
    return {
      text: [...texts, ...(held ? [held.text] : [])].join("\n"),
      isError: replies.some(({ isError }) => isError),
      pause: held?.pause,
    };
  }

  async #status(waitSeconds: number, signal: AbortSignal | undefined): Promise<Reply> {
    const { planId } = this.#turnstile;
    const timeoutMs = Math.min(waitSeconds, LONGEST_WAIT_SECONDS) * 1000;
    if (planId !== undefined && timeoutMs > 0)
      await this.#orchestrator.waitForDecision(planId, { timeoutMs, signal });
    const standing = await this.#turnstile.alone((stages) => stages.standing());
    if (standing.kind === "plan")
      return {
        ...planReply(standing.outcome, await this.#shown(standing.outcome)),
        isError: false,
        pause: undefined,
      };
    if (standing.kind === "untrusted") return refusal(UNCOUNTED);
    return { text: `${NO_PLAN}\n\n${planningGuide(await this.#job.offers())}`, isError: false };
  }

  /** A person may have edited the plan, so the agent cannot go by what it proposed. */
  async #shown(outcome: Outcome): Promise<string | undefined> {
    return isUnderWay(outcome) && !outcome.request
      ? showPlan(await this.#orchestrator.document(outcome.id))
      : undefined;
  }

  async #run({ onProgress }: TaskAttempt): Promise<Reply> {
    const standing = await this.#turnstile.alone((stages) => stages.handOver());
    if (standing.kind !== "plan" || standing.outcome.status === "completed") return this.#describe(standing);
    if (standing.outcome.status === "pending") return { ...planReply(standing.outcome), isError: true };
    try {
      const { outcome, made } = await runForAgent(this.#orchestrator, standing.outcome.id, onProgress);
      for (const finding of made) this.#findings.add(finding);
      return planReply(outcome, describeCalls(made));
    } catch (error) {
      if (!(error instanceof RefusedError || error instanceof InputError)) throw error;
      return refusal(
        `The plan could not be run for you: ${error.message}${error instanceof InputError ? "\nYou can make its calls yourself." : ""}`,
      );
    }
  }

  /** Returns an answer if the agent cannot go on with that plan. */
  async #takeUp(id: string | null | undefined): Promise<Reply | undefined> {
    if (!id || id === this.#turnstile.planId) return undefined;
    const unknown = refusal(`You have no plan ${JSON.stringify(id)}.`);
    if (!this.#job.takesId) return unknown;
    const other = await this.#orchestrator.show(id).catch(() => undefined);
    const { agent } = await this.#orchestrator.investigate({ agent: this.#job.agent });
    if (other?.kind !== "plan" || other.agent !== agent) return unknown;
    // Going back to a plan that is over would also go back to what had been spent by then.
    if (!isOpen(other)) return planReply(other);
    return this.#turnstile.alone(async (stages) => {
      const standing = await stages.standing();
      if (standing.kind === "plan" && isOpen(standing.outcome))
        return refusal(
          `You cannot take up plan ${id} while plan ${standing.outcome.id} is ${standing.outcome.status}.`,
        );
      await stages.takeUp(id);
      return undefined;
    });
  }
}
