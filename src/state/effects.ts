import { hash } from "node:crypto";
import type { Divergence } from "../divergence/divergence.js";
import { onceIdentityOf } from "../divergence/once.js";
import type { EarlierCall } from "../divergence/step-states.js";
import { identityOf } from "../divergence/usage.js";
import type { Call } from "../plan/call.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { Effect, EffectChange, Standing } from "../store/effects.js";
import { durationMs } from "../util/duration.js";
import { own } from "../util/json.js";
import { accountOf } from "./account.js";
import type { CallRecord } from "./call-record.js";

// How a call is known to other plans.

/** For how long a call of a tool without `once` counts as one that a plan may repeat. */
export const RECENT_MS = durationMs("30d");

export interface EffectKey {
  key: string;
  /** For a tool's `once`: the hash of the whole call. */
  identity?: string;
}

type Sent = Pick<Call, "args" | "reversibility"> & Partial<Pick<Call, "unknownArgs">>;

/** A hash that is short enough for an index, and for any service's idempotency key. Each environment and tenant has its own. */
export function keyIn({ environment, tenant }: ResolvedPlan, text: string): string {
  const place = tenant === undefined ? environment : JSON.stringify([environment, tenant]);
  return hash("sha256", `${place}\n${text}`).slice(0, 32);
}

/** Undefined for a call that may be made any number of times, or that is not known well enough. */
export function effectKeyOf(resolved: ResolvedPlan, tool: string, call: Sent): EffectKey | undefined {
  const pin = own(resolved.tools, tool);
  if (call.reversibility === "reversible" || pin?.fetches) return undefined;
  const once = onceIdentityOf(tool, pin?.once, call);
  const isWhole = !call.unknownArgs?.length;
  if (once === undefined && (call.reversibility !== "irreversible" || !isWhole)) return undefined;
  const identity = isWhole ? keyIn(resolved, identityOf(tool, call.args)) : "";
  return once === undefined ? { key: identity } : { key: keyIn(resolved, once), identity };
}

/** The key of the call that a request is about. */
export function effectKeyIn(
  { tool, args, reversibility, later }: Divergence,
  resolved: ResolvedPlan,
): EffectKey | undefined {
  return args && reversibility && effectKeyOf(resolved, tool, { args, reversibility, unknownArgs: later });
}

function standingOf(call: CallRecord): Standing | undefined {
  const account = accountOf(call);
  // A result that broke its `expect`, such as a declined charge, does not show that the work is done.
  if (account === "made" && call.status !== "done") return "unsure";
  if (account === "refused") return undefined;
  if (account === "failed") return "unsure";
  return account === "skipped" ? call.doubt && "unsure" : account;
}

export function effectChangeOf(call: CallRecord, resolved: ResolvedPlan): EffectChange | undefined {
  if (own(resolved.tools, call.tool)?.fetches) return undefined;
  const whole = keyIn(resolved, identityOf(call.tool, call.args));
  const standing = standingOf(call);
  return {
    key: call.once?.key ?? whole,
    call: call.number,
    at: call.at,
    standing,
    holder: standing === "running" ? call.holder : undefined,
    identity: call.once && whole,
  };
}

const SUREST_FIRST: Standing[] = ["made", "running", "in-doubt", "unsure"];

/** The one of other plans' calls that says most: with `once` the surest, and otherwise the newest. */
export function telling(effects: readonly Effect[], { identity }: EffectKey): Effect | undefined {
  const rank = ({ standing }: Effect): number =>
    identity === undefined ? 0 : SUREST_FIRST.indexOf(standing);
  return effects
    .filter(({ standing }) => standing !== "undone")
    .sort((one, other) => rank(one) - rank(other) || other.at - one.at)[0];
}

const markOf = ({ plan, call, standing }: Effect): string => `${plan} ${call} ${standing}`;

/** Other plans' calls as they stand now, for a signature or an intent to hold. */
export function marksOf(effects: readonly Effect[]): string[] {
  return effects.map(markOf).sort();
}

/** Whether a call counts, and is news since `seen` was taken. That a call in doubt was given up is no news. */
export function isNews(mark: string, seen: readonly string[]): boolean {
  const forms = [mark, mark.replace(/ unsure$/, " in-doubt")];
  return !mark.endsWith(" undone") && !forms.some((form) => seen.includes(form));
}

export function unseen(effects: readonly Effect[], seen: readonly string[]): Effect[] {
  return effects.filter((effect) => isNews(markOf(effect), seen));
}

export function earlierCallOf({ plan, standing, identity }: Effect, key: EffectKey): EarlierCall {
  const differs = Boolean(key.identity && identity) && identity !== key.identity;
  const known = standing === "running" ? "in-doubt" : standing;
  return { plan, standing: known as EarlierCall["standing"], ...(differs && { differs }) };
}

/** Completes a sentence about a call. */
export function earlierWords({ plan, standing, differs }: EarlierCall): string {
  const sent = `sent by plan ${plan}${differs ? ", with other values beside those of its once" : ""}`;
  if (standing === "made") return sent;
  return standing === "in-doubt"
    ? `${sent}, where its outcome was in doubt; that plan answers for it`
    : `${sent}, where it failed and may have had an effect`;
}
