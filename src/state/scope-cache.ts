import QuickLRU from "quick-lru";
import type { Journal } from "../store/journal.js";
import { memoFor } from "../util/maps.js";
import { loadScope } from "./load.js";
import type { ScopeState } from "./scope-state.js";

const loadedBy = memoFor((_journal: Journal) => new QuickLRU<string, ScopeState>({ maxSize: 1000 }));

/**
 * A scope as one state for all the plans of this process, so that each folds only the uses that are new. What it
 * holds may be behind until a commit, which locks it, brings it up to date.
 */
export async function sharedScope(store: { journal: Journal }, id: string): Promise<ScopeState> {
  const loaded = loadedBy(store.journal);
  const known = loaded.get(id);
  if (known && !known.needsReload) return known;
  const scope = await loadScope(store, id);
  loaded.set(id, scope);
  return scope;
}
