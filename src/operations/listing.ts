import { awaits } from "../approvals/awaited.js";
import { parseUser, type User } from "../approvals/user.js";
import type { Deps } from "../deps.js";
import type { AskedAmount } from "../state/asked-amounts.js";
import { paramTexts, type ShownDetails } from "../state/details.js";
import type { PlanSummary } from "../state/listing.js";
import type { ScopeStatus, ScopeSummary } from "../state/scope-state.js";
import type { PlanStatus } from "../state/status.js";
import { searchForm } from "../store/details.js";
import { relist } from "../store/entries.js";
import { lapsedHolders, markAbandoned } from "../store/leases.js";
import { dueStreams, listStreams, PAGE_SIZE, type ListedStream, type ListFilter } from "../store/listings.js";
import { InputError, RefusedError } from "../util/errors.js";
import type { JsonObject } from "../util/json.js";
import { optionalName } from "../util/names.js";
import { currentState } from "./answers.js";
import {
  fillInAllDetails,
  fillInDetails,
  scopeStanding,
  shownValues,
  type ScopeStanding,
} from "./list-details.js";

export type Listed = Pick<ListedStream, "id" | "tenant" | "waiting" | "createdAt" | "expiresAt"> & {
  requester: string;
  signedBy: string[];
} & (
    | ({
        kind: "plan";
        status: PlanStatus;
        params: JsonObject;
        amounts: AskedAmount[];
        key: string | undefined;
      } & PlanSummary)
    | ({ kind: "scope"; status: ScopeStatus } & ScopeSummary & ScopeStanding)
  );

export interface Filter extends ListFilter<PlanStatus | ScopeStatus> {
  /** Only the requests that this user's signature would take further, in the user's tenant. */
  waitingFor?: User | undefined;
}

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

function checkTexts(filter: Filter): void {
  for (const key of ["text", "key", "tool", "signer", "requester", "conversation"] as const)
    if (filter[key] !== undefined && typeof filter[key] !== "string")
      throw new InputError(`${key} must be text.`);
}

function entryOf(deps: Deps, row: ListedStream, filter: Filter): Listed {
  const { summary, details: stored, key: storedKey, hasTextAsKey, ...rest } = row;
  const details = stored as ShownDetails;
  const signedBy = [...new Set(details.signers?.map((signer) => deps.trust.nameOf(signer)))];
  const entry = { ...rest, ...(summary as object), requester: details.requester?.name ?? "", signedBy };
  if (row.kind === "scope") return entry as Listed;
  // Version 0.1.0 stored only a key's hash. A filter that finds such a row has told the key.
  const key = storedKey ?? filter.key ?? (hasTextAsKey ? filter.text : undefined);
  return { ...entry, ...shownValues(deps, details), key: key && deps.secrets.hideIn(key) } as Listed;
}

/** The store searches values before they are masked. A match that a reader cannot see would give a masked value away. */
function shows(entry: Listed, text: string): boolean {
  const texts =
    entry.kind === "plan"
      ? [
          entry.goal,
          entry.key ?? "",
          ...Object.entries(entry.params).flatMap(([name, value]) => paramTexts(name, value)),
        ]
      : [entry.name, entry.purpose ?? ""];
  return [entry.id, ...texts].some((each) => searchForm(each).includes(searchForm(text)));
}

async function readPage(deps: Deps, filter: Filter): Promise<ListedStream[]> {
  const { driver } = deps.journal;
  const signers = filter.signer === undefined ? undefined : deps.trust.keysOf(filter.signer);
  const rows = await driver.read(listStreams({ ...filter, signers }, deps.clock(), driver.dialect));
  const filled = await fillInDetails(
    deps,
    rows.filter(({ details }) => !details).map(({ id }) => id),
  );
  return rows.map((row) => ({ ...row, details: row.details ?? filled.get(row.id)!.shown }));
}

export async function list(deps: Deps, given: Filter): Promise<Listed[]> {
  checkTexts(given);
  const user = given.waitingFor === undefined ? undefined : parseUser("waitingFor", given.waitingFor);
  const tenant = optionalName("tenant", given.tenant) ?? user?.tenant;
  if (tenant !== (user?.tenant ?? tenant)) return [];
  const filter = { ...given, tenant, waiting: user ? true : given.waiting };
  const { text, tool, signer, requester, limit = PAGE_SIZE } = filter;
  await raiseDueRequests(deps);
  if (text || (tool ?? signer ?? requester) !== undefined) await fillInAllDetails(deps);

  const found: Listed[] = [];
  for (let { before } = filter, isFull = true; isFull;) {
    const page = await readPage(deps, { ...filter, before });
    for (const row of page) {
      if (user && !awaits(deps.trust, row.details as ShownDetails, user, deps.clock())) continue;
      const entry = entryOf(deps, row, filter);
      if (found.length < limit && (!text || shows(entry, text))) found.push(entry);
    }
    before = page.at(-1)?.id;
    isFull = page.length === limit && found.length < limit;
  }
  for (const entry of found)
    if (entry.kind === "scope" && entry.status === "approved")
      Object.assign(entry, await scopeStanding(deps, entry.id));
  return found;
}
