import type { Deps } from "../deps.js";
import { Investigation } from "../executor/investigation.js";
import type { Draft, PlanningRequest } from "../planner/draft-plan.js";
import type { PlanningInput } from "../planner/planning-prompt.js";
import { DEFAULT_LIMITS, type Budget, type Spend } from "../policy/budget.js";
import type { Account } from "../policy/meter.js";
import type { PlanEvent } from "../state/events.js";
import type { Finding } from "../state/finding.js";
import { InputError } from "../util/errors.js";
import type { Actor } from "./documents.js";

/** Puts the model's question to the person. Nothing, or an empty answer, means that there is none. */
export type OnQuestion = (
  question: string,
  options: { signal: AbortSignal | undefined },
) => string | undefined | Promise<string | undefined>;

export interface ConsultOptions {
  signal?: AbortSignal | undefined;
  onQuestion?: OnQuestion | undefined;
}

export function checkWords(deps: Deps, text: string, name: string): string {
  if (typeof text !== "string" || text.trim() === "") throw new InputError(`The ${name} is empty.`);
  if (deps.secrets.appearIn(text))
    throw new InputError(`The ${name} holds the value of a secret. Name the secret instead.`);
  return text;
}

/** One conversation with the model: its reads, what it spends, and what the person tells it. */
export class Consultation {
  readonly investigation: Investigation;
  /** Called after each read, before the model sees it. */
  onRead: (() => Promise<void>) | undefined;
  #before: Spend;
  #taken = 0;

  /** `request` is the person's own words, and grows with each answer. `earlier` is what has been read for them. */
  constructor(
    private readonly deps: Deps,
    { actor, spent, budget }: { actor: Actor; spent: Spend; budget?: Budget },
    public request: string,
    private readonly earlier: readonly Finding[] = [],
  ) {
    this.#before = { ...spent };
    this.investigation = new Investigation(deps, actor, spent, DEFAULT_LIMITS.planningCalls, budget);
    this.investigation.recall(request, earlier);
  }

  /** What it has spent itself. */
  get spend(): Spend {
    const [{ calls, tokens, costUsd }, before] = [this.investigation.spend, this.#before];
    return { calls: calls - before.calls, tokens: tokens - before.tokens, costUsd: costUsd - before.costUsd };
  }

  /** What it has spent, read and been denied since this was last called. */
  takeEvents(): PlanEvent[] {
    const { spend, investigation } = this;
    const findings = investigation.findings.slice(this.#taken);
    this.#before = { ...investigation.spend };
    this.#taken += findings.length;
    return [
      ...(Object.values(spend).some(Boolean) ? [{ type: "spent", ...spend } as const] : []),
      ...investigation.denials.splice(0),
      ...(findings.length > 0 ? [{ type: "investigated", findings } as const] : []),
    ];
  }

  /** Throws ModelError, BudgetError, InputError or the signal's reason. */
  async draft(
    brief: Omit<PlanningInput, "now"> &
      Pick<PlanningRequest, "validate"> & { mayRead?: (tool: string) => boolean },
    { signal, onQuestion }: ConsultOptions,
  ): Promise<Draft> {
    const { deps, investigation } = this;
    const [model, { draftPlan }] = await Promise.all([deps.model(), import("../planner/draft-plan.js")]);
    const { spend } = investigation;
    const budget = { ...investigation.budget };
    budget.maxTokens ??= spend.tokens + DEFAULT_LIMITS.planningTokens;
    const onSpend: Account["onSpend"] = ({ tokens, costUsd }) => {
      spend.tokens += tokens;
      spend.costUsd += costUsd;
    };
    const drafted = await draftPlan(model, {
      ...brief,
      unavailable: deps.toolbox.unavailable.map(({ source }) => source),
      meter: deps.meter(model, { budget, spent: spend, onSpend }),
      signal,
      now: new Date(deps.clock()),
      investigate: async (tool, args) => {
        if (brief.mayRead?.(tool) === false)
          return { ok: false, message: `${tool} is not one of the plan's free reads. It needs a step.` };
        const reply = await investigation.call(tool, args);
        await this.onRead?.();
        return reply.status === "ok"
          ? { ok: true, result: reply.result }
          : { ok: false, message: reply.message };
      },
      ask: async (question) =>
        this.#noteAnswer(await onQuestion?.(deps.secrets.hideIn(question), { signal })),
    });
    return drafted.kind === "plan"
      ? drafted
      : { ...drafted, text: deps.secrets.hideIn(drafted.text).toWellFormed() };
  }

  /** The question is the model's, so only the answer counts as the person's words. */
  #noteAnswer(answer: string | undefined): string | undefined {
    if (!answer?.trim()) return undefined;
    this.request = `${this.request}\n${checkWords(this.deps, answer, "answer")}`;
    this.investigation.recall(this.request, this.earlier);
    return answer;
  }
}
