import { fingerprintOf } from "../approvals/signature.js";
import type { Approver } from "../approvals/trust.js";
import type { Deps } from "../deps.js";
import { loadState, type AnyState } from "../state/load.js";
import { listStreams } from "../store/listings.js";
import { InputError } from "../util/errors.js";
import { fillInAllDetails } from "./list-details.js";

export interface Retirement {
  /** Takes the place of the key's entry in `approvers`. */
  approver: Approver;
  /** The plans and scopes that the key has signed and that may still make calls, with their part of `keeps`. */
  open: { id: string; kind: AnyState["kind"]; status: string; title: string; keeps: string[] }[];
}

const FINAL = new Set(["completed", "undone", "revoked"]);

/** A started plan that has expired may still owe its clean-up, or have a call in doubt. */
function isOpen(state: AnyState, now: number): boolean {
  return !state.ended && (!state.isExpired(now) || (state.kind === "plan" && state.hasStarted));
}

/** The entry that retires a key and lets what it has signed so far go on. It changes nothing. */
export async function retirementOf(deps: Deps, signer: string): Promise<Retirement> {
  const { trust, journal, config } = deps;
  const now = deps.clock();
  const keys = trust.keysOf(signer);
  const [entry, another] = (config.approvers ?? []).filter(
    ({ publicKey, retired }) => keys.includes(publicKey) && retired === undefined,
  );
  if (!entry)
    throw new InputError(`approvers lists no key of ${JSON.stringify(signer)} that is not retired.`);
  if (another) throw new InputError(`${signer} has several keys. Give the public key of the one to retire.`);

  await fillInAllDetails(deps);
  const filter = { signers: [entry.publicKey], limit: Number.MAX_SAFE_INTEGER };
  const open: Retirement["open"] = [];
  for (const { id, kind, status } of await journal.driver.read(
    listStreams(filter, now, journal.driver.dialect),
  )) {
    const state = FINAL.has(status) ? undefined : await loadState(deps, id);
    if (!state || !isOpen(state, now)) continue;
    const keeps = [...state.grants.flatMap(({ signatures }) => signatures), ...state.signatures]
      .filter(({ statement }) => statement.publicKey === entry.publicKey)
      .map(fingerprintOf);
    const title = state.kind === "plan" ? state.resolved.document.goal : state.resolved.document.scope;
    open.push({ id, kind, status, title, keeps });
  }
  const keeps = [...new Set(open.flatMap((each) => each.keeps))];
  return { approver: { ...structuredClone(entry), retired: new Date(now).toISOString(), keeps }, open };
}
