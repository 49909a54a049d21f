import { isDeepStrictEqual } from "node:util";
import { keepsCleanUp } from "../approvals/stop.js";
import { isLost } from "../authorizer/lookahead.js";
import { CompiledPlan } from "../divergence/compiled-plan.js";
import type { Divergence } from "../divergence/divergence.js";
import type { Progress } from "../divergence/progress.js";
import { isLeftUndone } from "../divergence/rounds.js";
import { PHASES } from "../plan/document.js";
import { amendedPlan } from "../state/amend.js";
import type { GoalCheck } from "../state/events.js";
import { idempotencyKeyOf } from "../state/call-record.js";
import { awaitsUndo } from "../state/call-record.js";
import type { PlanState } from "../state/plan-state.js";
import type { Request } from "../state/request.js";
import { own } from "../util/json.js";
import { count, listed } from "../util/words.js";
import { answersTo } from "./answers.js";
import { besidePlan } from "./beside-plan.js";
import { describeCall } from "./calls.js";
import { changesBetween } from "./changes.js";
import type { PlanContext, ReviewContext } from "./context.js";
import { approvalEffect, doubtEffect, isAdmitted, isNewCall, skipEffect } from "./effects.js";
import { planFacts } from "./facts.js";
import { outcomeNotes } from "./outcome-words.js";
import { outcomeOf } from "./outcome.js";
import { outlierSentences } from "./outlier-words.js";
import { failureSentence, previewOf, totalsOfCalls } from "./preview.js";
import { progressOf, sentSentence, standingSentence } from "./progress-words.js";
import { Tracer } from "./provenance.js";
import { progressUnder, remainingWorkOf } from "./remaining-work.js";
import { admittedRepeatSentences } from "./repeat-words.js";
import type { Review, ReviewSection, ReviewStep } from "./review.js";
import { describeSteps, sectionOf } from "./steps.js";
import { sayTotalsOnce } from "./totals-once.js";
import { undoForecast } from "./undo-words.js";
import { caution, danger, warningsOf } from "./warnings.js";
import { ANSWER_LABEL, factsOf, literal } from "./words.js";
import { totalsOf, worstCase } from "./worst-case.js";

/** The parts of a review that differ between plans and scopes. */
export type Body = Omit<
  Review,
  "id" | "kind" | "type" | "status" | "revision" | "reasons" | "quorum" | "answers"
>;
type Matter = Pick<Body, "headline" | "totals" | "progress"> &
  Partial<Pick<Body, "calls" | "sections" | "changes" | "answer">>;

const RESTORED =
  "The store was restored while this plan was open, so it may have made calls that are not shown here. Look in the tools' own records first.";

const TITLES = { steps: "Steps", onFailure: "Rollback, if a step fails", finally: "Clean-up, at any end" };

function sectionsOf({ plan }: PlanState, steps: ReviewStep[], title = TITLES.steps): ReviewSection[] {
  const titles = { ...TITLES, steps: title };
  return PHASES.flatMap((phase) => {
    const members = steps.filter(({ id }) => (plan.blockOf.get(id)?.phase ?? "steps") === phase);
    return sectionOf(phase, titles[phase], members);
  });
}

/** The plan as it would stand once the request is answered. */
function answered(context: PlanContext, request: Request, action: "approve" | "skip"): PlanContext {
  const { state } = context;
  const plan = new CompiledPlan(amendedPlan(state.plan, request, action));
  const abandoned = action === "skip" ? request.divergences.flatMap(({ call }) => call ?? []) : [];
  return { ...context, work: remainingWorkOf(state, context, progressUnder(state, plan, abandoned)) };
}

function wholePlan(context: PlanContext): Matter {
  const { state } = context;
  const steps = describeSteps(context);
  const totals = totalsOf(steps);
  const worst = worstCase(totals, state.hasStarted ? "From here on, at most" : "At most");
  const nothing = steps.some(({ batch }) => batch?.counts.outside)
    ? "No write is within its bounds."
    : state.hasStarted
      ? "No other write is to come."
      : "It changes nothing.";
  return {
    headline: [...(worst.length > 0 ? worst : [nothing]), ...(state.hasStarted ? [sentSentence(state)] : [])],
    totals,
    changes: state.previous ? changesBetween(state.previous, state.resolved.document) : [],
    sections: sectionsOf(state, steps),
    progress: progressOf(state, steps),
  };
}

/** The steps that a model adds to its plan, with whatever else may still run. */
function addedSteps(context: PlanContext, { added }: GoalCheck & { kind: "continued" }): Matter {
  const { state } = context;
  const { closed } = state.calls.stepStates;
  // Rounds that only read need no signature, and must not push a false check out of sight.
  const since = state.approval?.by === "signature" ? state.approval.round : 0;
  const causes = state.unsignedStops;
  const whole = wholePlan(context);
  const isClosed = ({ id, group = id }: ReviewStep): boolean => closed.has(group);
  const steps = whole
    .sections!.flatMap((section) => section.steps)
    .filter((step) => step.calls > 0 || !isClosed(step));
  const isEdited = state.resolved.document.steps.at(-1) !== added.steps.at(-1);
  const dropped = [...closed]
    .filter(
      ([id, each]) =>
        each.isDropped && each.round >= since && isLeftUndone(state.plan.blockOf.get(id)!, state.progress),
    )
    .map(([id]) => ({ subject: `step ${id}`, before: "still to run", after: "dropped" }));
  return {
    ...whole,
    headline: [
      `The model has seen the results, and ${isEdited ? "a person has edited the steps that it adds" : `adds ${count(added.steps.length, "step")}`}.`,
      ...causes.map((cause) => `The run had stopped, and approving goes on all the same: ${literal(cause)}.`),
      ...whole.headline,
    ],
    changes: [...dropped, ...whole.changes!],
    sections: sectionsOf(state, steps),
  };
}

/** A plan that waits for nobody. */
function standing(context: PlanContext): Matter {
  const { state } = context;
  const whole = wholePlan(context);
  const outcome = outcomeOf(state, context.now);
  const isOver = state.ended !== undefined || outcome.status === "expired";
  const headline = [
    standingSentence(state, outcome),
    ...(isOver ? [sentSentence(state)] : whole.headline),
    ...outcomeNotes(outcome),
  ];
  const { answer } = outcome;
  const progress = [...whole.progress, ...factsOf([[ANSWER_LABEL, answer && literal(answer)]])];
  return { ...whole, changes: [], headline, progress, ...(answer !== undefined && { answer }) };
}

function amendment(context: PlanContext, request: Request): Matter {
  const { state } = context;
  const { divergences } = request;
  const left = describeSteps(answered(context, request, "approve"));
  const changed = new Set(divergences.filter(({ kind }) => kind === "definition").map(({ tool }) => tool));
  const resigned = left.filter(
    ({ tool, calls }) => calls > 0 && (changed.has("") || (changed.has(tool) && own(request.tools, tool))),
  );
  const admitted = divergences.filter(isAdmitted);
  const direct = totalsOfCalls(admitted, state.plan, request.tools);
  const isDenied = divergences.some(({ denied }) => denied);
  const totals = totalsOf(isDenied ? [] : left);
  const places = [...new Set(divergences.flatMap(({ step }) => step ?? []))];
  const calls = divergences.filter(isNewCall).length;
  const causes = [
    calls > 0 && `${count(calls, "call is", "calls are")} outside the plan`,
    divergences.some(({ call }) => call !== undefined) && "a result is not what the plan expects",
    changed.size > 0 &&
      `${listed([...changed].map((tool) => tool || "the setting"))} changed since the approval`,
    divergences.some(({ kind }) => kind === "content") && "a file is not as it was signed",
    divergences.some(({ kind }) => kind === "budget") && "the budget is too small",
  ].filter((cause) => cause !== false);
  return {
    headline: [
      `Halted${places.length > 0 ? ` at ${listed(places, 4)}` : ""}: ${listed(causes)}.`,
      ...(isDenied
        ? ["A call is DENIED by policy, so this cannot be approved."]
        : worstCase(direct, "Approving admits", "")),
      ...(isDenied ? [] : admittedRepeatSentences(context.repeated, state.signedPreview)),
      ...worstCase(totalsOf(resigned), "Approving signs again at most"),
      ...(isDeepStrictEqual({ ...totals, reads: 0 }, { ...direct, reads: 0 })
        ? []
        : worstCase(totals, "In all, from here on: at most")),
      sentSentence(state),
      ...(keepsCleanUp(state, "rejected") || !state.mayOweCleanUp
        ? []
        : ["Rejecting gives up what is left of the rollback and clean-up."]),
    ],
    totals,
    calls: divergences.map((each) => describeCall(context, each, approvalEffect(each, request, state.plan))),
    sections: sectionOf("resigned", "Steps that approving signs again", resigned),
    progress: progressOf(state, left),
  };
}

/** A step that names a dropped one in `after` is not dropped with it. */
function orderSentences(steps: readonly ReviewStep[], progress: Progress): string[] {
  return steps.flatMap(({ id, calls }) => {
    const step = progress.plan.steps.get(id)!;
    const missing =
      progress.missingBefore(step) ?? step.block.after.find((block) => isLost(block, progress))?.id;
    return calls > 0 && step.block.phase === "steps" && missing
      ? `Step ${id} was to come after ${missing}, so the run will halt and ask before it.`
      : [];
  });
}

function skip(context: PlanContext, request: Request): Matter {
  const { state } = context;
  const { divergences } = request;
  const after = answered(context, request, "skip");
  const left = describeSteps(after);
  const totals = totalsOf(left);
  const worst = worstCase(totals, "What will still run: at most");
  const named = new Set(divergences.flatMap(({ step }) => step ?? []));
  const results = divergences.filter(({ call }) => call !== undefined).length;
  const effects = [
    divergences.length > results && `drops ${count(divergences.length - results, "call")}`,
    results > 0 &&
      `goes on without ${count(results, "result that was", "results that were")} not as expected`,
  ];
  return {
    headline: [
      `Skipping ${effects.filter(Boolean).join(", and ")}.`,
      ...(worst.length > 0 ? worst : ["No other write will run."]),
      ...orderSentences(left, after.work.progress),
      sentSentence(state),
    ],
    totals,
    calls: divergences.map((each) => describeCall(context, each, skipEffect(each))),
    sections: sectionsOf(
      state,
      left.filter(({ calls }) => calls > 0),
      "What will still run",
    ),
    progress: progressOf(
      state,
      left,
      describeSteps(context).filter(({ id }) => !named.has(id)),
    ),
  };
}

/** A request about calls that were made: what became of them, or leave to undo them. */
function settlement(context: PlanContext, { type, divergences }: Request): Matter {
  const { state } = context;
  const isUndo = type === "undo";

  // Whatever the answer, no more follows than if these calls were still under way and then sent again.
  const progress = progressUnder(
    state,
    state.plan,
    isUndo ? [] : divergences.map(({ call }) => call!),
    "running",
  );
  const left = describeSteps({ ...context, work: remainingWorkOf(state, context, progress) });
  const totals = isUndo ? totalsOfCalls(divergences, state.plan) : totalsOf(left);
  const effectOf = ({ call, repeats }: Divergence): string => {
    if (isUndo) return "Approving reverses this call.";
    if (repeats) return "Another plan has sent it since, so a retry sends the same effect AGAIN.";
    const record = state.calls.unsettled.get(call!);
    const key = record?.doubt ? ` Its idempotency key is ${idempotencyKeyOf(state.id, record)}.` : "";
    return (
      doubtEffect(record, record?.undoes === undefined && state.calls.stepOf(record ?? {})?.pin.idempotent) +
      key
    );
  };
  const isInDoubt = ({ call }: Divergence): boolean => state.calls.unsettled.get(call!)?.doubt !== undefined;
  const [inDoubt, refused] = [divergences.filter(isInDoubt), divergences.filter((each) => !isInDoubt(each))];
  const troubles = [
    inDoubt.length > 0 && `${count(inDoubt.length, "call has", "calls have")} no sure outcome`,
    refused.length > 0 && `${count(refused.length, "call has", "calls have")} been refused`,
  ];
  const mayRetry = answersTo(type, state, context.now).some(({ action }) => action === "retry");
  const isResent =
    mayRetry &&
    divergences.every(
      ({ call, isHeld }) => !isHeld && state.calls.unsettled.get(call!)?.status === "retryable",
    );
  const unsigned = [...state.calls.undoable.values()].filter(awaitsUndo).length - divergences.length;
  const headline = isUndo
    ? [
        `Undoing ${count(divergences.length, "change")} needs a signature.`,
        ...(unsigned > 0
          ? [
              `Undoing the whole plan also reverses ${count(unsigned, "change that needs", "changes that need")} none.`,
            ]
          : []),
        sentSentence(state),
      ]
    : [
        `${troubles.filter(Boolean).join(", ")}, and ${isResent ? "the next run tries again, with the same key" : "nothing is sent again unasked"}.`,
        ...worstCase(totalsOfCalls(inDoubt, state.plan), "In doubt:", ""),
        ...worstCase(totalsOfCalls(refused, state.plan), "Not made:", ""),
        ...worstCase(totals, `From here on${mayRetry ? ", a retry included" : ""}: at most`),
      ];
  return {
    headline,
    totals,
    calls: divergences.map((each) => describeCall(context, each, effectOf(each))),
    progress: progressOf(state, left),
  };
}

/** What a stopped run still owes. */
function cleanUp(context: PlanContext): Matter {
  const { state } = context;
  const left = describeSteps(context).filter(({ calls }) => calls > 0);
  const totals = totalsOf(left);
  return {
    headline: [
      `The run has stopped, and its clean-up has NOT run to its end: ${literal((state.stopping ?? state.pause)?.reason)}.`,
      ...worstCase(totals, "Approving allows at most"),
      sentSentence(state),
    ],
    totals,
    sections: sectionsOf(state, left, "What will still run"),
    progress: progressOf(state, left),
  };
}

/** What a run that is over could not clean up. */
function unmadeCleanUp(context: PlanContext, { divergences }: Request): Matter {
  const { state } = context;
  return {
    headline: [
      `The run is over, and ${count(divergences.length, "call")} of its clean-up could NOT be made.`,
      ...(state.ended!.reason ? [`It is ${state.ended!.status}: ${literal(state.ended!.reason)}.`] : []),
      sentSentence(state),
    ],
    totals: totalsOf([]),
    calls: divergences.map((each) => describeCall(context, each, "See to it by hand. No answer sends it.")),
    progress: progressOf(state, []),
  };
}

function matterOf(context: PlanContext, type: Review["type"], request: Request): Matter {
  if (type === "amendment") return amendment(context, request);
  if (type === "skip") return skip(context, request);
  if (type === "cleanup") return context.state.ended ? unmadeCleanUp(context, request) : cleanUp(context);
  if (type === "outcome" || type === "undo") return settlement(context, request);
  if (type !== "plan") return standing(context);
  const { goalCheck } = context.state;
  return goalCheck?.kind === "continued" ? addedSteps(context, goalCheck) : wholePlan(context);
}

function relatedTo({ approval, origin }: PlanState, repeats: Review["repeats"]): Review["related"] {
  const scopes = approval?.by === "scope" ? [...new Set(Object.values(approval.scopes))] : [];
  return [
    ...scopes.map((id) => ({ kind: "scope" as const, id, text: "approved it" })),
    ...(origin.follows ? [{ kind: "plan" as const, id: origin.follows, text: "came before it" }] : []),
    ...(repeats?.plans ?? []).map((id) => ({ kind: "plan" as const, id, text: "has sent the same calls" })),
  ];
}

export function planReview(state: PlanState, type: Review["type"], given: ReviewContext): Body {
  const tracer = state.origin.author === "model" ? new Tracer(state) : undefined;
  const context: PlanContext = { ...given, state, work: remainingWorkOf(state, given), tracer };
  const { document } = state.resolved;
  const { calls = [], sections = [], changes = [], ...matter } = matterOf(context, type, state.request!);
  const steps = sections
    .flatMap((section) => section.steps)
    .filter((step) => step.calls > 0 || step.batch?.counts.outside);
  // A rollback or clean-up that is out of bounds is never put off.
  const haltsFirst = steps.some(
    ({ id, batch }) => batch?.counts.outside && state.plan.steps.get(id)?.isCompensation,
  );
  const beside = type === "plan" ? besidePlan(context) : undefined;
  const defers = document.onDivergence === "defer" && !haltsFirst;
  const mayComeLater = steps.some(({ id, batch }) => {
    const step = state.plan.steps.get(id);
    return (
      batch?.counts.outside &&
      step &&
      [step.when, step.block.when, step.block.elementWhen].some((when) => when?.steps.length)
    );
  });
  const asksWhen = defers
    ? "after the others are sent"
    : mayComeLater
      ? "once it knows that a when holds, which may be after other writes"
      : "before the first write";
  const warnings = [
    ...(state.wasRestored ? [danger(RESTORED)] : []),
    ...(context.preview?.failures ?? []).slice(0, 1).map(failureSentence).map(danger),
    ...(beside?.warnings ?? []),
    ...warningsOf(steps, calls, asksWhen, beside?.outside && !haltsFirst),
  ];
  if (type === "plan" && tracer && state.origin.request === undefined)
    warnings.push(
      caution(
        "A model wrote this plan, and your own request is not on record. Check its values against what you asked for.",
      ),
    );
  const undo = undoForecast(state);
  return sayTotalsOnce({
    title: `Plan ${state.id}`,
    goal: document.goal,
    ...beside,
    ...matter,
    headline: [
      ...matter.headline,
      ...(type === "none" ? [] : outlierSentences(context, steps)),
      ...(beside?.headline ?? []),
    ],
    warnings,
    changes,
    calls: beside?.calls ?? calls,
    sections,
    ...(context.preview && { preview: previewOf(context, context.preview) }),
    ...(undo.length > 0 && { undo }),
    related: relatedTo(state, beside?.repeats),
    facts: planFacts(context, type === "plan" || type === "none"),
  });
}
