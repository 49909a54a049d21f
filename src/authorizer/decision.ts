import type { Block, CallStep } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import type { Misfit, Placement } from "../divergence/placement.js";
import type { Readiness } from "../divergence/readiness.js";
import type { EarlierCall } from "../divergence/step-states.js";
import type { Call } from "../plan/call.js";
import type { FreeFetches } from "../plan/free-fetches.js";
import type { ReadFile } from "../plan/pinned-file.js";
import type { Setting } from "../plan/resolved-plan.js";
import type { Contracts } from "../plan/tool-contract.js";
import type { Policy } from "../policy/policy.js";
import type { CallRecord } from "../state/call-record.js";
import type { AuthorizedBy, RunMode } from "../state/events.js";
import type { PlanState } from "../state/plan-state.js";
import type { Allowance, ScopeState } from "../state/scope-state.js";
import type { Effects } from "../store/effects.js";

// What the authorizer is asked, what it knows, and what it answers.

/** Every reason for which a tool's handler may be entered. */
export type Attempt =
  /** A call of one of the plan's steps, at the place that the scheduler or the matcher proposes. */
  | { kind: "step"; call: Call; placement: Placement }
  /** A read that no step names: one of the plan's free reads, or a read before there is a plan. */
  | { kind: "read"; call: Call }
  /** A step's read in a dry run, which needs no approval. */
  | { kind: "preview"; call: Call; step: CallStep }
  /** A journalled call, again. `hadNoEffect` tells how the last attempt ended, of a call that is still running. */
  | { kind: "retry"; record: CallRecord; hadNoEffect?: boolean; attemptId?: string | undefined }
  /** A precondition's read, again after a pause. */
  | { kind: "recheck"; record: CallRecord }
  | { kind: "undo"; record: CallRecord; hadNoEffect?: boolean }
  | { kind: "reconcile"; record: CallRecord };

interface CommonFacts {
  readonly now: number;
  readonly tools: Contracts;
  readonly policy: Policy;
  readonly readFile: ReadFile;
  readonly fetches?: Pick<FreeFetches, "allows"> | undefined;
}

/** The facts of a run. The caller has verified the journals' chains and signatures, and holds their locks. */
export interface Facts extends CommonFacts {
  readonly kind: "plan";
  readonly state: PlanState;
  readonly scopes: ReadonlyMap<string, ScopeState>;
  /** What other plans have sent, as far as it has been looked up under the store's lock. */
  readonly effects: Pick<Effects, "get">;
  /** The agent and environment as they are now. */
  readonly setting: Setting;
  /** Who asks: the name on its lease, and how it has the run. */
  readonly holder: string;
  readonly mode: RunMode;
  /** How many of a block's elements are under way, and put off until a person has answered. */
  readonly setAside?: ((block: Block) => number) | undefined;
}

/** The facts where no plan is approved. */
export interface NoPlanFacts extends CommonFacts {
  readonly kind: "no-plan";
  readonly calls: number;
  readonly maxCalls: number;
}

export interface Allowed {
  readonly kind: "allow";
  readonly call: Call;
  /** Absent for a read that no step names. */
  readonly placement: Placement | undefined;
  readonly authorizedBy: AuthorizedBy;
  /** The scope entry that the call uses up. */
  readonly allowance?: Allowance | undefined;
  /** Lower-case names of the fields to hide in the result. */
  readonly masked: ReadonlySet<string>;
}

/** Why a run takes no call at all. */
export type Closure = "unapproved" | "waiting" | "over" | "busy";

export type Refusal =
  /** `diverge` needs an amendment, and `resend` repeats a call that was made. */
  | Misfit
  /** The policy forbids it, and no approval helps. */
  | { kind: "deny"; divergence: Divergence }
  | { kind: "invalid"; reason: string }
  | { kind: "not-ready"; readiness: Exclude<Readiness, "ready"> }
  /** A precondition must be read again first. */
  | { kind: "stale" }
  /** An idempotent call may or may not have happened, and must be sent again first. */
  | { kind: "in-doubt"; record: CallRecord }
  /** What other plans have sent under this key must be looked up first. */
  | { kind: "unread"; key: string }
  /** Another plan is making a call with the same `once` values now. */
  | { kind: "contended" }
  /** Another plan has sent it, so it is left out. */
  | { kind: "repeat"; earlier: EarlierCall; call: Call; placement: Placement | undefined }
  | { kind: "closed"; closure: Closure }
  /** Only a person may have this call made, or made again. */
  | { kind: "unsigned"; reason: string; seen?: string[] };

export type Decision = Allowed | Refusal;
