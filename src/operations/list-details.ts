import type { Deps } from "../deps.js";
import { scopeChanges, type ScopeChange } from "../inventory/scope-changes.js";
import { MASKED } from "../plan/masked-text.js";
import type { AskedAmount } from "../state/asked-amounts.js";
import type { ShownDetails } from "../state/details.js";
import { loadScope, loadState } from "../state/load.js";
import type { ScopeState } from "../state/scope-state.js";
import { fillDetails, NO_DETAILS, withoutDetails } from "../store/details.js";
import type { Details } from "../store/stream.js";
import { PATIENCE_MS } from "../tools/toolbox.js";
import { InfrastructureError, messageOf, RefusedError } from "../util/errors.js";
import type { Json, JsonObject } from "../util/json.js";
import { memoFor } from "../util/maps.js";

// What a list's rows hold beyond their summaries.

/** The inbox lists every second, and must not start a broken server that often. */
const RELOAD_TOOLS_MS = 30_000;

/** Works out the details of rows that an earlier version stored, and stores them. */
export async function fillInDetails(deps: Deps, ids: readonly string[]): Promise<Map<string, Details>> {
  const found = new Map<string, Details>();
  for (const id of ids) {
    try {
      found.set(id, (await loadState(deps, id)).listing(0).details!());
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      deps.logger.warn({ id }, `A list's filters cannot find ${id}. ${error.message}`);
      found.set(id, { ...NO_DETAILS, texts: [id] });
    }
  }
  if (found.size > 0) await deps.journal.driver.write(fillDetails(found), false);
  return found;
}

export async function fillInAllDetails(deps: Deps): Promise<void> {
  for (let isDone = false; !isDone;) {
    const rows = await deps.journal.driver.read(withoutDetails());
    isDone =
      (
        await fillInDetails(
          deps,
          rows.map(({ id }) => id),
        )
      ).size === 0;
  }
}

/** What a plan's row shows of its values. Each is hidden if a mask of one of the plan's tools names it, or a name that it is tied to. */
export function shownValues(
  { maskOf, secrets }: Deps,
  { params = [], amounts = [], tools = {} }: ShownDetails,
): { params: JsonObject; amounts: AskedAmount[] } {
  const masks = Object.keys(tools)
    .map((tool) => maskOf(tool, tools))
    .filter((mask) => !mask.isEmpty);
  const isMasked = (path: string): boolean =>
    masks.some((mask) => mask.byPath({ [path]: null })[path] === MASKED);
  const shown = params.map(({ name, value, feeds }): [string, Json] => [
    name,
    [name, ...feeds].some(isMasked)
      ? MASKED
      : secrets.hide(masks.reduce((rest, mask) => mask.value(rest), value)),
  ]);
  return {
    params: Object.fromEntries(shown),
    amounts: amounts.flatMap(({ tiedTo, ...amount }) => (tiedTo.some(isMasked) ? [] : amount)),
  };
}

export interface ScopeStanding {
  /** For an approved scope: why it, or its entries for one tool, no longer apply. Absent while all of it does. */
  outdated?: ScopeChange[];
  /** Why that cannot be told. */
  unchecked?: string;
}

/** By scope. */
const lastFaultsOf = memoFor((_deps: Deps) => new Map<string, { message: string; until: number }>());

/** Why the scope's tools cannot be loaded, or "" once they are. */
async function loadTools(deps: Deps, { id, resolved }: ScopeState): Promise<string> {
  const fault = lastFaultsOf(deps).get(id);
  if (fault && deps.clock() < fault.until) return fault.message;
  try {
    await deps.toolbox.require(Object.keys(resolved.tools), PATIENCE_MS.wanted);
    return "";
  } catch (error) {
    lastFaultsOf(deps).set(id, { message: messageOf(error), until: deps.clock() + RELOAD_TOOLS_MS });
    return messageOf(error);
  }
}

export async function scopeStanding(deps: Deps, id: string): Promise<ScopeStanding> {
  try {
    const scope = await loadScope(deps, id);
    const fault = await loadTools(deps, scope);
    if (fault) return { unchecked: `the tools cannot be loaded: ${fault}` };
    const changes = scopeChanges(deps, scope);
    const outdated = changes.map((change) => ({ ...change, message: deps.secrets.hideIn(change.message) }));
    return outdated.length > 0 ? { outdated } : {};
  } catch (error) {
    if (error instanceof InfrastructureError) throw error;
    return { outdated: [{ message: messageOf(error) }] };
  }
}
