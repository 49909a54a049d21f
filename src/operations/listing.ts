import type { Deps } from "../deps.js";
import type { PlanSummary } from "../state/listing.js";
import type { ScopeStatus, ScopeSummary } from "../state/scope-state.js";
import type { PlanStatus } from "../state/status.js";
import { relist } from "../store/journal.js";
import { lapsedHolders, markAbandoned } from "../store/leases.js";
import { dueStreams, listStreams, type ListedStream, type ListFilter } from "../store/listings.js";
import { RefusedError } from "../util/errors.js";
import { currentState } from "./answers.js";

export type Listed = Omit<ListedStream, "kind" | "status" | "summary"> &
  (
    | ({ kind: "plan"; status: PlanStatus } & PlanSummary)
    | ({ kind: "scope"; status: ScopeStatus } & ScopeSummary)
  );

/** Stores the requests and statuses that time alone, or a process's death, has brought about. */
export async function raiseDueRequests(deps: Deps): Promise<void> {
  const { driver } = deps.journal;
  for (const holder of await driver.read(lapsedHolders(driver.dialect)))
    await driver.write(markAbandoned(holder), false);
  for (const { id } of await driver.read(dueStreams(deps.clock()))) {
    try {
      const state = await currentState(deps, id);
      await deps.journal.commit([state], (transaction) => transaction.also(relist(state, transaction.now)), {
        durable: false,
      });
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      deps.logger.warn({ id }, `Plan ${id} may owe its clean-up. ${error.message}`);
    }
  }
}

export async function list(deps: Deps, filter: ListFilter<PlanStatus | ScopeStatus>): Promise<Listed[]> {
  await raiseDueRequests(deps);
  const listed = await deps.journal.driver.read(listStreams(filter, deps.clock()));
  return listed.map(({ summary, ...row }) => ({ ...row, ...(summary as object) }) as Listed);
}
