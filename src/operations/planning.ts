import type { Deps } from "../deps.js";
import type { PlanningInput } from "../planner/planning-prompt.js";
import { BudgetError } from "../policy/budget.js";
import type { GoalCheck, Origin } from "../state/events.js";
import { modelSays } from "../state/goal-check.js";
import { loadPlan } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { InputError, RefusedError, type Problem } from "../util/errors.js";
import type { Json, JsonObject } from "../util/json.js";
import { checkWords, Consultation, type ConsultOptions } from "./consult.js";
import {
  actorOf,
  parseActor,
  resolveContext,
  resolveSource,
  sourceOf,
  tryResolve,
  type ValidResolution,
} from "./documents.js";
import { editableDocument } from "./editing.js";
import { MaskedPlan } from "./masked-plan.js";
import { requesterOf, type RequesterOptions } from "./ownership.js";
import { usableTools } from "./resolve-plan.js";
import {
  checkSameContext,
  findByKey,
  keyInUse,
  spentBefore,
  storePlan,
  storeRevision,
  type Revision,
  type TaskOptions,
} from "./submit.js";

/** The model needs to know something before it can plan. Nothing was stored. */
export class QuestionError extends InputError {
  constructor(readonly question: string) {
    super(`The planner needs to know more: ${question}`);
  }
}

export type PlanOptions = TaskOptions & ConsultOptions;

/** The model's plan or, if it only has words, a plan with no steps that is over at once. */
async function draft(
  deps: Deps,
  consultation: Consultation,
  { goal, revise }: Pick<PlanningInput, "goal" | "revise">,
  options: ConsultOptions,
): Promise<Pick<Revision, "resolution" | "check">> {
  const context = {
    ...(await resolveContext(deps, consultation.investigation)),
    byModel: true,
    earlierReads: revise?.document.reads,
  };
  const earlier = new MaskedPlan(revise?.document ?? { goal, steps: [] }, deps.maskOf);
  let denied: ValidResolution | undefined;
  const validate = (document: unknown): Problem[] => {
    const resolution = tryResolve(deps, earlier.restored(document as Json), context);
    denied =
      resolution.resolved && resolution.denials.length > 0 ? (resolution as ValidResolution) : undefined;
    return [...resolution.problems, ...resolution.denials].map((problem) => ({
      ...problem,
      message: earlier.hideIn(problem.message),
    }));
  };
  const resolve = async (document: JsonObject): Promise<ValidResolution> =>
    resolveSource(deps, await sourceOf(earlier.restored(document) as JsonObject), context);
  try {
    const brief = {
      goal,
      revise: revise && { ...revise, document: earlier.shown },
      tools: usableTools(context),
      validate,
    };
    const drafted = await consultation.draft(brief, options);
    if (drafted.kind === "plan") return { resolution: await resolve(drafted.document) };
    const { kind, text } = drafted;
    if (kind === "question") throw new QuestionError(text);
    if (revise)
      throw new InputError(`The plan is unchanged, since the model wrote no new one. It says: ${text}`);
    const check: GoalCheck =
      kind === "answer" ? { kind: "met", answer: text } : { kind, reason: modelSays(text) };
    return { resolution: await resolve({ goal, steps: [] }), check };
  } catch (error) {
    if (error instanceof BudgetError) throw new RefusedError("denied", `Planning stopped: ${error.message}.`);
    // If the last draft was valid and only the policy refused it, it is stored as denied.
    if (denied && error instanceof InputError && !(error instanceof QuestionError))
      return { resolution: denied };
    throw error;
  }
}

export async function plan(deps: Deps, goal: string, options: PlanOptions): Promise<PlanState> {
  const { key, follows } = options;
  await deps.toolbox.load();
  checkWords(deps, goal, "goal");
  const [actor, requester] = [parseActor(deps, options), requesterOf(deps, options)];
  const existing = await findByKey(deps, key, actor);
  if (existing) {
    const { original } = existing;
    if (original.document.goal !== goal || original.agent.name !== actor.agent)
      throw keyInUse(key, existing, "another goal or agent");
    checkSameContext(key, existing, actor);
    return existing;
  }
  const account = { actor, spent: await spentBefore(deps, follows, actor) };
  const consultation = new Consultation(deps, account, goal);
  const drafted = await draft(deps, consultation, { goal }, options);
  const { findings, denials, spend } = consultation.investigation;
  const origin: Origin = {
    author: "model",
    checksGoal: true,
    request: consultation.request,
    findings,
    follows,
  };
  return storePlan(deps, { ...drafted, origin, requester, spend, denials }, key);
}

/** Plans again with a person's feedback. The result is the plan's next revision. */
export async function revise(
  deps: Deps,
  id: string,
  feedback: string,
  options: ConsultOptions & RequesterOptions,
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
  const { goal } = resolved.document;
  const earlier = origin.request ?? (origin.author === "person" ? goal : "");
  const request = `${earlier}\n${checkWords(deps, feedback, "feedback")}`.trim();
  const consultation = new Consultation(
    deps,
    { actor: actorOf(resolved), spent: state.spend },
    request,
    origin.findings,
  );
  const brief = { goal, revise: { document: editableDocument(state), feedback, said: earlier } };
  const { resolution } = await draft(deps, consultation, brief, options).catch(async (error: unknown) => {
    await deps.journal.commit([state], (transaction) =>
      transaction.append(state, { type: "spent", ...consultation.spend }),
    );
    throw error;
  });
  const { investigation, spend } = consultation;
  const findings = [...(origin.findings ?? []), ...investigation.findings];
  await storeRevision(deps, state, {
    resolution,
    origin: {
      author: "model",
      checksGoal: true,
      request: consultation.request,
      findings,
      follows: origin.follows,
    },
    requester: requesterOf(deps, options, state.requester),
    spend,
    denials: investigation.denials,
    feedback,
  });
  return state;
}
