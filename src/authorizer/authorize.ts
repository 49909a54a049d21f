import { withinBudget } from "./budget.js";
import type { Allowed, Attempt, Decision, Facts, NoPlanFacts, Refusal } from "./decision.js";
import { decideRead, decideStep, decideWithoutPlan } from "./new-call.js";
import { checkRun } from "./open-run.js";
import { decideReconcile, decideRepeat, decideUndo } from "./recorded-call.js";

const ISSUER = Symbol("authorize");

/** Permission to enter one handler, once. Only `authorize` can make one, and the invoker takes nothing else. */
export class Permit {
  readonly kind = "permit";
  readonly attempt: Attempt;
  readonly allowed: Allowed;
  #isUsed = false;

  constructor(issuer: typeof ISSUER, attempt: Attempt, allowed: Allowed) {
    if (issuer !== ISSUER) throw new TypeError("Only authorize() makes a permit.");
    this.attempt = attempt;
    this.allowed = allowed;
  }

  /** Throws for a permit that was used before, and for anything that only looks like one. */
  static redeem(permit: Permit): void {
    if (permit.#isUsed) throw new TypeError("A permit is good for one call.");
    permit.#isUsed = true;
  }
}

/** The one decision on whether a tool's handler may be entered. It changes nothing. */
export function authorize(attempt: Attempt, facts: Facts | NoPlanFacts): Permit | Refusal {
  const decision =
    facts.kind === "no-plan"
      ? decideWithoutPlan(attempt, facts)
      : (checkRun(attempt, facts) ?? decide(attempt, facts));
  return decision.kind === "allow" ? new Permit(ISSUER, attempt, decision) : decision;
}

/** What `authorize` would say if the run were open. The answer is no permit, so it suits `check` and hints. */
export function decide(attempt: Attempt, facts: Facts): Decision {
  switch (attempt.kind) {
    case "step":
      return withinBudget(decideStep(attempt.call, attempt.placement, facts), facts);
    case "read":
      return withinBudget(decideRead(attempt.call, facts), facts);
    case "retry":
    case "recheck":
      return withinBudget(decideRepeat(attempt, facts), facts);
    case "undo":
      return decideUndo(attempt, facts);
    case "reconcile":
      return decideReconcile(attempt.record, facts);
    case "preview":
      return { kind: "invalid", reason: "a run makes no preview" };
  }
}
