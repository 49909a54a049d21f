import type { EarlierCall } from "../divergence/step-states.js";
import type { PlanDocument, Step } from "../plan/document.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { LineRuns } from "../plan/row-lines.js";
import type { Reversibility } from "../plan/tool-contract.js";
import type { Spend } from "../policy/budget.js";
import type { Json, JsonObject } from "../util/json.js";
import type { Finding } from "./finding.js";
import type { Request } from "./request.js";
import type { Shown } from "./shown.js";
import type { Answer, Requester, Signature, StopSignature } from "./statement.js";

/** Where a plan came from. It informs the review and decides nothing. */
export interface Origin {
  author: "person" | "model";
  /** The person's own words, where they are known. */
  request?: string;
  findings?: Finding[];
  /** The model's last own version, once a person has edited it. */
  drafted?: PlanDocument | undefined;
  /** The built-in planner wrote it, and is shown its results. */
  checksGoal?: true;
  /** The plan that this one continues. */
  follows?: string;
  /** The application's name for the conversation in which a live agent wrote it. */
  conversation?: string | undefined;
  /** The hash of the document as that agent wrote it. */
  draft?: string | undefined;
  /** By parameter, where its rows stood in their file. */
  lines?: Record<string, LineRuns> | undefined;
}

/** The steps that a round adds, with what the approval pins for them. */
export interface Addition extends Pick<ResolvedPlan, "tools" | "classes" | "written" | "files"> {
  steps: Step[];
}

/** What the model made of the results of its plan. */
export type GoalCheck =
  | { kind: "met"; answer: string }
  | { kind: "unmet"; reason: string }
  /** The model gave no verdict. */
  | { kind: "unchecked"; reason: string }
  /** `cause` is why the run had stopped, if it had not finished. `draft` is the digest of a live agent's steps as it wrote them. */
  | { kind: "continued"; added: Addition; cause?: string | undefined; draft?: string };

/** What allowed a call. */
export type AuthorizedBy =
  | { by: "signature"; revision: number }
  | { by: "policy"; rule?: string }
  | { by: "scope"; scope: string };

/** Events that plans and scopes share. */
export type SigningEvent =
  | { type: "requested"; request: Request }
  | {
      type: "signed";
      signature: Signature;
      /** The signer's earlier signatures that gave another answer, and no longer count. */
      withdraws?: string[] | undefined;
      readMs?: number;
      overBudget?: true;
    }
  /** Enough people have signed this answer to the open request. */
  | {
      type: "granted";
      answer: Answer;
      reason?: string;
      /** Why the result that a person gave breaks its step's `expect`. */
      unexpected?: string | undefined;
    };

export interface IntentEvent {
  type: "intent";
  tool: string;
  args: JsonObject;
  reversibility: Reversibility;
  step?: string | undefined;
  element?: number | undefined;
  exception?: number | undefined;
  authority: AuthorizedBy;
  holder: string;
  /** What a live agent named this attempt, together with the call's identity. */
  attempt?: string | undefined;
  /** For a tool with `once`: the key of its effect, and the marks of the calls that other plans had sent under it. */
  once?: { key: string; seen?: string[] } | undefined;
  /** Its idempotency key, unless that follows from the plan's id and the call's number. */
  key?: string | undefined;
  /** The number of the read that this one repeats after a pause. */
  rechecks?: number;
  /** The number of the call that this one reverses. */
  undoes?: number;
}

export interface OutcomeEvent {
  type: "outcome";
  /** The `seq` of the intent. */
  call: number;
  /** `not-done` is a failure that is known to have changed nothing. */
  status: "done" | "failed" | "unknown" | "not-done";
  result?: Json;
  /** Why the result of a call that ran is not stored. */
  omitted?: string;
  /** The handler returned nothing. */
  isVoid?: true;
  /** The result before masking, encrypted, for undo. */
  vaulted?: string;
  error?: string;
  /** Why the step's `expect` does not hold. */
  unexpected?: string;
  /** The plan moves on to its rollback instead of waiting for a person. */
  final?: true;
  /** With `unknown`: the handler may still be at work, after a timeout or in a suspended process. */
  mayStillArrive?: true | undefined;
  /** It was given up because the run was stopping, not because it failed. */
  interrupted?: true;
  /** With `not-done`: it was a signed retry, and the doubt about the earlier attempt needs a person again. */
  spendsRetry?: true;
  /** The tool's `reconcile` told this, after the first outcome was lost. */
  reconciled?: true;
}

export interface LeftOut extends EarlierCall {
  step: string;
  element: number;
}

/** The person who stopped a plan or scope, if one did. */
export interface Stopper {
  by?: string;
  /** Set if that is an application's user. */
  signature?: StopSignature;
}

export type RunMode = "executor" | "agent" | "undo";

export type EndStatus = "completed" | "failed" | "rejected" | "cancelled" | "expired" | "denied";

export type PlanEvent =
  | SigningEvent
  | IntentEvent
  | OutcomeEvent
  /** The first revision, or one that replaces the whole plan and needs approval anew. */
  | {
      type: "submitted";
      sealed: ResolvedPlan;
      requester: Requester;
      origin: Origin;
      feedback?: string;
    }
  /** No person is needed. `scopes` gives each write's scope. */
  | { type: "approved"; by: "policy" | "scope"; scopes?: Record<string, string> }
  /** A process that had lost its lease reports that its call was done. The next run takes that as the outcome. */
  | { type: "late"; outcome: OutcomeEvent }
  /** The model has seen the results. `request` is the person's words, if they have answered a question since. */
  | { type: "checked"; check: GoalCheck; findings: Finding[]; request?: string | undefined }
  /** A later turn of the conversation: all of the person's words, and a further user who has directed the agent. */
  | { type: "asked"; request?: string | undefined; by?: string | undefined }
  /** A review has shown this beside the plan that waits. `digest` signs both. */
  | { type: "previewed"; digest: string; shown: Shown }
  /** The run has come to calls that the approval admitted or dropped. `index` is a call's place in what was shown. */
  | { type: "foreseen"; places: { index: number; element: number }[] }
  /** These calls are not made, since other plans have sent them. */
  | { type: "leftOut"; calls: LeftOut[] }
  /** An expired plan is to be approved anew. */
  | { type: "renewed"; requester: Requester }
  /** The store had gone back in time, so the plan may have made calls that are not here. It expires. */
  | { type: "restored" }
  /** The events before this one were moved to that file. */
  | { type: "archived"; file: string; by: string }
  | { type: "queued" }
  /** `arithmetic` is absent where version 0.1.0, which miscalculated some expressions, took the run. */
  | {
      type: "started";
      holder: string;
      mode: RunMode;
      arithmetic?: "exact";
      continueOnError?: boolean | undefined;
    }
  /** The executor let go, and the run can be resumed. */
  | { type: "paused"; reason?: string; failed?: true }
  | { type: "filled"; step: string; element: number; values: JsonObject }
  /** Reads that a model made while it looked at the results or, `isAside`, while the run took no call from it. */
  | { type: "investigated"; findings: Finding[]; isAside?: true }
  | ({ type: "spent" } & Partial<Spend>)
  | { type: "saved"; call: number; data?: Json; vaulted?: string }
  /** The call is sent again, with the same arguments and key. */
  | { type: "retried"; call: number; holder: string; reason: string; attempt?: string | undefined }
  /** The call has had no effect yet, and waits for its tool's rate or for a throttled service. */
  | { type: "waiting"; call: number; pauseMs?: number | undefined }
  /** A call that waited before it had been sent is sent now. One that had been sent is `retried`. */
  | { type: "sending"; call: number }
  | { type: "denied"; tool: string; args?: JsonObject; step?: string; rule: string; reason: string }
  /** From here on only rollback and clean-up may start. */
  | (Stopper & {
      type: "stopping";
      status: "failed" | "rejected" | "cancelled" | "expired";
      reason: string;
      /** A person said no to calls of the rollback or clean-up, and is not asked about them again. */
      refusesCalls?: true | undefined;
      /** The plan's rollback does not run: a group's own has answered the failure, or no step has failed. */
      isContained?: true;
      /** By group, the elements that a live agent left halfway. */
      halfway?: Record<string, number[]>;
    })
  /** With `afterAnswer`, it was a person's answer that left nothing to call, and no run has reported the end. */
  | (Stopper & { type: "ended"; status: EndStatus | "undone"; reason?: string; afterAnswer?: true });

export type EventOf<Type extends PlanEvent["type"]> = Extract<PlanEvent, { type: Type }>;
