import type { Patch } from "../divergence/amendment.js";
import type { Divergence } from "../divergence/divergence.js";
import type { Setting } from "../plan/resolved-plan.js";
import type { ToolPin } from "../plan/tool-contract.js";
import type { Answer } from "./statement.js";

/** What waits for a person. */
export interface Request {
  /** `outcome` asks what became of a write, `undo` for permission to undo one, and `cleanup` about clean-up that has not run. */
  type: "plan" | "scope" | "amendment" | "outcome" | "undo" | "cleanup";
  /** What an answer must name. */
  digest: string;
  divergences: Divergence[];
  /** The amendment that `approve` would sign. */
  patch: Patch;
  /** Definitions that `approve` would pin. */
  tools?: Record<string, ToolPin>;
  /** The agent and environment that `approve` would move the plan to. */
  setting?: Setting;
  /** For a plan: the rules that require a person, and what did not fit a scope. */
  reasons?: string[];
  /** Milliseconds since 1970. */
  expiresAt?: number;
}

export const ANSWERS: Record<Request["type"], readonly Answer["action"][]> = {
  plan: ["approve"],
  scope: ["approve"],
  amendment: ["approve", "skip"],
  outcome: ["done", "retry", "skip"],
  undo: ["approve"],
  cleanup: ["approve"],
};

export type Draft = Omit<Request, "digest">;

/** The request for a plan or scope as a whole. */
export function wholeRequest({ kind, digest }: { kind: "plan" | "scope"; digest: string }): Request {
  return { type: kind, digest, divergences: [], patch: [] };
}

/** What went outside the plan. Other requests list calls that kept to it, and then failed or wait for an undo. */
export function departuresIn({ type, divergences }: Request): Divergence[] {
  return type === "amendment" ? divergences : [];
}

/** Whether the request holds a call that no approval can lift. */
export function isDenied({ divergences }: Request): boolean {
  return divergences.some(({ denied }) => denied);
}

/** Whether nothing goes on until it is answered. Clean-up that no run can make only waits to be seen. */
export function isBlocking(request: Request | undefined): request is Request {
  return request !== undefined && (request.type !== "cleanup" || request.divergences.length === 0);
}

/** Whether it is about what has already happened, and so still waits once the approval has run out. */
export function outlastsApproval(request: Request | undefined): boolean {
  return request?.type === "outcome" || request?.type === "undo" || request?.type === "cleanup";
}
