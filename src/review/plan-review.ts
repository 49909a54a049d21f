import { CompiledPlan } from "../divergence/compiled-plan.js";
import type { Progress } from "../divergence/progress.js";
import { PHASES } from "../plan/document.js";
import { amendedPlan } from "../state/amend.js";
import type { Finding } from "../state/events.js";
import type { PlanState } from "../state/plan-state.js";
import type { Request } from "../state/request.js";
import { own } from "../util/json.js";
import { count, listed } from "../util/words.js";
import { CallDescriber } from "./calls.js";
import { changesBetween } from "./changes.js";
import type { ReviewContext } from "./context.js";
import { approvalEffect, doubtEffect, isAdmitted, skipEffect } from "./effects.js";
import { planFacts } from "./facts.js";
import { previewOf, totalsOfCalls } from "./preview.js";
import { progressOf, sentSentence, standingSentence } from "./progress-words.js";
import { Tracer } from "./provenance.js";
import { progressUnder, RemainingWork, remainingWorkOf } from "./remaining-work.js";
import type { Review, ReviewSection, ReviewStep } from "./review.js";
import { sectionOf, StepDescriber } from "./steps.js";
import { caution, warningsOf } from "./warnings.js";
import { totalsOf, worstCase } from "./worst-case.js";

/** The parts of a review that differ between plans and scopes. */
export type Body = Pick<
  Review,
  | "title"
  | "goal"
  | "headline"
  | "totals"
  | "warnings"
  | "changes"
  | "calls"
  | "sections"
  | "progress"
  | "preview"
  | "facts"
>;
type Matter = Pick<Body, "headline" | "totals" | "progress"> &
  Partial<Pick<Body, "calls" | "sections" | "changes">>;

const TITLES = { steps: "Steps", onFailure: "Rollback, if a step fails", finally: "Clean-up, at any end" };

/** The results that the run has kept, as further places that a value may come from. */
function resultsOf({ plan, calls }: PlanState): Finding[] {
  return [...plan.steps.values()].flatMap(({ id, tool, source }) => {
    const result = calls.stepStates.of(id).results.filter((each) => each !== undefined);
    return result.length > 0 ? [{ tool, args: source.args ?? {}, result }] : [];
  });
}

class PlanReviewer {
  readonly #state: PlanState;
  readonly #context: ReviewContext;
  readonly #tracer: Tracer | undefined;
  readonly #steps: StepDescriber;
  readonly #calls: CallDescriber;

  constructor(state: PlanState, context: ReviewContext) {
    const work = remainingWorkOf(state, context);
    this.#state = state;
    this.#context = context;
    this.#tracer =
      state.origin.author === "model"
        ? new Tracer(state.origin, state.submitted, resultsOf(state))
        : undefined;
    this.#steps = new StepDescriber(work, this.#tracer, context.allRows);
    this.#calls = new CallDescriber(work, state.request?.tools, this.#tracer);
  }

  review(type: Review["type"]): Body {
    const state = this.#state;
    const { preview, allRows } = this.#context;
    const { document } = state.resolved;
    const { calls = [], sections = [], changes = [], ...matter } = this.#matter(type, state.request!);
    const steps = sections
      .flatMap((section) => section.steps)
      .filter((step) => step.calls > 0 || step.batch?.counts.outside);
    const warnings = warningsOf(steps, calls, document.onDivergence === "defer");
    if (type === "plan" && this.#tracer && state.origin.request === undefined)
      warnings.push(
        caution(
          "A model wrote this plan, and your own request is not on record. Check its values against what you asked for.",
        ),
      );
    return {
      title: `Plan ${state.id}`,
      goal: document.goal,
      ...matter,
      warnings,
      changes,
      calls,
      sections,
      ...(preview && {
        preview: previewOf(preview, state.resolved, this.#calls, this.#steps.summed, allRows),
      }),
      facts: planFacts(state, this.#context, type === "plan" || type === "none"),
    };
  }

  #matter(type: Review["type"], request: Request): Matter {
    if (type === "amendment") return this.#amendment(request);
    if (type === "skip") return this.#skip(request);
    if (type === "outcome" || type === "undo") return this.#settlement(request);
    return type === "plan" ? this.#whole() : this.#standing();
  }

  #describe(progress: Progress = this.#state.progress): ReviewStep[] {
    const { tools, allRows } = this.#context;
    const describer =
      progress === this.#state.progress
        ? this.#steps
        : new StepDescriber(new RemainingWork(progress, tools), this.#tracer, allRows);
    return Array.from(progress.plan.steps.values(), (step) => describer.describe(step));
  }

  #sections(steps: ReviewStep[], title = TITLES.steps): ReviewSection[] {
    const phaseOf = ({ id }: ReviewStep): string => this.#state.plan.blockOf.get(id)?.phase ?? "steps";
    return PHASES.flatMap((phase) =>
      sectionOf(
        phase,
        phase === "steps" ? title : TITLES[phase],
        steps.filter((step) => phaseOf(step) === phase),
      ),
    );
  }

  #whole(): Matter {
    const state = this.#state;
    const steps = this.#describe();
    const totals = totalsOf(steps);
    const worst = worstCase(totals, state.hasStarted ? "From here on, at most" : "At most");
    return {
      headline: [
        ...(worst.length > 0 ? worst : ["It changes nothing."]),
        ...(state.hasStarted ? [sentSentence(state)] : []),
      ],
      totals,
      changes: state.previous ? changesBetween(state.previous, state.resolved.document) : [],
      sections: this.#sections(steps),
      progress: progressOf(state, steps),
    };
  }

  /** A plan that waits for nobody. */
  #standing(): Matter {
    const state = this.#state;
    const whole = this.#whole();
    const status = state.statusAt(this.#context.now);
    const isOver = state.ended !== undefined || status === "expired";
    const headline = [standingSentence(state, status), ...(isOver ? [sentSentence(state)] : whole.headline)];
    return { ...whole, changes: [], headline };
  }

  #amendment(request: Request): Matter {
    const state = this.#state;
    const { divergences } = request;
    const plan = new CompiledPlan(amendedPlan(state.plan, request, "approve"));
    const left = this.#describe(progressUnder(state, plan, []));
    const changed = new Set(divergences.filter(({ kind }) => kind === "definition").map(({ tool }) => tool));
    const resigned = left.filter(
      ({ tool, calls }) => calls > 0 && (changed.has("") || (changed.has(tool) && own(request.tools, tool))),
    );
    const admitted = divergences.filter(isAdmitted);
    const direct = totalsOfCalls(admitted, { ...state.resolved.tools, ...request.tools }, this.#steps.summed);
    const isDenied = divergences.some(({ denied }) => denied);
    const places = [...new Set(divergences.flatMap(({ step }) => step ?? []))];
    const calls = divergences.filter(
      ({ kind, call }) => kind !== "definition" && kind !== "budget" && call === undefined,
    ).length;
    const causes = [
      calls > 0 && `${count(calls, "call is", "calls are")} outside the plan`,
      divergences.some(({ call }) => call !== undefined) && "a result is not what the plan expects",
      changed.size > 0 &&
        `${listed([...changed].map((tool) => tool || "the setting"))} changed since the approval`,
      divergences.some(({ kind }) => kind === "budget") && "the budget is too small",
    ].filter((cause) => cause !== false);
    return {
      headline: [
        `Halted${places.length > 0 ? ` at ${listed(places, 4)}` : ""}: ${listed(causes)}.`,
        ...(isDenied
          ? ["A call is DENIED by policy, so this cannot be approved."]
          : worstCase(direct, "Approving admits", "")),
        ...worstCase(totalsOf(resigned), "Approving signs again at most"),
        sentSentence(state),
      ],
      totals: isDenied
        ? totalsOf([])
        : resigned.length > 0 && admitted.length === 0
          ? totalsOf(resigned)
          : direct,
      calls: divergences.map((each) => this.#calls.describe(each, approvalEffect(each, request, state.plan))),
      sections: sectionOf("resigned", "Steps that approving signs again", resigned),
      progress: progressOf(state, left),
    };
  }

  #skip(request: Request): Matter {
    const state = this.#state;
    const { divergences } = request;
    const plan = new CompiledPlan(amendedPlan(state.plan, request, "skip"));
    const left = this.#describe(
      progressUnder(
        state,
        plan,
        divergences.flatMap(({ call }) => call ?? []),
      ),
    );
    const totals = totalsOf(left);
    const worst = worstCase(totals, "What will still run: at most");
    const named = new Set(divergences.flatMap(({ step }) => step ?? []));
    return {
      headline: [
        `Skipping drops ${count(divergences.length, "call")}.`,
        ...(worst.length > 0 ? worst : ["No other write will run."]),
        sentSentence(state),
      ],
      totals,
      calls: divergences.map((each) => this.#calls.describe(each, skipEffect(each, state.plan))),
      sections: this.#sections(
        left.filter(({ calls }) => calls > 0),
        "What will still run",
      ),
      progress: progressOf(
        state,
        left,
        this.#describe().filter(({ id }) => !named.has(id)),
      ),
    };
  }

  /** A request about calls that were made: what became of them, or leave to undo them. */
  #settlement({ type, divergences }: Request): Matter {
    const state = this.#state;
    const isUndo = type === "undo";
    const totals = totalsOfCalls(divergences, state.resolved.tools, this.#steps.summed);
    const effectOf = (call: number): string =>
      isUndo ? "Approving reverses this call." : doubtEffect(state.calls.unsettled.get(call));
    const headline = isUndo
      ? [`Undoing ${count(divergences.length, "change")} needs a signature.`, sentSentence(state)]
      : [
          `${count(divergences.length, "call has", "calls have")} no sure outcome, and nothing is sent again unasked.`,
          ...worstCase(totals, "In doubt:", ""),
        ];
    return {
      headline,
      totals,
      calls: divergences.map((each) => this.#calls.describe(each, effectOf(each.call!))),
      progress: progressOf(state, this.#describe()),
    };
  }
}

export function planReview(state: PlanState, type: Review["type"], context: ReviewContext): Body {
  return new PlanReviewer(state, context).review(type);
}
