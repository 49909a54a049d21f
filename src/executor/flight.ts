import { setTimeout as sleep } from "node:timers/promises";
import { countedArguments } from "../authorizer/scope-fit.js";
import { ExpressionError } from "../plan/expression.js";
import { secretOf, secretPlaceholder } from "../plan/secret-reference.js";
import { maskFields } from "../policy/mask.js";
import type { CallRecord } from "../state/call-table.js";
import type { IntentEvent, OutcomeEvent } from "../state/events.js";
import type { PlanState } from "../state/plan-state.js";
import type { Transaction } from "../store/journal.js";
import type { ToolProgress } from "../tools/define-tool.js";
import { durationMs } from "../util/duration.js";
import { NothingHappenedError } from "../util/errors.js";
import { jsonEqual, type Json, type JsonObject } from "../util/json.js";
import type { Pass } from "./invoker.js";
import type { Allowed } from "./judge.js";
import type { Session } from "./session.js";
import type { Reply } from "./tool-result.js";

/** A call whose intent is in the journal. */
export interface Flight {
  record: CallRecord;
  allowed: Pick<Allowed, "call" | "masked">;
  /** When the call was last known to be this process's, on a clock that keeps running while it is suspended. */
  ownedAt: number;
}

export interface Landing {
  record: CallRecord;
  outcome: OutcomeEvent;
  content?: JsonObject[] | undefined;
}

export interface FlightOptions {
  /** Stops retrying and waiting. It never cuts a call short. */
  signal?: AbortSignal | undefined;
  onProgress?: ((update: ToolProgress) => void) | undefined;
}

const LONGEST_SLEEP_MS = 500;
export const RETRY_DELAYS_MS = [100, 400];

export function intentOf(
  { call, step, element, exception, authority }: Allowed,
  holder: string,
): IntentEvent {
  return {
    type: "intent",
    tool: call.tool.name,
    args: call.args,
    reversibility: call.reversibility,
    step: step?.id,
    element,
    exception,
    authority,
    holder,
  };
}

/** Appends a call's intent, with the scope use that it reserves. */
export function depart(
  transaction: Transaction,
  session: Session,
  allowed: Allowed,
  extra?: Pick<IntentEvent, "rechecks" | "undoes" | "attempt">,
): Flight {
  const { state, scopes, holder } = session;
  const { allowance, authority, call } = allowed;
  if (allowance && authority.by === "scope") {
    transaction.append(scopes.get(authority.scope)!, {
      type: "used",
      entry: allowance.index,
      args: countedArguments(allowance, call.args),
      plan: state.id,
    });
  }
  transaction.append(state, extra ? { ...intentOf(allowed, holder), ...extra } : intentOf(allowed, holder));
  return { record: state.calls.unsettled.get(state.seq)!, allowed, ownedAt: session.committedAt };
}

export function departAgain(
  transaction: Transaction,
  session: Session,
  record: CallRecord,
  allowed: Allowed,
  reason: string,
): Flight {
  transaction.append(session.state, { type: "retried", call: record.number, holder: session.holder, reason });
  return { record, allowed, ownedAt: session.committedAt };
}

/** Whether the call is still this session's to finish. */
export function isOwn({ state, holder }: Session, { number }: CallRecord): boolean {
  const current = state.calls.unsettled.get(number);
  return current?.status === "running" && current.holder === holder;
}

/** Why a result breaks its step's `expect`, if it does. */
export function unmetExpectation(state: PlanState, record: CallRecord, result: Json): string | undefined {
  const step = state.calls.stepOf(record);
  if (!step?.expect || record.undoes !== undefined) return undefined;
  if (record.rechecks !== undefined && jsonEqual(state.calls.guards.get(record.rechecks)?.accepted, result))
    return undefined;
  try {
    const bindings =
      record.element === undefined
        ? state.progress.bindings
        : state.progress.bindingsOf(step.block, record.element);
    return step.expect.test(bindings, result) ? undefined : `\`${step.expect.source}\` is false`;
  } catch (error) {
    if (error instanceof ExpressionError) return error.message;
    throw error;
  }
}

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

export function passOf(
  session: Session,
  { record, allowed }: Omit<Flight, "ownedAt">,
  options: FlightOptions = {},
): Pass {
  const { state, deps } = session;
  const { number } = record;
  const { masked, call } = allowed;
  const step = state.calls.stepOf(record);
  let secrets: Pass["secrets"];
  for (const { path, constraint } of step?.envelope.secrets.length ? step.envelope.leaves : []) {
    const name = secretOf(constraint);
    const isListed = name !== undefined && call.tool.sensitive?.[path[0]!]?.includes(name);
    if (isListed && record.args[path[0]!] === secretPlaceholder(name))
      secrets = { ...secrets, [path[0]!]: name };
  }
  return {
    tool: call.tool,
    args: record.args,
    isWrite: record.reversibility !== "reversible",
    idempotencyKey: `${state.id}-${number}`,
    masked,
    secrets,
    planId: state.id,
    step: record.step,
    save: (data) => saveForUndo(session, record, data, masked),
    progress: (update) => {
      options.onProgress?.(update);
      deps.onProgress({ ...update, id: state.id, call: number });
    },
  };
}

export function landingOf(session: Session, record: CallRecord, reply: Reply): Landing {
  const call = record.number;
  if (reply.status !== "done")
    return {
      record,
      outcome: {
        type: "outcome",
        call,
        status: reply.status,
        error: reply.error,
        mayStillArrive: reply.mayStillArrive,
      },
    };
  const { result, raw, omitted, content } = reply;
  const needsRaw = raw !== undefined && record.reversibility === "undoable" && record.undoes === undefined;
  const vaulted = needsRaw ? session.deps.vault.encrypt(raw) : undefined;
  const step = session.state.calls.stepOf(record);
  // A read is made for its result, and null would pass for "nothing was found".
  if (omitted !== undefined && record.reversibility === "reversible" && (!step || step.isNamed))
    return landingOf(session, record, {
      status: "not-done",
      error: `it ran, and its result could not be kept: ${omitted}`,
    });
  const unexpected = unmetExpectation(session.state, record, result);
  return {
    record,
    content,
    outcome: { type: "outcome", call, status: "done", result, omitted, vaulted, unexpected },
  };
}

/**
 * Calls `send` unless another process has taken the call over. A process that was suspended or blocked
 * after its commit asks the store again, and nothing is awaited between looking at the clock and sending.
 */
export async function sendIfOwn(
  session: Session,
  flight: Flight,
  send: () => Promise<Reply>,
): Promise<Reply> {
  while (Date.now() - flight.ownedAt > session.lease.durationMs / 4) {
    const confirm = (): boolean => {
      flight.ownedAt = session.committedAt;
      return isOwn(session, flight.record);
    };
    if (!(await session.commit(confirm, false).catch(() => false)))
      return { status: "not-done", error: "the run was interrupted before the call was sent" };
  }
  return send();
}

/** A failed attempt speaks only for itself, and not for an earlier one of an idempotent call. */
function afterEarlier(reply: Reply, doubt: CallRecord["doubt"]): Reply {
  return reply.status === "done" || reply.status === "unknown" || !doubt
    ? reply
    : { ...reply, status: doubt };
}

/** Makes a call, again where that is safe, and gives its outcome for the caller to store. */
export async function fly(session: Session, flight: Flight, options: FlightOptions = {}): Promise<Landing> {
  const { record } = flight;
  const { idempotent } = flight.allowed.call.tool;
  const wait = session.state.calls.stepOf(record)?.source.wait;
  const deadline = wait ? performance.now() + durationMs(wait.timeout) : 0;
  let doubt = idempotent ? record.doubt : undefined;

  for (let attempt = 0; ; attempt++) {
    const reply = afterEarlier(
      await sendIfOwn(session, flight, () => session.deps.gate.execute(passOf(session, flight, options))),
      doubt,
    );
    if (reply.status === "failed" || reply.status === "unknown") doubt = reply.status;
    const landing = landingOf(session, record, reply);
    const reason = landing.outcome.unexpected ?? landing.outcome.error;
    if (reason === undefined) return landing;

    const isRepeatable = reply.status === "not-done" || (reply.status !== "done" && idempotent);
    const timeLeft = deadline - performance.now();
    const pollDelay = wait && timeLeft > 0 ? Math.min(durationMs(wait.every), timeLeft) : undefined;
    const delay = wait ? pollDelay : isRepeatable ? RETRY_DELAYS_MS[attempt] : undefined;
    if (delay === undefined) return landing;
    if (await prepareRetry(session, flight, reason, delay, options.signal)) continue;
    // A wait that was cut short has not failed, and must not set off a rollback.
    return wait
      ? {
          record,
          outcome: {
            type: "outcome",
            call: record.number,
            status: "not-done",
            error: reason,
            interrupted: true,
          },
        }
      : landing;
  }
}

async function prepareRetry(
  session: Session,
  flight: Flight,
  reason: string,
  delayMs: number,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const { record } = flight;
  const isWanted = ({ now }: Transaction): boolean => {
    const { state } = session;
    return (
      !state.ended &&
      !state.isExpired(now) &&
      (!state.stopping || state.calls.stepOf(record)?.isCompensation === true) &&
      isOwn(session, record)
    );
  };
  try {
    // A long wait looks at the journal now and then, so that a cancel does not have to outlast it.
    for (const until = performance.now() + delayMs; ;) {
      const left = until - performance.now();
      await sleep(Math.min(left, LONGEST_SLEEP_MS), undefined, { signal });
      if (left <= LONGEST_SLEEP_MS) break;
      if (!(await session.commit(isWanted, false))) return false;
    }
    return await session.commit((transaction) => {
      const { judge, scopes } = session;
      const decision = isWanted(transaction) ? judge.again(record, transaction.now, scopes) : undefined;
      if (decision?.verdict === "allow")
        flight.ownedAt = departAgain(transaction, session, record, decision, reason).ownedAt;
      return decision?.verdict === "allow";
    }, record.reversibility !== "reversible");
  } catch {
    // Whether interrupted or unable to write, the last attempt's outcome stands.
    return false;
  }
}
