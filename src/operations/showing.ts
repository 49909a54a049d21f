import { checkTenant } from "../approvals/signatory.js";
import type { Deps } from "../deps.js";
import { mayNeedRecovery } from "../executor/recovery.js";
import { outcomeOf, scopeOutcomeOf, type Outcome, type ScopeOutcome } from "../review/outcome.js";
import { cleanUpDueAt } from "../state/listing.js";
import { findHead } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { readSnapshot, saveSnapshot } from "../store/snapshots.js";
import { InfrastructureError } from "../util/errors.js";
import { currentState } from "./answers.js";

/** A journal with more events than this takes long enough to fold that its outcome is worth storing. */
const LONG_JOURNAL = 5000;

interface Snapshot {
  outcome: Outcome;
  /** The times between which it holds. */
  from: number;
  until: number;
}

/** A plan's outcome, which is stored if the journal is long and at rest. What a person may sign never comes from there. */
export async function keptOutcome({ journal, clock }: Deps, state: PlanState): Promise<Outcome> {
  const now = clock();
  const outcome = outcomeOf(state, now);
  if (state.seq <= LONG_JOURNAL || state.needsReload || state.request || mayNeedRecovery(state))
    return outcome;
  const expiry = state.isExpired(now) ? undefined : state.expiresAt;
  const until = Math.min(expiry ?? Number.MAX_SAFE_INTEGER, cleanUpDueAt(state) ?? Infinity);
  const snapshot: Snapshot = { outcome, from: now, until };
  await journal.driver.write(saveSnapshot(state, snapshot), false).catch((error: unknown) => {
    // The store may be open for reading only.
    if (!(error instanceof InfrastructureError)) throw error;
  });
  return outcome;
}

export async function show(
  deps: Deps,
  id: string,
  reader: { tenant?: string | undefined },
): Promise<Outcome | ScopeOutcome> {
  const [head, now] = [await findHead(deps, id), deps.clock()];
  const kept = head.seq > LONG_JOURNAL && (await deps.journal.driver.read(readSnapshot<Snapshot>(head)));
  const isOwn = kept && (reader.tenant ?? kept.outcome.tenant) === kept.outcome.tenant;
  if (isOwn && now >= kept.from && now < kept.until) return kept.outcome;
  const state = await currentState(deps, id);
  checkTenant(state, reader);
  return state.kind === "plan" ? keptOutcome(deps, state) : scopeOutcomeOf(state, deps.clock());
}
