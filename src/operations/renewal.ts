import { stop } from "../approvals/stop.js";
import type { Deps } from "../deps.js";
import { mayNeedRecovery } from "../executor/recovery.js";
import { loadState } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { wholeRequest } from "../state/request.js";
import type { Requester } from "../state/statement.js";
import { unfinishedStreams } from "../store/listings.js";
import { InputError, RefusedError } from "../util/errors.js";
import { currentState } from "./answers.js";
import { requesterOf, type RequesterOptions } from "./ownership.js";

// Plans whose approval no longer counts, because it has run out or the store has gone back in time.

/** Whoever wrote the plan must not come to sign it, because somebody else has renewed it. */
function requesterAfter(deps: Deps, options: RequesterOptions, earlier: Requester): Requester {
  if (options.requester === undefined) return earlier;
  const named = requesterOf(deps, options);
  const others = deps.trust.namesOfRequester(earlier).filter((name) => name !== named.name);
  return { ...named, ...(others.length > 0 && { others }) };
}

export async function renew(deps: Deps, id: string, options: RequesterOptions): Promise<PlanState> {
  const state = await currentState(deps, id);
  if (state.kind === "scope") throw new InputError(`${id} is a scope. Request it again instead.`);
  await deps.journal.commit([state], (transaction) => {
    const { now } = transaction;
    if (state.isRenewed && state.request?.type === "plan" && !state.isExpired(now)) return;
    if (!state.isExpired(now) && state.stopping?.status !== "expired")
      throw new RefusedError(
        "state",
        `Plan ${id} is ${state.statusAt(now)}. Only an expired plan is renewed.`,
      );
    const why =
      state.whyNotRenewable ??
      ((!state.isExpired(now) && "its clean-up has been approved") ||
        (mayNeedRecovery(state) && "a call of it is still under way"));
    if (why) throw new RefusedError("state", `Plan ${id} cannot be renewed: ${why}.`);
    transaction.append(state, { type: "renewed", requester: requesterAfter(deps, options, state.requester) });
    // A call in doubt must stay in sight, so a request that stands before one does not run out.
    const expiresAt = state.inDoubt.length > 0 ? undefined : now + deps.requestMs;
    transaction.append(state, { type: "requested", request: { ...wholeRequest(state), expiresAt } });
  });
  return state;
}

export interface Restored {
  /** The plans that were open, and have now expired. */
  plans: string[];
  /** The scopes that were active, and are now revoked. */
  scopes: string[];
}

export async function acceptRestore(deps: Deps): Promise<Restored> {
  const restored: Restored = { plans: [], scopes: [] };
  for (const { id } of await deps.journal.driver.read(unfinishedStreams())) {
    // Nothing runs under a journal that does not verify.
    const state = await loadState(deps, id).catch((error: unknown) => {
      if (!(error instanceof RefusedError)) throw error;
    });
    if (state?.kind === "scope" && state.statusAt(deps.clock()) === "approved") {
      await stop(
        deps,
        state,
        "cancelled",
        "the store was restored, so it may have been used more than it shows",
      );
      restored.scopes.push(id);
    } else if (state?.kind === "plan" && (state.ended?.status ?? "expired") === "expired") {
      if (!state.isExpired(deps.clock())) restored.plans.push(id);
      await deps.journal.commit([state], (transaction) => transaction.append(state, { type: "restored" }));
    }
  }
  await deps.witness.accept();
  return restored;
}
