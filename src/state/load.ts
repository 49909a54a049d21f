import { InputError } from "../util/errors.js";
import type { Head, Journal } from "../store/journal.js";
import { listStreams } from "../store/listings.js";
import { PlanState } from "./plan-state.js";
import { ScopeState } from "./scope-state.js";
import type { Trust } from "../approvals/trust.js";

/** What is needed to take a decision and record it. */
export interface Desk {
  journal: Journal;
  trust: Trust;
  clock(this: void): number;
  /** How long a signature lasts by default, and how long a request waits. */
  approvalMs: number;
  requestMs: number;
  /** Requests an hour past which approvers are over their budget. */
  requestsPerHour: number;
}

export type AnyState = PlanState | ScopeState;

export function emptyState(storeId: string, { kind, id }: Pick<Head, "kind" | "id">): AnyState {
  return kind === "scope" ? new ScopeState(storeId, id) : new PlanState(storeId, id);
}

export async function findHead({ journal }: Desk, id: string): Promise<Head> {
  const head = typeof id === "string" ? await journal.head({ id }) : undefined;
  if (!head)
    throw new InputError(
      `There is no plan or scope ${JSON.stringify(id)} in this store. \`asplanned list\` shows what there is.`,
    );
  return head;
}

/** Folds a journal, checking its chain. Signatures are checked by `Trust.verify`. */
export async function loadState(desk: Desk, id: string): Promise<AnyState> {
  const head = await findHead(desk, id);
  const state = emptyState(desk.journal.id, head);
  await desk.journal.load(state, head);
  return state;
}

export async function loadPlan(desk: Desk, id: string): Promise<PlanState> {
  const state = await loadState(desk, id);
  if (state.kind === "scope") throw new InputError(`${id} is a scope, not a plan.`);
  return state;
}

export async function loadScope(desk: Desk, id: string): Promise<ScopeState> {
  const state = await loadState(desk, id);
  if (state.kind === "plan") throw new InputError(`${id} is a plan, not a scope.`);
  return state;
}

/** The scopes that are signed and current. One that does not verify is passed to `onFault`, and grants nothing. */
export async function activeScopes(desk: Desk, onFault: (error: unknown) => void): Promise<ScopeState[]> {
  const listed = await desk.journal.driver.read(
    listStreams({ kind: "scope", status: "approved", limit: 10_000 }, desk.clock()),
  );
  const scopes: ScopeState[] = [];
  for (const { id } of listed.toReversed()) {
    try {
      const scope = await loadScope(desk, id);
      desk.trust.verify(scope);
      scopes.push(scope);
    } catch (error) {
      onFault(error);
    }
  }
  return scopes;
}
