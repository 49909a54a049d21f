import type { Deps } from "../deps.js";
import { Investigation } from "../executor/investigation.js";
import type { PlanDocument } from "../plan/document.js";
import { BudgetError, DEFAULT_LIMITS, type Spend } from "../policy/budget.js";
import type { Account } from "../policy/meter.js";
import type { Origin } from "../state/events.js";
import { loadPlan } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { InputError, RefusedError } from "../util/errors.js";
import type { Json, JsonObject } from "../util/json.js";
import { resolveContext, resolveSource, sourceOf, tryResolve, type ValidResolution } from "./documents.js";
import { editableDocument } from "./editing.js";
import { MaskedPlan } from "./masked-plan.js";
import { usableTools } from "./resolve-plan.js";
import { findByKey, keyInUse, spentBefore, storePlan, storeRevision, type TaskOptions } from "./submit.js";

const { planningCalls, planningTokens } = DEFAULT_LIMITS;

/** The model needs to know something before it can plan. Nothing was stored. */
export class QuestionError extends InputError {
  constructor(readonly question: string) {
    super(`The planner needs to know more: ${question}`);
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

async function draft(deps: Deps, { goal, investigation, revise, signal }: Brief): Promise<ValidResolution> {
  const [model, { draftPlan }] = await Promise.all([deps.model(), import("../planner/draft-plan.js")]);
  const context = { ...(await resolveContext(deps, investigation.agent)), byModel: true };
  const { spend } = investigation;
  const budget = { ...context.policy.agent.budget };
  budget.maxTokens ??= spend.tokens + planningTokens;
  const onSpend: Account["onSpend"] = ({ tokens, costUsd }) => {
    spend.tokens += tokens;
    spend.costUsd += costUsd;
  };
  const meter = deps.meter(model, { budget, spent: spend, onSpend });

  const earlier = new MaskedPlan(revise?.document ?? { goal, steps: [] }, deps.maskOf);
  let denied: ValidResolution | undefined;
  try {
    const drafted = await draftPlan(model, {
      goal,
      revise: revise && { ...revise, document: earlier.shown },
      meter,
      signal,
      now: new Date(deps.clock()),
      tools: usableTools(context),
      async investigate(tool, args) {
        const reply = await investigation.call(tool, args);
        return reply.status === "ok"
          ? { ok: true, result: reply.result }
          : { ok: false, message: reply.message };
      },
      validate(document) {
        const resolution = tryResolve(deps, earlier.restored(document as Json), context);
        denied =
          resolution.resolved && resolution.denials.length > 0 ? (resolution as ValidResolution) : undefined;
        return [...resolution.problems, ...resolution.denials].map((problem) => ({
          ...problem,
          message: earlier.hideIn(problem.message),
        }));
      },
    });
    if ("question" in drafted) throw new QuestionError(drafted.question);
    return resolveSource(deps, await sourceOf(earlier.restored(drafted.document) as JsonObject), context);
  } catch (error) {
    if (error instanceof BudgetError) throw new RefusedError("denied", `Planning stopped: ${error.message}.`);
    // If the last draft was valid and only the policy refused it, it is stored as denied.
    if (denied && error instanceof InputError && !(error instanceof QuestionError)) return denied;
    throw error;
  }
}

function checkWords(deps: Deps, text: string, name: string): string {
  if (typeof text !== "string" || text.trim() === "") throw new InputError(`The ${name} is empty.`);
  if (deps.secrets.appearIn(text))
    throw new InputError(`The ${name} holds the value of a secret. Name the secret instead.`);
  return text;
}

export async function plan(
  deps: Deps,
  goal: string,
  { agent, key, follows, signal }: PlanOptions,
): Promise<PlanState> {
  await deps.toolbox.load();
  checkWords(deps, goal, "goal");
  const existing = await findByKey(deps, key);
  if (existing) {
    const { original } = existing;
    if (original.document.goal === goal && original.agent.name === deps.chooseAgent(agent)) return existing;
    throw keyInUse(key, existing, "another goal or agent");
  }
  const investigation = new Investigation(
    deps,
    deps.chooseAgent(agent),
    await spentBefore(deps, follows),
    planningCalls,
  );
  const resolution = await draft(deps, { goal, investigation, signal });
  const { findings, denials, spend } = investigation;
  const origin: Origin = { author: "model", request: goal, findings, follows };
  return storePlan(deps, { resolution, origin, spend, denials }, key);
}

/** Plans again with a person's feedback. The result is the plan's next revision. */
export async function revise(
  deps: Deps,
  id: string,
  feedback: string,
  signal: AbortSignal | undefined,
): Promise<PlanState> {
  const state = await loadPlan(deps, id);
  const { origin, resolved } = state;
  if (state.hasStarted || state.ending) {
    throw new RefusedError(
      "state",
      `Plan ${id} is ${state.statusAt(deps.clock())}. Only a plan that has not started can be revised.`,
    );
  }
  await deps.toolbox.load();
  const investigation = new Investigation(deps, resolved.agent.name, state.spend, planningCalls);
  const { calls, tokens, costUsd } = state.spend;
  const spentSince = (now = investigation.spend): Spend => ({
    calls: now.calls - calls,
    tokens: now.tokens - tokens,
    costUsd: now.costUsd - costUsd,
  });
  const brief = {
    goal: resolved.document.goal,
    investigation,
    signal,
    revise: { document: editableDocument(state), feedback: checkWords(deps, feedback, "feedback") },
  };
  const resolution = await draft(deps, brief).catch(async (error: unknown) => {
    await deps.journal.commit([state], (transaction) =>
      transaction.append(state, { type: "spent", ...spentSince() }),
    );
    throw error;
  });
  const findings = [...(origin.findings ?? []), ...investigation.findings];
  const request =
    `${origin.request ?? (origin.author === "person" ? resolved.document.goal : "")}\n${feedback}`.trim();
  await storeRevision(deps, state, {
    resolution,
    origin: { author: "model", request, findings, follows: origin.follows },
    spend: spentSince(),
    denials: investigation.denials,
    feedback,
  });
  return state;
}
