import type { Divergence } from "../divergence/divergence.js";
import type { Reversibility } from "../plan/tool-contract.js";
import type { CallAccount } from "../state/account.js";
import type { GoalCheck, OutcomeEvent, PlanEvent, RunMode } from "../state/events.js";
import type { Finding } from "../state/finding.js";
import type { Request } from "../state/request.js";
import type { Answer } from "../state/statement.js";
import type { Json, JsonObject } from "../util/json.js";

/** What allowed a call, with the people behind it. */
export type AllowedBy =
  | { by: "signature"; revision: number; signers: string[] }
  | { by: "scope"; scope: string; name: string | undefined; signers: string[] }
  | { by: "policy"; rule?: string | undefined };

/** A call with its final outcome. Its `seq` is the call's number. */
export interface LoggedCall {
  type: "call";
  tool: string;
  args: JsonObject;
  reversibility: Reversibility;
  step: string | undefined;
  element: number | undefined;
  /** For a step with a list: its row, counted from 1. */
  row?: number;
  allowedBy: AllowedBy;
  account: CallAccount;
  /** How its last attempt ended, or `started` while no outcome is stored. */
  outcome: OutcomeEvent["status"] | "started";
  attempts: number;
  idempotencyKey?: string;
  result?: Json | undefined;
  /** The tool's error, why its result is not stored, or why `expect` does not hold. */
  problem?: string | undefined;
  /** Set when the outcome was lost, and a person or the tool's `reconcile` supplied it. */
  settledBy?: "person" | "tool" | undefined;
  /** The number of the call that this one reverses, or of the read that it repeats. */
  undoes?: number | undefined;
  rechecks?: number | undefined;
  undoneBy?: number;
}

/** Set where `by` is an application's user: their roles, and the name of the key that signed for them. */
export interface Vouched {
  roles?: string[];
  vouchedBy?: string;
}

export type LogFact =
  | LoggedCall
  | {
      type: "submitted";
      by: string;
      author: "person" | "model";
      title: string;
      feedback?: string | undefined;
    }
  /** A read that the model made while planning or, `isAside`, while the run took no call from it. */
  | ({ type: "investigated"; isAside?: true } & Omit<Finding, "result">)
  | { type: "approved"; by: "policy" | "scope"; scopes: string[] }
  | {
      type: "requested";
      request: Request["type"];
      digest: string;
      divergences: (Divergence & { row?: number })[];
      reasons: string[];
    }
  | (Vouched & {
      type: "signed";
      by: string;
      publicKey: string;
      action: Answer["action"];
      readMs: number | undefined;
      overBudget: boolean;
      comment?: string;
      /** For a skip. */
      reason?: string;
    })
  | {
      type: "decided";
      request: Request["type"];
      action: Answer["action"];
      call: number | undefined;
      /** For a plan: what was signed beside it. */
      repeats?: "skip" | "send" | undefined;
      /** `dropped` counts the further calls that could not be built, and so could not be admitted. */
      outside?: { calls: number; action: "admit" | "drop"; dropped?: number } | undefined;
      signers: string[];
      reason: string | undefined;
    }
  /** A process that had lost the run reports that its call was done. */
  | { type: "late"; call: number }
  /** What the model made of the results. `text` is its words, why it gave none, or the ids of the steps that it added. */
  | { type: "checked"; verdict: GoalCheck["kind"]; text: string }
  /** Calls that were not made, since another plan had sent them. */
  | { type: "leftOut"; calls: number; plans: string[] }
  | { type: "renewed"; by: string }
  | { type: "restored" }
  | { type: "archived"; file: string; by: string }
  | { type: "queued" }
  | { type: "started"; mode: RunMode }
  | { type: "paused"; reason: string }
  | { type: "retried"; call: number; reason: string }
  | Extract<PlanEvent, { type: "denied" }>
  /** A plan made a call under this scope. */
  | { type: "used"; plan: string; tool: string }
  | { type: "released"; plan: string; call: number }
  | (Vouched & {
      type: "stopping" | "ended";
      status: string;
      reason: string | undefined;
      by: string | undefined;
    });

/** `at` is in milliseconds since 1970. */
export type LogEntry = { seq: number; at: number } & LogFact;

export interface LogOptions {
  /** Only the entries past this `seq`. */
  after?: number | undefined;
  /** Only this many, from the end. */
  last?: number | undefined;
}

export interface Log {
  id: string;
  kind: "plan" | "scope";
  status: string;
  /** The plan's goal, or the scope's name. */
  title: string;
  agent: string;
  entries: LogEntry[];
  /** How many earlier entries the options left out. */
  omitted: number;
}
