import type { Trust } from "../approvals/trust.js";
import type { Preview } from "../divergence/preview.js";
import type { Contracts } from "../plan/tool-contract.js";
import type { Budget } from "../policy/budget.js";
import type { PlanState } from "../state/plan-state.js";
import type { Repeat, Reviewed } from "../state/shown.js";
import type { Tracer } from "./provenance.js";
import type { RemainingWork } from "./remaining-work.js";
import type { SigningContext } from "./signing.js";

/** What a review may use in addition to the journal. Only `now` is required. */
export interface ReviewContext extends Reviewed {
  now: number;
  /** Reviews the amendment that `reject --skip` would sign. */
  skip?: boolean | undefined;
  /** Holds every row of each batch and of the preview, and not only the first. */
  allRows?: boolean | undefined;
  preview?: Preview | undefined;
  /** The calls in an amendment that other plans have sent. */
  repeated?: readonly Repeat[] | undefined;
  /** Without it, the quorum is not shown. */
  trust?: Trust | undefined;
  /** Whether the store has gone back in time, and nobody has seen to that yet. */
  isBehind?: boolean;
  reader?: SigningContext["reader"];
  /** Tools at hand. One that matches its pin lets the review show computed values as its schema reshapes them. */
  tools?: Contracts | undefined;
  /** The agent's configured budget. */
  budget?: Budget | undefined;
  /** How long a signature lasts. */
  approvalMs?: number | undefined;
  requests?: { lastHour: number; perHour: number } | undefined;
}

/** What the parts of one plan's review draw on. */
export interface PlanContext extends ReviewContext {
  state: PlanState;
  work: RemainingWork;
  tracer: Tracer | undefined;
}
