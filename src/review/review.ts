import type { QuorumStatus } from "../approvals/trust.js";
import type { DivergenceKind } from "../divergence/divergence.js";
import type { Sum } from "../plan/quantities.js";
import type { Reversibility } from "../plan/tool-contract.js";
import type { ScopeStatus } from "../state/scope-state.js";
import type { Answer } from "../state/statement.js";
import type { PlanStatus } from "../state/status.js";
import type { Json } from "../util/json.js";

// A review is plain JSON with its sentences already written, so that the terminal and the inbox say the same. Any
// string in it may hold text from a model or a tool: show it as text, with hidden characters escaped.

/** The fixed labels that mark a risk. */
export type ReviewFlag =
  | "CANNOT BE UNDONE"
  | "SEEN OUTSIDE"
  | "CHOSEN AT RUN TIME"
  | "FREE TEXT"
  | "UNBOUNDED"
  | "NOT IN YOUR REQUEST"
  | "OUT OF BOUNDS"
  | "DENIED";

export interface ReviewFact {
  label: string;
  text: string;
}

export interface ReviewWarning {
  level: "danger" | "caution";
  text: string;
}

/** Where one literal of a model's plan came from. */
export interface ReviewMark {
  value: string | number;
  /** `field` is a value of its own in a tool's result, and `text` lies inside a result's free text. */
  source: "request" | "edit" | "field" | "text" | "model";
  /** The read that gave it. */
  tool?: string;
  /** Whether it should stand out. The others are quiet notes. */
  alarm: boolean;
  text: string;
}

export interface ReviewArgument {
  /** The argument's name, or a JSON Pointer to a nested value. */
  name: string;
  /** The value that will be sent, when it is known. Never cut. */
  value?: Json;
  /** For money: the decimals to write `value` with, at least. */
  decimals?: number;
  /** In place of `value`: the text that will be sent, with a ‹blank› for each part that is not known yet. */
  template?: string;
  /** The words that follow the value, or stand in its place: bounds, source, `default`. May be empty. */
  text: string;
  flags: ReviewFlag[];
  marks: ReviewMark[];
}

export type ReviewSum = Sum;

/** One element of a step's list. */
export interface ReviewRow {
  /** Its place in the list, from 1. */
  row: number;
  /** By column. A value that is not known yet is absent. */
  values: Record<string, Json>;
  /** `due` will be sent, `outside` halts the run, `sent` is past, and `skipped` will not be sent. */
  status: "due" | "outside" | "sent" | "skipped";
  /** Why it is outside the plan, or stands out. */
  text?: string;
}

/** The calls of a step whose list is known. */
export interface ReviewBatch {
  /** The arguments that differ from row to row. */
  columns: string[];
  /** The columns that hold amounts, each with the decimals to write its numbers with, at least. */
  amounts: Record<string, number>;
  counts: Record<ReviewRow["status"] | "rows", number>;
  /** How many of the rows that are out of bounds fit the step, and are kept out only by what earlier rows use of a limit. */
  overLimit: number;
  /** Counts, and the exact totals that the headline does not give, as sentences. */
  summary: string[];
  /** The first rows. `reviewRows` pages through all of them. */
  rows: ReviewRow[];
  /** The first rows that are out of bounds already. */
  outside: ReviewRow[];
  /** The first rows that fit the plan and are unlike the others, and how many there are. */
  outliers: ReviewRow[];
  outlierCount: number;
}

export interface ReviewRows {
  step: string;
  columns: string[];
  /** How many rows match. */
  total: number;
  offset: number;
  rows: ReviewRow[];
}

/** A step, or an entry of a scope. */
export interface ReviewStep {
  id: string;
  /** What to call a scope's entry, in place of its id. */
  name?: string;
  tool: string;
  /** From the pinned definition, as are the class and the flags. */
  description: string;
  reversibility: Reversibility;
  flags: ReviewFlag[];
  /** The group that it runs in, once per element. */
  group?: string;
  /** Ids of the steps that come directly before it, for a picture of the plan. */
  follows: string[];
  /** The most calls that it can still make, and how many have succeeded. */
  calls: number;
  done: number;
  /** The class of each of those `calls` that `escalate` has raised above the step's. */
  raised?: Reversibility[];
  /** Such as `once`, or `for each of late.orders (20 at most)`. */
  times: string;
  /** The author's own words, which prove nothing. */
  why?: string;
  arguments: ReviewArgument[];
  /** Its list, conditions, order and limits. */
  conditions: ReviewFact[];
  sums: ReviewSum[];
  batch?: ReviewBatch;
  /** A read that sets no condition, which a renderer may collapse into the section's count. */
  folded: boolean;
}

export interface ReviewSection {
  key: "steps" | "onFailure" | "finally" | "resigned" | "allow";
  title: string;
  steps: ReviewStep[];
  /** Such as `2 read-only steps`. Absent when no step is folded. */
  folded?: string;
}

/** One place that differs. Each side is in words, or a value as JSON. */
export interface ReviewChange {
  subject: string;
  before: string;
  after: string;
}

/** One call, or other matter, that a request is about. */
export interface ReviewCall {
  /** Absent for a previewed write that fits the plan. */
  kind?: DivergenceKind;
  /** Such as `refund, row 4`. */
  title: string;
  /** Empty when no single tool is concerned. */
  tool: string;
  description?: string;
  step?: string;
  /** The journal's number for a call that was made, which `resolve` takes. */
  call?: number;
  reversibility?: Reversibility;
  flags: ReviewFlag[];
  /** What is wrong. May be empty when `differences` say it all. */
  problem: string;
  /** `before` was approved, and `after` is proposed. */
  differences: ReviewChange[];
  /** The whole call. */
  arguments: ReviewArgument[];
  /** What signing does about it. */
  effect: string;
  /** The agent's own words, which prove nothing. */
  note?: string;
}

export interface ReviewPreview {
  summary: string[];
  /** The calls that would halt the run. */
  outside: ReviewCall[];
  /** The first writes, in order. */
  writes: ReviewCall[];
  /** How many writes there are in all. */
  total: number;
  /** Reads that failed or were refused. The summary names them too. */
  failures: string[];
}

export interface ReviewAnswer {
  action: Answer["action"] | "reject";
  /** What it does. */
  text: string;
}

/** Where the signatures on an open request stand. */
export interface ReviewSigning {
  /** Every answer that has been signed, oldest first. Only equal answers add up. `reason` is that of a skip. One that `differs` is for another review of the plan. */
  given: { by: string; answer: Answer; reason?: string; differs?: true }[];
  quorum: QuorumStatus[];
  /** For each rule of the quorum that is not met: how many more must sign, and the listed approvers who could. */
  needed: { signatures: number; role?: string; from: string[] }[];
  /** With the option `signer`: whether their signature on this review would count and, if not, why. */
  signer?: { canSign: true } | { canSign: false; hasSigned?: true; reason: string };
  /** The same in words, with the signers' comments. They are among the review's `facts` too. */
  facts: ReviewFact[];
}

/** What a person reads before deciding. A renderer shows the parts in the order in which they are declared here. */
export interface Review {
  id: string;
  kind: "plan" | "scope";
  /** What is asked. `skip` is an amendment as `reject --skip` would sign it, and `none` means that nothing waits. */
  type: "plan" | "amendment" | "skip" | "outcome" | "undo" | "cleanup" | "scope" | "none";
  status: PlanStatus | ScopeStatus;
  revision: number;
  /** What an answer must name. Absent when nothing waits. */
  digest?: string;
  /** Where `digest` also covers a preview or repeats: the digest of the request alone. */
  requestDigest?: string;
  /** Such as `Plan 7f3ak2`. */
  title: string;
  /** The goal or purpose: the author's own words. */
  goal: string;
  /** Totals and the worst case, as sentences. */
  headline: string[];
  /** The most calls that signing allows. `seenOutside` is part of `irreversible`. */
  totals: { irreversible: number; seenOutside: number; undoable: number; reads: number; sums: ReviewSum[] };
  warnings: ReviewWarning[];
  /** Why a person is asked, beyond what cannot be undone. */
  reasons: string[];
  /** What an edit or a revision changed. */
  changes: ReviewChange[];
  /** Every call that the request holds. None may be left off the screen. */
  calls: ReviewCall[];
  sections: ReviewSection[];
  /** What is done, dropped and left, once the run has started. For a scope, what is used. */
  progress: ReviewFact[];
  /** The planner's closing words to the person, which prove nothing. `progress` quotes them too. */
  answer?: string;
  /** What an undo would reverse, and what would stay. Absent when there is nothing to undo. */
  undo?: ReviewFact[];
  preview?: ReviewPreview;
  /** The calls that other plans have sent. With `needsChoice`, `approve` needs `repeats`. */
  repeats?: { calls: number; plans: string[]; choice?: "skip" | "send" | undefined; needsChoice: boolean };
  /** The calls that are known to be out of bounds, and what approving does with them. */
  outside?: { calls: number; action: "admit" | "drop" };
  /** Other plans and scopes, for links. `text` completes a sentence about each. A scope has its latest 20 plans. */
  related: { kind: "plan" | "scope"; id: string; text: string }[];
  /** Parameters, budget, agent, environment, expiry and signatures. */
  facts: ReviewFact[];
  quorum: QuorumStatus[];
  /** Absent when nothing waits. */
  signing?: ReviewSigning;
  /** When the request, or else the approval, runs out. Milliseconds since 1970. */
  expiresAt?: number;
  /** The answers that can be given now. */
  answers: ReviewAnswer[];
}
