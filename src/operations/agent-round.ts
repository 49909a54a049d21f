import { activeScopes } from "../approvals/active-scopes.js";
import type { Deps } from "../deps.js";
import { remainingSteps } from "../review/outcome.js";
import type { Finding } from "../state/finding.js";
import { draftOf } from "../state/goal-check.js";
import { loadPlan } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { InputError, messageOf, RefusedError } from "../util/errors.js";
import { copyJson, type Json } from "../util/json.js";
import { listed } from "../util/words.js";
import { isMidElement, resolveAddition, whoApproves, whyClosed } from "./added-steps.js";
import { actorOf, resolveContext } from "./documents.js";
import { askOrCover } from "./submit.js";

// A live agent's next round. It meets the same checks, limit and review as one by the built-in planner.

/** Why the run is stopped at a step whose call was refused, if it is. */
function refusalIn({ calls, progress }: PlanState): string | undefined {
  const refused = [...calls.refused.values()].find((call) => calls.stepOf(call)?.block === progress.frontier);
  return refused && `step ${refused.step} failed: ${refused.problem}`;
}

function whyNotNow(state: PlanState, now: number): string | undefined {
  const { origin, request, runner, calls } = state;
  if (origin.author !== "model") return "a person wrote it";
  if (state.ending || state.hasBegunCleanUp || state.isExpired(now)) return "it is over";
  if (request) return "it waits for a person";
  if (!state.hasStarted) return "it has made no call";
  if (runner !== undefined || calls.unsettled.size > 0 || isMidElement(state))
    return "its calls are under way";
  const left = refusalIn(state) ? [] : remainingSteps(state);
  return left.length > 0 ? `it has steps left: ${listed(left, 10)}` : whyClosed(state);
}

const textOf = ({ tool, args, result }: Finding): string => JSON.stringify([tool, args, result]);

function copySteps(steps: unknown): Json {
  try {
    return copyJson(steps);
  } catch (cause) {
    throw new InputError(`A value in the steps ${messageOf(cause)}.`, [], { cause });
  }
}

/** Adds steps to a live agent's plan. The same steps again change nothing. Throws InputError with their problems. */
export async function addSteps(
  deps: Deps,
  id: string,
  given: unknown,
  findings: Finding[],
): Promise<PlanState> {
  const state = await loadPlan(deps, id);
  const context = await resolveContext(deps, actorOf(state.resolved));
  const scopes = await activeScopes(deps, state);
  const steps = copySteps(given);
  const draft = draftOf(steps);
  await deps.journal.commit([state], (transaction) => {
    deps.trust.verify(state);
    if (state.goalCheck?.kind === "continued" && state.goalCheck.draft === draft) return;
    const why = whyNotNow(state, transaction.now);
    if (why) throw new RefusedError("state", `No step can be added to plan ${id}: ${why}.`);
    const addition = resolveAddition(deps, state, { steps }, context);
    if (Array.isArray(addition)) throw new InputError("The steps are not valid", addition);
    const approver = whoApproves(state, addition);
    const check = { kind: "continued", added: addition.added, cause: refusalIn(state), draft } as const;
    const known = new Set(state.origin.findings?.map(textOf));
    const fresh = findings.filter((finding) => !known.has(textOf(finding)));
    transaction.append(state, {
      type: "checked",
      check,
      findings: fresh.map((each) => ({ ...each, isLogged: true as const })),
    });
    if (approver !== "policy")
      askOrCover(transaction, deps, state, addition.asks, approver === "scope" ? scopes : []);
  });
  return state;
}
