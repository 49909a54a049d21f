import type { PlacedStep } from "../plan/document.js";
import { Exact } from "../plan/expression-engine.js";
import { NO_BINDINGS } from "../plan/expression.js";
import { quantitiesByTool, Sums } from "../plan/quantities.js";
import { callingSteps, scopeExpiry } from "../plan/scope-document.js";
import type { Allowance, ScopeState } from "../state/scope-state.js";
import { durationMs, durationSchema } from "../util/duration.js";
import { own } from "../util/json.js";
import { count, figure, listed, moment, span } from "../util/words.js";
import { argumentsOf, type CallView } from "./arguments.js";
import { amountText } from "./money.js";
import { scopeOutcomeOf } from "./outcome.js";
import type { Body } from "./plan-review.js";
import type { ReviewFact, ReviewStep } from "./review.js";
import { runbookConditions, runbookView, termsFacts, termsWarnings } from "./runbook-scope.js";
import { callConditions, sectionOf } from "./steps.js";
import { warningsOf } from "./warnings.js";
import { classFlags, factsOf, literal, plainName } from "./words.js";
import { fixedUnit, leftOf, mostPerCall, totalsOf, worstCase } from "./worst-case.js";

const MOST_PLANS = 20;

/** An entry goes by its runbook's step or else by its tool, with a number if the tool has several. */
function nameOf({ allowances }: ScopeState, allowance: Allowance): string {
  const { step, source } = allowance;
  const alike = allowances.filter((each) => each.source.tool === source.tool);
  return step ?? (alike.length > 1 ? `${source.tool}#${alike.indexOf(allowance) + 1}` : source.tool);
}

/** `placed` is the runbook's step, if the entry was made from one. */
function entryOf(
  state: ScopeState,
  allowance: Allowance,
  lifeMs: number,
  now: number,
  summed: ReadonlySet<string>,
  placed: PlacedStep | undefined,
): ReviewStep {
  const { source, reversibility, envelope, bounds } = allowance;
  const pin = own(state.resolved.tools, source.tool)!;
  const per = source.limits?.per;
  // A window's whole allowance can be used at its start, so a partial window counts as a full one.
  const windows = per === undefined ? 1 : Math.ceil(lifeMs / durationMs(per));
  const used = per === undefined ? allowance.usageAt(now) : undefined;
  const room = lifeMs > 0 ? Math.max(bounds.calls - (used?.calls ?? 0), 0) : 0;
  const view: CallView = {
    envelope,
    schema: pin.input,
    isIrreversible: reversibility === "irreversible",
    bindings: NO_BINDINGS,
    normalize: (_, value) => value,
    sourceOf: () => "",
    hasRows: false,
    ...(placed && runbookView(state.resolved.runbook!, placed)),
  };
  const sums = new Sums();
  for (const [name, most] of reversibility === "reversible" ? [] : mostPerCall(view, summed)) {
    const inWindow = room === 0 ? new Exact(0) : Exact.min(most.times(room), leftOf(name, bounds, used));
    sums.add(source.tool, name, fixedUnit(view), inWindow.times(windows));
  }
  return {
    id: allowance.step ?? `entry_${allowance.index + 1}`,
    name: nameOf(state, allowance),
    tool: source.tool,
    description: pin.description,
    reversibility,
    flags: classFlags(reversibility, pin),
    follows: [],
    calls: room * windows,
    done: allowance.usageAt(now).calls,
    times: `${count(bounds.calls, "call")} ${per === undefined ? "in all" : `in any ${per}`}, across all runs`,
    ...(source.why !== undefined && { why: source.why }),
    arguments: argumentsOf(view),
    conditions: [
      ...(placed ? runbookConditions(placed) : []),
      ...callConditions(source, reversibility, pin),
      ...factsOf([
        ["window", per !== undefined && `the limits refill: each call stops counting after ${per}`],
      ]),
    ],
    sums: sums.list(),
    folded: false,
  };
}

function usageOf(state: ScopeState, now: number): ReviewFact[] {
  return scopeOutcomeOf(state, now).usage.map(({ per, calls, sums }, index) => {
    const parts = [
      `${count(calls.used, "call")} used${per === undefined ? "" : ` in the last ${per}`}, ${figure(calls.left)} left`,
      ...Object.entries(sums).map(
        ([name, { used, left }]) =>
          `${plainName(name)}: ${amountText(name, used)} used, ${amountText(name, left)} left`,
      ),
    ];
    return { label: nameOf(state, state.allowances[index]!), text: parts.join("; ") };
  });
}

export function scopeReview(state: ScopeState, now: number): Body {
  const { document, runbook } = state.resolved;
  const status = state.statusAt(now);
  const isPending = status === "pending";
  const endsAt = isPending ? scopeExpiry(document, now)! : status === "approved" ? state.expiresAt! : now;
  const summed = quantitiesByTool(document.allow);
  const { terms } = state;
  const placed = runbook ? callingSteps(runbook) : [];
  const steps = state.allowances.map((each) =>
    entryOf(
      state,
      each,
      Math.max(endsAt - now, 0),
      now,
      summed(each.source.tool),
      terms && placed[each.index],
    ),
  );
  const totals = totalsOf(steps);
  const life = span(endsAt - now);
  const worst = worstCase(
    totals,
    isPending
      ? `Over its ${life}, with nobody asked again: at most`
      : `In the ${life} that it has left: at most`,
  );
  const reason = state.ended?.reason;
  const standing = `It is ${status}${reason ? `: ${literal(reason)}` : ""}. Nothing waits for a decision.`;
  const isRelative = durationSchema.safeParse(document.expires).success;
  const runbookSteps = placed.map(({ step }) => step.tool!);
  return {
    title: `Scope ${state.id}`,
    goal: document.purpose ?? document.scope,
    headline: [...(isPending ? [] : [standing]), ...(worst.length > 0 ? worst : ["It allows no write."])],
    totals,
    warnings: [...(terms ? termsWarnings(terms) : []), ...warningsOf(steps, [])],
    changes: [],
    calls: [],
    sections: sectionOf("allow", "Calls that need no further approval", steps),
    progress: state.grants.length > 0 ? usageOf(state, now) : [],
    related: [...state.callsByPlan]
      .slice(-MOST_PLANS)
      .toReversed()
      .map(([id, calls]) => ({ kind: "plan", id, text: `used it for ${count(calls, "call")}` })),
    facts: [
      ...factsOf([
        ["Name", literal(document.scope)],
        [
          "Applies to",
          runbook
            ? `only the runbook ${literal(document.runbook)} as it is now, which calls ${listed([...new Set(runbookSteps)])}`
            : "any plan of this agent, whoever writes it",
        ],
        ["Lasts", isPending && (isRelative ? `${life} from the signature` : `until ${moment(endsAt, now)}`)],
      ]),
      ...(terms ? termsFacts(terms, now) : []),
    ],
  };
}
