import { z } from "zod/v4";
import {
  ACCOUNT_WORDS,
  cutFinding,
  InputError,
  isObject,
  jsonEqual,
  listed,
  RefusedError,
  textOf,
  type Finding,
  type JsonObject,
  type LoggedCall,
  type Outcome,
  type PlanInput,
  type Step,
} from "../../internal.js";
import { Findings } from "./findings.js";
import { AMEND, FINISH, LONGEST_WAIT_SECONDS, PROPOSE, RUN, STATUS } from "./function-specs.js";
import { hiddenToolsIn } from "./hidden-tools.js";
import { PlanRunner, type RunOptions } from "./plan-runner.js";
import {
  currentReply,
  delegation,
  planReply,
  refusal,
  withNotes,
  type AgentReply,
  type Pause,
} from "./reply.js";
import { callsOf, describeWrites } from "./run-for-agent.js";
import { isOpen, isUnderWay, type Origin, type TaskSettings } from "./agent-plans.js";
import type { QueuedCallOptions, SerialQueue } from "./serial-queue.js";
import {
  BOUND_RULES,
  describeEarlier,
  linkWords,
  NO_PLAN,
  PROPOSED_BEFORE,
  showPlan,
  stepsLeft,
  UNTRUSTED,
} from "./words.js";

export interface TaskCallOptions extends QueuedCallOptions, RunOptions {
  /** The tools that the application keeps from the agent for now. */
  hidden?: readonly string[] | undefined;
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
  readonly #runner: PlanRunner;
  #hasGuide = false;

  /** `guide` says how to write a plan. */
  constructor(
    private readonly settings: TaskSettings,
    private readonly queue: SerialQueue,
    private readonly guide: () => Promise<string>,
  ) {
    this.#runner = new PlanRunner(settings, queue);
  }

  async answer(name: string, args: unknown, options: TaskCallOptions): Promise<AgentReply> {
    const hidden = await hiddenToolsIn(name, args, options.hidden);
    if (hidden.length > 0) return refusal(`You may not use ${listed(hidden)} now. Nothing was done.`);
    const reply = await this.#route(name, args, options);
    const notes = reply.isError && name !== PROPOSE ? await this.earlierNotes() : [];
    return withNotes(reply, [...notes, this.#linkTo(reply.pause)]);
  }

  async #route(name: string, args: unknown, options: TaskCallOptions): Promise<AgentReply> {
    if (name === PROPOSE) return this.#propose(args as JsonObject, options);
    if (name === FINISH) return this.#finish(args as JsonObject, options);
    if (name === AMEND && hasSteps(args)) return this.#addSteps(args, options);
    if (name !== AMEND && name !== STATUS && name !== RUN) return this.#callTool(name, args, options);

    const parsed = (name === AMEND ? amendmentSchema : lookupSchema).safeParse(args);
    if (!parsed.success)
      return refusal(`The arguments do not fit ${name}:\n${z.prettifyError(parsed.error)}`);
    if ("calls" in parsed.data)
      return options.delegates
        ? delegation(parsed.data as AgentReply["delegated"] & {})
        : this.#amend(parsed.data, options);
    const refused = await this.#switchTo(parsed.data.id);
    if (refused) return refused;
    if (name === STATUS) return this.#status(parsed.data.waitSeconds ?? 0, options);
    return this.#run(options);
  }

  #originOf({ origin }: Pick<TaskCallOptions, "origin">): Origin {
    return origin?.() ?? { request: this.settings.request, findings: this.#findings.all };
  }

  async #callTool(tool: string, args: unknown, options: TaskCallOptions): Promise<AgentReply> {
    const reply = await this.queue.call(tool, args, {
      mayRead: (name) => !options.hidden?.includes(name),
      ...options,
      origin: () => this.#originOf(options),
    });
    if (reply.data !== undefined) this.#findings.add({ tool, args: args as JsonObject, result: reply.data });
    const sent = reply.status === "denied" && isObject(args) && (await this.#sentBefore(tool, args));
    if (!sent) return reply;
    return { ...reply, text: this.queue.planId === undefined ? sent : `${sent}\n${reply.text}` };
  }

  /** A host runs a held call again, and its plan may have sent it and ended by then. */
  async #sentBefore(tool: string, args: JsonObject): Promise<string | undefined> {
    const { orchestrator, agent } = this.settings;
    const current = await this.queue.exclusive((plans) => plans.current());
    const plans =
      current.kind === "plan"
        ? [current.outcome].filter((each) => !isOpen(each))
        : await this.#earlierPlans();
    if (plans.length === 0) return undefined;
    const parsed = (await orchestrator.toolsFor(agent)).find(({ name }) => name === tool)?.input.parse(args);
    if (!parsed || parsed.problems) return undefined;
    const isSame = (call: LoggedCall): boolean =>
      call.tool === tool && call.reversibility !== "reversible" && jsonEqual(call.args, parsed.args);
    for (const { id } of plans) {
      const account = (await callsOf(orchestrator, id)).findLast(isSame)?.account;
      if (account && account !== "refused")
        return `Plan ${id} has sent this call already, and it ${ACCOUNT_WORDS[account]}. It was not sent again. Plan it anew only if the person wants that.`;
    }
    return undefined;
  }

  async #propose(args: JsonObject, { key, origin, mayRead }: TaskCallOptions): Promise<AgentReply> {
    if (this.settings.isBound) return refusal(`You cannot propose a plan. ${BOUND_RULES}`);
    // Models also send the plan's own keys as the arguments, or the plan as text.
    const document = (args.plan ?? args) as PlanInput;
    const proposal = { document, key, mayRead, ...this.#originOf({ origin }) };
    try {
      const { outcome, isAccepted } = await this.queue.exclusive((plans) => plans.propose(proposal));
      // Only its key can have led to a plan that has ended, and its results must not pass for new ones.
      if (isAccepted && !isOpen(outcome)) return { ...planReply(outcome, PROPOSED_BEFORE), isError: true };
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
    const origin = this.#originOf(options);
    try {
      const current = await this.queue.exclusive((plans) => plans.addSteps(steps, origin));
      if (current.kind !== "plan") return currentReply(current);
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

  async #finish({ unmet }: JsonObject, { mayRead }: TaskCallOptions): Promise<AgentReply> {
    const reason = isGiven(unmet) && unmet !== false ? textOf(unmet!) : undefined;
    const current = await this.queue.exclusive((plans) => plans.finish({ unmet: reason, mayRead }));
    if (current.kind !== "plan" || !reason?.trim() || current.outcome.goalCheck === "unmet")
      return currentReply(current);
    return planReply(current.outcome, "That the goal is unmet was NOT recorded. Tell the person yourself.");
  }

  async #amend(
    { reason, calls }: z.output<typeof amendmentSchema>,
    { key, host, hidden, mayRead }: TaskCallOptions,
  ): Promise<AgentReply> {
    const replies = await Promise.all(
      calls.map(({ tool, args }, index) =>
        this.#callTool(tool, args, { reason, host, hidden, mayRead, key: `${key}/${index}` }),
      ),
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

  async #status(waitSeconds: number, { signal, delegates }: TaskCallOptions): Promise<AgentReply> {
    const { planId } = this.queue;
    const timeoutMs = Math.min(waitSeconds, LONGEST_WAIT_SECONDS) * 1000;
    if (planId !== undefined && timeoutMs > 0)
      await this.settings.orchestrator.waitForDecision(planId, { timeoutMs, signal });
    const current = await this.queue.exclusive((plans) => plans.current());
    if (current.kind === "none") {
      const notes = await this.earlierNotes();
      return withNotes({ text: NO_PLAN, isError: false }, [...notes, await this.#giveGuide()]);
    }
    if (current.kind !== "plan") return refusal(UNTRUSTED);
    const { outcome } = current;
    const mayPlanAgain =
      !this.settings.isBound && !outcome.request && (!isOpen(outcome) || outcome.remaining.length === 0);
    const more = [
      describeWrites(await callsOf(this.settings.orchestrator, outcome.id), !delegates),
      await this.#shown(outcome),
      mayPlanAgain && !this.#hasGuide && (await this.#giveGuide()),
    ];
    const reply = planReply(outcome, more.filter(Boolean).join("\n\n"));
    return withNotes({ ...reply, isError: false, pause: undefined }, [this.#linkTo(reply.pause)]);
  }

  #giveGuide(): Promise<string> {
    this.#hasGuide = true;
    return this.guide();
  }

  /** A person may have edited the plan, so the agent cannot go by what it proposed. */
  async #shown(outcome: Outcome): Promise<string | undefined> {
    if (!isUnderWay(outcome) || outcome.request) return undefined;
    return showPlan(await this.settings.orchestrator.document(outcome.id, { masked: true }), outcome);
  }

  async #run(options: TaskCallOptions): Promise<AgentReply> {
    const [only, another] = (await this.#earlierPlans()).filter(isOpen);
    const refused = another ? undefined : await this.#switchTo(only?.id);
    const reply = refused ?? (await this.#runner.answer(options));
    for (const finding of reply.findings ?? []) this.#findings.add(finding);
    return reply;
  }

  /** The plans from before this task, while it has none of its own. */
  async #earlierPlans(): Promise<Outcome[]> {
    const { orchestrator, earlier } = this.settings;
    if (this.queue.planId !== undefined) return [];
    const shown = await Promise.allSettled(earlier.map((id) => orchestrator.show(id)));
    return shown.flatMap((each) => (each.status === "fulfilled" ? (each.value as Outcome) : []));
  }

  /** So that an agent whose plan is not its current one any more does not plan the same work again. */
  async earlierNotes(): Promise<string[]> {
    const { orchestrator, takesId } = this.settings;
    const notes = (await this.#earlierPlans()).map(async (outcome) =>
      describeEarlier(
        outcome,
        describeWrites(await callsOf(orchestrator, outcome.id), false),
        takesId && isOpen(outcome),
      ),
    );
    return Promise.all(notes);
  }

  #linkTo(pause: Pause | undefined): string | undefined {
    return pause && this.settings.givesLink
      ? linkWords(this.settings.orchestrator.reviewUrl(pause.planId))
      : undefined;
  }

  /** Makes the named plan the current one. Returns a reply for the agent if that is not possible. */
  async #switchTo(id: string | null | undefined): Promise<AgentReply | undefined> {
    if (!id || id === this.queue.planId) return undefined;
    const { orchestrator, agent: named, owner, takesId } = this.settings;
    const unknown = refusal(`You have no plan ${JSON.stringify(id)}.`);
    if (!takesId) return unknown;
    const other = await orchestrator.show(id).catch(() => undefined);
    const { agent, tenant } = await orchestrator.investigate({ ...owner, agent: named });
    if (other?.kind !== "plan" || other.agent !== agent || other.tenant !== tenant) return unknown;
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
