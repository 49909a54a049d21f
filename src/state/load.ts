import type { Head, Journal } from "../store/journal.js";
import { InputError } from "../util/errors.js";
import { PlanState } from "./plan-state.js";
import { ScopeState } from "./scope-state.js";

interface Store {
  journal: Journal;
}

export type AnyState = PlanState | ScopeState;

export function emptyState(storeId: string, { kind, id }: Pick<Head, "kind" | "id">): AnyState {
  return kind === "scope" ? ScopeState.empty(storeId, id) : PlanState.empty(storeId, id);
}

export function notFound(id: string): InputError {
  return new InputError(
    `There is no plan or scope ${JSON.stringify(id)} in this store. \`asplanned list\` shows what there is.`,
  );
}

export async function findHead({ journal }: Store, id: string): Promise<Head> {
  const head = typeof id === "string" ? await journal.head({ id }) : undefined;
  if (!head) throw notFound(id);
  return head;
}

/** Folds a journal, checking its chain. Signatures are checked by `Trust.verify`. */
export async function loadState(deps: Store, id: string): Promise<AnyState> {
  const head = await findHead(deps, id);
  const state = emptyState(deps.journal.id, head);
  await deps.journal.load(state, head);
  return state;
}

export async function loadPlan(deps: Store, id: string): Promise<PlanState> {
  const state = await loadState(deps, id);
  if (state.kind === "scope") throw new InputError(`${id} is a scope, not a plan.`);
  return state;
}

export async function loadScope(deps: Store, id: string): Promise<ScopeState> {
  const state = await loadState(deps, id);
  if (state.kind === "plan") throw new InputError(`${id} is a plan, not a scope.`);
  return state;
}
