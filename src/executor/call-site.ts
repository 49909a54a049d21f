import type { Permit } from "../authorizer/authorize.js";
import { maskFields } from "../policy/mask.js";
import { idempotencyKeyOf, type CallRecord } from "../state/call-record.js";
import type { Transaction } from "../store/commit.js";
import { NothingHappenedError } from "../util/errors.js";
import type { Json } from "../util/json.js";
import { isOwn } from "./intent.js";
import type { Caller, CallSite } from "./invoker.js";
import type { Session } from "./session.js";

/** A handler awaits this before it acts, so if it fails, nothing has happened. */
async function saveForUndo(
  session: Session,
  record: CallRecord,
  data: Json,
  masked: ReadonlySet<string>,
): Promise<void> {
  const { secrets, vault } = session.deps;
  const isPrivate = secrets.appearIn(data) || maskFields(data, masked) !== data;
  const saved = isPrivate ? { vaulted: vault.encrypt(data) } : { data };
  const store = (transaction: Transaction): boolean => {
    if (isOwn(session, record))
      transaction.append(session.state, { type: "saved", call: record.number, ...saved });
    return isOwn(session, record);
  };
  if (await session.commitWithRetry(store).catch(() => false)) return;
  throw new NothingHappenedError("what its undo needs could not be stored");
}

export function callSiteOf(
  session: Session,
  record: CallRecord,
  { attempt, allowed }: Permit,
  { onProgress, host }: Caller = {},
): CallSite {
  const { id, resolved } = session.state;
  const maySave = attempt.kind !== "undo" && attempt.kind !== "reconcile";
  return {
    idempotencyKey: idempotencyKeyOf(id, record),
    planId: id,
    owner: resolved,
    host,
    save: maySave ? (data) => saveForUndo(session, record, data, allowed.masked) : undefined,
    progress: (update) => {
      onProgress?.(update);
      session.deps.emitter.emit({ type: "progress", ...update, id, call: record.number });
    },
  };
}
