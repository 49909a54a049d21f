import { loadPlan } from "../state/load.js";
import { editableDocument } from "./editing.js";
import { usableTools } from "./resolve-plan.js";
import type { PlanState } from "../state/plan-state.js";
import { Investigation } from "../executor/investigation.js";
import type { PlanDocument } from "../plan/document.js";
import { InputError, RefusedError } from "../util/errors.js";
import { BudgetError, DEFAULT_LIMITS, type Spend } from "../policy/budget.js";
import { seal, sealContext, sourceOf, trySeal, type Sealed } from "./documents.js";
import type { Services } from "../deps.js";
import { findByKey, spentBefore, storePlan, storeRevision, type TaskOptions } from "./submit.js";

/** The model needs to know something before it can plan. Nothing was stored. */
export class QuestionError extends InputError {
  readonly question: string;

  constructor(question: string) {
    super(`The planner needs to know more: ${question}`);
    this.question = question;
  }
}

export interface PlanOptions extends TaskOptions {
  signal?: AbortSignal;
}

interface Brief {
  goal: string;
  investigation: Investigation;
  revise?: { document: PlanDocument; feedback: string };
  signal: AbortSignal | undefined;
}

async function draft(services: Services, { goal, investigation, revise, signal }: Brief): Promise<Sealed> {
  const [model, { draftPlan }] = await Promise.all([services.model(), import("../planner/draft-plan.js")]);
  const context = { ...(await sealContext(services, investigation.agent)), byModel: true };
  const { spend } = investigation;
  const budget = { ...context.policy.agent.budget };
  budget.maxTokens ??= spend.tokens + DEFAULT_LIMITS.planningTokens;
  const meter = services.meter(model, budget, spend, ({ tokens = 0, costUsd = 0 }) => {
    spend.tokens += tokens;
    spend.costUsd += costUsd;
  });

  let denied: Sealed | undefined;
  try {
    const drafted = await draftPlan(model, {
      goal,
      revise,
      meter,
      signal,
      now: new Date(services.clock()),
      tools: usableTools(context),
      async investigate(tool, args) {
        const reply = await investigation.call(tool, args);
        return reply.status === "ok"
          ? { ok: true, result: reply.result }
          : { ok: false, message: reply.message };
      },
      validate(document) {
        const sealing = trySeal(services, document, context);
        denied = sealing.sealed && sealing.denials.length > 0 ? (sealing as Sealed) : undefined;
        return [...sealing.problems, ...sealing.denials];
      },
    });
    if ("question" in drafted) throw new QuestionError(drafted.question);
    return seal(services, await sourceOf(drafted.document), context);
  } catch (error) {
    if (error instanceof BudgetError) throw new RefusedError("denied", `Planning stopped: ${error.message}.`);
    // A model that insists on a denied step has made a denied plan, not a faulty one.
    if (denied && error instanceof InputError && !(error instanceof QuestionError)) return denied;
    throw error;
  }
}

function checkWords(services: Services, text: string, name: string): string {
  if (typeof text !== "string" || text.trim() === "") throw new InputError(`The ${name} is empty.`);
  if (services.secrets.appearIn(text))
    throw new InputError(`The ${name} holds the value of a secret. Name the secret instead.`);
  return text;
}

export async function plan(
  services: Services,
  goal: string,
  { agent, key, follows, signal }: PlanOptions,
): Promise<PlanState> {
  await services.toolbox.load();
  checkWords(services, goal, "goal");
  const existing = await findByKey(services, key);
  if (
    existing &&
    (existing.original.document.goal !== goal || existing.original.agent.name !== services.chooseAgent(agent))
  ) {
    throw new InputError(
      `The key ${JSON.stringify(key)} belongs to plan ${existing.id}, which has another goal or agent. Use another key for other work.`,
    );
  }
  if (existing) return existing;
  const investigation = new Investigation(
    services,
    services.chooseAgent(agent),
    await spentBefore(services, follows),
    DEFAULT_LIMITS.planningCalls,
  );
  const sealing = await draft(services, { goal, investigation, signal });
  const { findings, denials, spend } = investigation;
  return storePlan(
    services,
    { sealing, origin: { author: "model", request: goal, findings, follows }, spend, denials },
    key,
  );
}

/** Plans again with a person's feedback. The result is the plan's next revision. */
export async function revise(
  services: Services,
  id: string,
  feedback: string,
  signal: AbortSignal | undefined,
): Promise<PlanState> {
  const state = await loadPlan(services, id);
  const { origin, sealed } = state;
  if (state.hasStarted || state.ending) {
    throw new RefusedError(
      "state",
      `Plan ${id} is ${state.statusAt(services.clock())}. Only a plan that has not started can be revised.`,
    );
  }
  await services.toolbox.load();
  const investigation = new Investigation(
    services,
    sealed.agent.name,
    state.spend,
    DEFAULT_LIMITS.planningCalls,
  );
  const spentSince = (): Spend => {
    const [now, then] = [investigation.spend, state.spend];
    return {
      calls: now.calls - then.calls,
      tokens: now.tokens - then.tokens,
      costUsd: now.costUsd - then.costUsd,
    };
  };
  const brief = {
    goal: sealed.document.goal,
    investigation,
    signal,
    revise: { document: editableDocument(state), feedback: checkWords(services, feedback, "feedback") },
  };
  const sealing = await draft(services, brief).catch(async (error: unknown) => {
    await services.journal.commit([state], (transaction) =>
      transaction.append(state, { type: "spent", ...spentSince() }),
    );
    throw error;
  });
  const findings = [...(origin.findings ?? []), ...investigation.findings];
  const request =
    `${origin.request ?? (origin.author === "person" ? sealed.document.goal : "")}\n${feedback}`.trim();
  await storeRevision(services, state, {
    sealing,
    origin: { author: "model", request, findings, follows: origin.follows },
    spend: spentSince(),
    denials: investigation.denials,
    feedback,
  });
  return state;
}
