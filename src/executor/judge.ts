import { Authorities, type Warrant } from "../authorizer/authority.js";
import { definitionChange } from "../authorizer/definitions.js";
import type { Slot } from "../divergence/compiled-plan.js";
import { divergenceOf, type Call, type Divergence } from "../divergence/divergence.js";
import { intendedCall } from "../divergence/foreseeable.js";
import { ALREADY_MADE, Matcher, type Verdict } from "../divergence/match/matcher.js";
import { checkSlot, fitsStep, type Placement } from "../divergence/placement.js";
import { identityOf, type Usage } from "../divergence/usage.js";
import { parseCall, parseIntended } from "../operations/resolve-plan.js";
import { ExpressionError } from "../plan/expression.js";
import { describeProblems } from "../plan/schema-problems.js";
import { secretOf, secretPlaceholder } from "../plan/secret-reference.js";
import { isAbove, type Contracts, type ToolContract } from "../plan/tool-contract.js";
import { DEFAULT_LIMITS, lowerBudget, type Budget, type BudgetError } from "../policy/budget.js";
import { MASKED } from "../policy/mask.js";
import type { Policy, PolicyResult } from "../policy/policy.js";
import type { CallRecord } from "../state/call-table.js";
import type { PlanState } from "../state/plan-state.js";
import type { Allowance, ScopeState } from "../state/scope-state.js";
import { sha256 } from "../util/digest.js";
import { copyJson, isObject, own, stringsIn, type Json, type JsonObject } from "../util/json.js";
import { toPointer } from "../util/pointer.js";

export interface Allowed extends Placement, Warrant {
  verdict: "allow";
  call: Call;
  masked: ReadonlySet<string>;
}

type Refused = { verdict: "deny"; divergence: Divergence } | Extract<Verdict, { verdict: "diverge" }>;
export type Decision = Allowed | Refused | Extract<Verdict, { verdict: "invalid" }>;

/** The tallies that looking ahead counts on, in place of the real ones. */
export interface Foreseen {
  usage: Usage;
  scopeUsage(this: void, allowance: Allowance): Usage;
}

const HOLDS_MASK = `a value is ${MASKED}, which only stands for what the policy hides`;

/** A call that draws a new default each time could never match an approval, so the agent must give that value. */
function unrepeatable(tool: ToolContract, given: unknown, { mismatches }: Divergence): Decision | undefined {
  const name = tool.input.generated.find((each) => !isObject(given) || own(given, each) === undefined);
  if (name === undefined) return undefined;
  const approved = mismatches?.find(({ path }) => path === toPointer([name]))?.approved;
  return {
    verdict: "invalid",
    message: `Give ${name} a value${approved === undefined ? "" : `. The plan has ${JSON.stringify(approved)}`}.`,
  };
}

/** Only a write needs to be recognised when its code runs again. */
export function attemptOf(key: string | undefined, { tool, args, reversibility }: Call): string | undefined {
  return key === undefined || reversibility === "reversible"
    ? undefined
    : sha256(`${key}\n${identityOf(tool.name, args)}`).slice(0, 32);
}

/** By argument, the secrets whose placeholders a call holds. */
export function secretsIn({ tool, args }: Call): Record<string, string> {
  const found = Object.entries(tool.sensitive ?? {}).flatMap(([argument, names]) =>
    names
      .filter((name) => own(args, argument) === secretPlaceholder(name))
      .map((name) => [argument, name] as const),
  );
  return Object.fromEntries(found);
}

export function budgetDivergence(
  { key, limit, needed }: Pick<BudgetError, "key" | "limit" | "needed">,
  tool: string,
): Divergence {
  const message = `the budget's ${key} is ${limit}, and ${needed} is needed`;
  return { kind: "budget", tool, message, path: `/${key}`, approved: limit, proposed: needed };
}

/** Decides on calls: schema, policy, definition, plan, authority and budget, in that order. It changes nothing. */
export class Judge {
  readonly #state: PlanState;
  readonly #tools: () => Contracts;
  readonly #policy: Policy;
  readonly #authorities: Authorities;
  #matcher: Matcher | undefined;
  #budget: { revision: number; limits: Budget } | undefined;

  constructor(
    state: PlanState,
    tools: () => Contracts,
    policy: Policy,
    scopes: ReadonlyMap<string, ScopeState>,
  ) {
    this.#state = state;
    this.#tools = tools;
    this.#policy = policy;
    this.#authorities = new Authorities(state, scopes);
  }

  /** The agent's budget, lowered by the plan's and raised by what a person has signed. */
  get budget(): Budget {
    const { revision, resolved, raised } = this.#state;
    if (this.#budget?.revision !== revision) {
      const limits = lowerBudget(this.#policy.agent.budget, resolved.document.budget);
      for (const [key, limit] of Object.entries(raised) as [keyof Budget, number][])
        limits[key] = Math.max(limit, limits[key] ?? 0);
      this.#budget = { revision, limits };
    }
    return this.#budget.limits;
  }

  /** Undefined if this many more calls fit the budget. */
  overBudget(calls: number, tool: string): Divergence | undefined {
    const { maxCalls = Infinity } = this.budget;
    const needed = this.#state.spend.calls + calls;
    return needed > maxCalls
      ? budgetDivergence({ key: "maxCalls", limit: maxCalls, needed }, tool)
      : undefined;
  }

  /** A call that a live agent proposes. `key` is the agent's own name for this attempt. */
  proposal(name: string, given: unknown, now: number, key?: string): Decision {
    const tool = this.#tools().get(name);
    if (!tool) return this.#unknownTool(name, given);
    const call = tool.sensitive ? this.#parseWithSecrets(tool, given) : parseCall(tool, given, NONE, NONE);
    if ("problems" in call)
      return {
        verdict: "invalid",
        message: `The arguments do not fit ${name}: ${describeProblems(call.problems)}.`,
      };
    if (this.#sendsMask(call))
      return { verdict: "invalid", message: `The call was not made: ${HOLDS_MASK}.` };
    const ruling = this.#policy.decide(tool, call.reversibility, call.args);
    const refusal = this.#refusal(call, ruling, {});
    if (refusal) return refusal;

    const { progress, calls } = this.#state;
    const resends = calls.byAttempt.get(attemptOf(key, call) ?? "");
    if (resends !== undefined) return { verdict: "invalid", message: ALREADY_MADE, resends };
    if (this.#matcher?.progress !== progress) this.#matcher = new Matcher(progress, this.#tools());
    const verdict = this.#matcher.check(call);
    if (verdict.verdict === "diverge") return unrepeatable(tool, given, verdict.divergence) ?? verdict;
    if (verdict.verdict !== "allow") return verdict;
    if (tool.sensitive && !verdict.step && Object.keys(secretsIn(call)).length > 0)
      return {
        verdict: "invalid",
        message: `${name} gets its secret only for the call of a step that is due.`,
      };
    return this.#withinBudget(this.#authorize(call, verdict, ruling, now));
  }

  /** The plan's own call for a slot. With `foreseen`, as far as it can be told, and whatever the budget. */
  slot(slot: Slot, now: number, foreseen?: Foreseen): Allowed | Refused {
    const { step, element } = slot;
    const { progress } = this.#state;
    const tool = this.#tools().get(step.tool);
    const place = { step: step.id, element, planned: true };
    if (!tool) return { verdict: "diverge", divergence: definitionChange(this.#state, step.tool, tool)! };
    const unbuildable = (message: string, path?: string): Refused => ({
      verdict: "diverge",
      divergence: {
        kind: "arguments",
        tool: step.tool,
        message: `the call cannot be made: ${message}`,
        path,
        ...place,
      },
    });

    let call: ReturnType<typeof parseIntended>;
    try {
      call = parseIntended(tool, step, intendedCall(progress, slot));
    } catch (error) {
      if (error instanceof ExpressionError) return unbuildable(error.message);
      throw error;
    }
    if ("problems" in call)
      return unbuildable(describeProblems(call.problems), toPointer(call.problems[0]!.path ?? []));
    if (call.later.length > 0 && !foreseen) return unbuildable(`${call.later.join(" and ")} has no value`);
    if (this.#sendsMask(call)) return unbuildable(HOLDS_MASK);
    const ruling = this.#policy.decide(tool, call.reversibility, call.args, call.later);
    const verdict = this.#refusal(call, ruling, place) ?? checkSlot(slot, call, progress, foreseen?.usage);
    if (verdict.verdict !== "allow") return verdict;
    const decision = this.#authorize(call, verdict, ruling, now, foreseen);
    return foreseen ? decision : this.#withinBudget(decision);
  }

  /** A journalled call that is to be sent again as it is. It has its place in the plan already. */
  again(record: CallRecord, now: number, scopes: ReadonlyMap<string, ScopeState>): Allowed | Refused {
    const tool = this.#tools().get(record.tool);
    if (!tool) return { verdict: "diverge", divergence: definitionChange(this.#state, record.tool, tool)! };
    const call = { tool, args: record.args, reversibility: tool.classOf(record.args), later: NONE };
    const ruling = this.#policy.decide(tool, call.reversibility, call.args);
    const refusal = this.#refusal(call, ruling, {});
    if (refusal) return refusal;
    const { authority, isSigned } = record;
    const isForeign = record.reversibility !== "reversible" && !isSigned && !this.wasApproved(record, now);
    if (isForeign && !this.#state.previous)
      throw this.#state.tampered(`call ${record.number} is not one that the plan allows`);
    const scopeStatus = authority.by === "scope" ? scopes.get(authority.scope)?.statusAt(now) : "approved";
    const needsPerson =
      (isForeign && "the plan was edited, and no longer allows it") ||
      (isAbove(call.reversibility, record.reversibility) && `it is now ${call.reversibility}`) ||
      (scopeStatus !== "approved" && `its scope is ${scopeStatus}`) ||
      (authority.by === "policy" && ruling.effect === "require_approval" && ruling.reason);
    if (needsPerson && !isSigned)
      return { verdict: "diverge", divergence: divergenceOf("unknown", call, needsPerson) };
    return this.#withinBudget({
      verdict: "allow",
      call,
      authority,
      masked: ruling.masked,
      step: this.#state.calls.stepOf(record),
      element: record.element,
    });
  }

  /** Whether a journalled write is one that the signed plan allows. The chain alone does not show that. */
  wasApproved(record: CallRecord, now: number): boolean {
    const { calls, progress, approval } = this.#state;
    const { args, reversibility, element, exception, authority } = record;
    const step = calls.stepOf(record);
    const tool = this.#tools().get(record.tool);
    if (!tool || step?.tool !== record.tool) return false;
    const call = { tool, args, reversibility, later: NONE };
    if (!fitsStep({ step, element: element ?? 0 }, call, exception, progress)) return false;
    if (authority.by === "scope") {
      return (
        approval?.by === "scope" &&
        own(approval.scopes, step.id) === authority.scope &&
        this.#authorities.scopeAllows(authority.scope, call, now)
      );
    }
    const isSigned =
      exception !== undefined || approval?.by === "signature" || this.#state.signedSteps.has(step.id);
    return isSigned || (authority.by === "policy" && reversibility !== "irreversible");
  }

  #sendsMask({ reversibility, args }: Call): boolean {
    return (
      this.#policy.masksAnything && reversibility !== "reversible" && [...stringsIn(args)].includes(MASKED)
    );
  }

  #refusal(
    call: Call,
    { effect, reason, rule }: PolicyResult,
    place: Partial<Divergence>,
  ): Refused | undefined {
    if (effect === "deny")
      return {
        verdict: "deny",
        divergence: divergenceOf("policy", call, reason!, { ...place, rule, denied: true }),
      };
    const divergence = definitionChange(this.#state, call.tool.name, call.tool);
    return divergence && { verdict: "diverge", divergence };
  }

  #authorize(
    call: Call,
    placement: Placement,
    ruling: PolicyResult,
    now: number,
    foreseen?: Foreseen,
  ): Allowed | Refused {
    const warrant = this.#authorities.warrantFor(call, placement, ruling, now, foreseen?.scopeUsage);
    if ("kind" in warrant) return { verdict: "diverge", divergence: warrant };
    const { step, element, exception } = placement;
    return {
      verdict: "allow",
      call,
      step,
      element,
      exception,
      authority: warrant.authority,
      allowance: warrant.allowance,
      masked: ruling.masked,
    };
  }

  #withinBudget(decision: Allowed | Refused): Allowed | Refused {
    if (decision.verdict !== "allow") return decision;
    const { spend, calls, plan } = this.#state;
    const { name } = decision.call.tool;
    const isUnbounded = decision.step === undefined && this.budget.maxCalls === undefined;
    const over =
      isUnbounded && calls.counts.freeReads >= DEFAULT_LIMITS.freeReads
        ? budgetDivergence({ key: "maxCalls", limit: spend.calls, needed: spend.calls + 1 }, name)
        : this.overBudget(1, name);
    if (!over) return decision;
    // Asking for one call at a time would ask again at the next, so the request covers what the plan has left.
    let left = decision.step ? 0 : isUnbounded ? DEFAULT_LIMITS.freeReads : 10;
    for (const step of plan.steps.values())
      left += Math.max(step.bounds.calls - calls.stepStates.of(step.id).usage.calls, 0);
    const limit = over.approved as number;
    return {
      verdict: "diverge",
      divergence: budgetDivergence({ key: "maxCalls", limit, needed: spend.calls + Math.max(left, 1) }, name),
    };
  }

  #unknownTool(name: string, given: unknown): Decision {
    let args: Json;
    try {
      args = copyJson(given ?? {});
    } catch {
      args = {};
    }
    const tool = String(name).slice(0, 200);
    return {
      verdict: "diverge",
      divergence: {
        kind: "tool",
        tool,
        message: `there is no tool ${tool}, so no approval can admit this call`,
        args: isObject(args) ? args : {},
      },
    };
  }

  /** An agent never holds a secret. It leaves the argument out, or passes the placeholder. */
  #parseWithSecrets(tool: ToolContract, given: unknown): ReturnType<typeof parseCall> {
    if (!isObject(given)) return parseCall(tool, given, NONE, NONE);
    const args: JsonObject = { ...given };
    const steps = this.#state.plan.byTool.get(tool.name) ?? [];
    const secrets = Object.keys(tool.sensitive!).filter((argument) => {
      const names = steps.flatMap((step) =>
        step.envelope.leaves
          .filter(({ path }) => path[0] === argument)
          .flatMap((leaf) => secretOf(leaf.constraint) ?? []),
      );
      const placeholders = [...new Set(names)].map(secretPlaceholder);
      if (own(args, argument) === undefined && placeholders.length === 1) args[argument] = placeholders[0]!;
      return placeholders.includes(args[argument] as string);
    });
    return parseCall(tool, args, NONE, secrets);
  }
}

const NONE: readonly string[] = [];
