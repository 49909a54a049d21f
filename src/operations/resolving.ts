import { checkAnswer } from "../approvals/decide.js";
import { checkResult } from "../approvals/given-result.js";
import { checkTenant } from "../approvals/signatory.js";
import type { Deps } from "../deps.js";
import type { AnyState } from "../state/load.js";
import type { Answer } from "../state/statement.js";
import { InputError, RefusedError } from "../util/errors.js";
import { listed } from "../util/words.js";
import { answer, copyResult, currentState, type ResolveOptions } from "./answers.js";

export interface ResolveCallsOptions extends Omit<ResolveOptions, "call"> {
  /** Calls of the request, by number. Default: all of them. */
  call?: number | readonly number[] | undefined;
  /** Calls of the request, by their row in a list, from 1. */
  row?: number | readonly number[] | undefined;
}

function callOfRow(state: AnyState, row: number): number {
  const rows = (state.request?.divergences ?? []).filter(
    ({ step = "" }) => state.kind === "plan" && state.plan.blockOf.get(step)?.forEach,
  );
  const calls = rows.flatMap(({ element, call }) => (element === row - 1 ? call! : []));
  if (calls.length === 1) return calls[0]!;
  if (calls.length > 1)
    throw new InputError(
      `Row ${row} has calls ${listed(calls.map(String))} in the request. Name one with --call.`,
    );
  const held = rows.map(({ element }) => String(element! + 1));
  throw new InputError(
    `Row ${row} is not in the request, which holds ${held.length > 0 ? `row ${listed(held, 10)}` : "no rows"}.`,
  );
}

/** One answer for each call that is named, or else one for the whole request. */
function answersOf(
  deps: Deps,
  state: AnyState,
  { action, call, row, result }: ResolveCallsOptions,
): Answer[] {
  const named = [[call ?? []].flat(), [row ?? []].flat().map((each) => callOfRow(state, each))].flat();
  const calls = call === undefined && row === undefined ? [undefined] : [...new Set(named)];
  if (calls.length === 0) throw new InputError("The list of calls or rows is empty.");
  if (result !== undefined && action !== "done") throw new InputError("A result goes only with done.");
  if (result !== undefined && calls.length > 1)
    throw new InputError("A result belongs to one call. Name only that one.");
  return calls.map((number) => {
    const given: Answer = { action, ...(number !== undefined && { call: number }) };
    if (result === undefined) return given;
    const { tool = "" } =
      state.request?.divergences.find((each) => each.call === (number ?? each.call)) ?? {};
    const masked = deps.maskOf(tool, state.resolved.tools).value(copyResult(result));
    return { ...given, result: deps.secrets.hide(masked) };
  });
}

/** The digest under which a call that was reviewed now waits. Each answer makes a new request of the calls that are left. */
function digestNow(before: AnyState, now: AnyState, call: number): string {
  const attemptsIn = (state: AnyState): number | undefined =>
    state.kind === "plan" ? state.calls.unsettled.get(call)?.attempts : undefined;
  if (now.request?.divergences.some((each) => each.call === call) && attemptsIn(now) === attemptsIn(before))
    return now.request.digest;
  throw new RefusedError(
    "state",
    `The calls before call ${call} are resolved, but it no longer waits as it was reviewed.`,
  );
}

export async function resolve(deps: Deps, id: string, options: ResolveCallsOptions): Promise<AnyState> {
  if (!["done", "retry", "skip"].includes(options.action))
    throw new InputError("The action must be done, retry or skip.");
  const reviewed = await currentState(deps, id);
  checkTenant(reviewed, options.as ?? {});
  if (reviewed.request && reviewed.request.type !== "outcome")
    throw new RefusedError("state", `No call of ${reviewed.kind} ${id} has an outcome in doubt.`);
  const [first, ...others] = answersOf(deps, reviewed, options);
  // A fault in a later answer is found before the first is signed.
  for (const given of others) {
    checkAnswer(reviewed, options.digest, given, deps.clock());
    if (reviewed.kind === "plan") checkResult(reviewed, given);
  }
  let state = await answer(deps, id, first!, options);
  for (const given of others)
    state = await answer(deps, id, given, { ...options, digest: digestNow(reviewed, state, given.call!) });
  return state;
}
