import type { Decimal } from "decimal.js";
import type { CallStep } from "../divergence/compiled-plan.js";
import type { SlotState } from "../divergence/progress.js";
import type { Step } from "../plan/document.js";
import { Exact } from "../plan/expression-engine.js";
import type { PinnedFile } from "../plan/pinned-file.js";
import { quantitiesByTool, Sums } from "../plan/quantities.js";
import { earlierWords } from "../state/effects.js";
import type { Reversibility, ToolPin } from "../plan/tool-contract.js";
import { parseArgumentPath } from "../util/pointer.js";
import { count, figure, listed } from "../util/words.js";
import { argumentsOf, fileArgument, type CallView } from "./arguments.js";
import { batchOf, type BatchFigures } from "./batch.js";
import type { PlanContext } from "./context.js";
import { amountText } from "./money.js";
import type { RemainingWork } from "./remaining-work.js";
import type { ReviewArgument, ReviewFact, ReviewSection, ReviewStep, ReviewSum } from "./review.js";
import { expressionWords, quoteExpression, sourceWords, suppliers } from "./sources.js";
import { classFlags, factsOf, literal, plainName } from "./words.js";
import { fixedUnit, leftOf, mostPerCall } from "./worst-case.js";

export function viewOf(work: RemainingWork, step: CallStep, element?: number): CallView {
  const { progress } = work;
  return {
    envelope: step.envelope,
    schema: step.pin.input,
    isIrreversible: step.reversibility === "irreversible",
    bindings: element === undefined ? progress.bindings : progress.bindingsOf(step.block, element),
    normalize: (name, value) => work.contractOf(step).input.normalize(name, value),
    sourceOf: (expressions) => sourceWords(progress.plan, step, expressions),
    hasRows: work.itemsOf(step) !== undefined,
    sentArgs: step.block.forEach ? undefined : progress.stepStates.of(step.id).sentArgs?.[0],
  };
}

/** The conditions that a step and a scope's entry share. */
export function callConditions(
  { where, limits = {} }: Pick<Step, "where" | "limits">,
  reversibility: Reversibility,
  pin: ToolPin,
): ReviewFact[] {
  const { sum = {}, distinct, repeat } = limits;
  const rules = [
    ...Object.entries(sum).map(
      ([name, most]) =>
        `${plainName(name)} adds up to ${amountText(name, new Exact(most).toFixed())} at most`,
    ),
    distinct && `no two calls with the same ${listed(distinct.map(plainName))}`,
    repeat && "the identical call may be made again",
  ];
  return factsOf([
    ["where", where && quoteExpression(where)],
    ["limits", rules.filter(Boolean).join("; ")],
    [
      "class",
      reversibility !== pin.reversibility &&
        `${reversibility} with these arguments, though the tool is ${pin.reversibility}`,
    ],
  ]);
}

const isFolded = ({ reversibility, expect }: CallStep): boolean => reversibility === "reversible" && !expect;

/** What holds for a whole group is said once, on the first of its steps that is not folded. */
function leadsGroup(step: CallStep): boolean {
  const { members } = step.block;
  return step === (members.find((member) => !isFolded(member)) ?? members[0]);
}

function conditionsOf(work: RemainingWork, step: CallStep): ReviewFact[] {
  const { block, source, phase } = step;
  const holders: Step[] = source === block.source ? [source] : [block.source, source];
  const all = (read: (holder: Step) => string | undefined): string =>
    holders.flatMap((holder) => read(holder) ?? []).join(", and ");
  const lists = suppliers(work.progress.plan, block.forEach?.steps ?? [], true);
  const leads = leadsGroup(step);
  const { passedFalse } = work.progress.stepStates.of(step.id);
  const inTurn = block.members.filter((member) => member.phase === "steps").map(({ id }) => id);
  const { concurrency = 1 } = block.source;
  const admitted = work.admitted(step).map(({ args }): [string, string] => ["admitted", literal(args)]);
  return [
    ...factsOf([
      ["group", leads && inTurn.length > 1 && `${listed(inTurn)} run together for each element`],
      ["list", leads && lists.length > 0 && `from ${listed(lists)}`],
      ["rollback", phase === "onFailure" && "runs only for an element that failed"],
      ["clean-up", phase === "finally" && "runs at the end of each element"],
      [
        "optional",
        !step.isRequired &&
          step.bounds.calls > 0 &&
          (step.block.phase === "steps"
            ? "a live agent may make this call; the executor leaves it out"
            : "it is never made, since only the executor makes these calls"),
      ],
      ["when", all(({ when }) => when && quoteExpression(when))],
      [
        "after",
        all(({ after }) => after && (listed(after) || undefined)) ||
          (block.index > 0 && block.source.after && step.isRequired && "needs no earlier step to finish"),
      ],
      ["expects", source.expect && quoteExpression(source.expect)],
      ["was false", passedFalse > 0 && `${count(passedFalse, "time")}, and the run went on`],
      ["waits", source.wait && `tries every ${source.wait.every}, for ${source.wait.timeout} at most`],
      ["at once", concurrency > 1 && `up to ${count(concurrency, "element")}`],
    ]),
    ...callConditions(source, step.reversibility, step.pin),
    ...factsOf([
      ...admitted,
      ...work.retries(step).map(({ args }): [string, string] => ["sent again", literal(args)]),
    ]),
  ];
}

function followsOf(work: RemainingWork, step: CallStep): string[] {
  const { block, waitsFor } = step;
  if (waitsFor.length > 0) return (step.source.after ? waitsFor : waitsFor.slice(-1)).map(({ id }) => id);
  const { blocks } = work.progress.plan;
  let earlier = block.inOrder ? block.index - 1 : -1;
  while (earlier >= 0 && !blocks[earlier]!.required) earlier--;
  const before = new Set([...block.after, ...block.reads, ...(earlier >= 0 ? [blocks[earlier]!] : [])]);
  return [...before].flatMap(({ members }) => members.findLast(({ phase }) => phase === "steps")?.id ?? []);
}

/** What to say of a single call that has been sent and has not succeeded. */
const SENT: Partial<Record<SlotState, string>> = {
  running: "under way",
  unknown: "sent, with an unknown outcome",
  failed: "sent, and failed",
  failedFinal: "sent, and failed",
  unexpected: "sent, with an unexpected result",
  abandoned: "sent, and skipped",
  done: "undone",
};

function timesOf(
  { block: { forEach } }: CallStep,
  calls: number,
  done: number,
  fate = "will not run",
): string {
  if (forEach) {
    const list = expressionWords(forEach.source).replace(/^the parameter /, "params.");
    return `for each of ${list} (${calls > 0 ? `${figure(calls)} at most` : "no call left"})`;
  }
  if (calls === 0) return done > 0 ? "done" : fate;
  return calls === 1 ? "once" : `${figure(calls)} times at most`;
}

/** Of two texts for one path, the later is the one that is signed. */
function filesOf(id: string, files: readonly PinnedFile[]): ReviewArgument[] {
  const byPath = new Map(files.filter(({ step }) => step === id).map((file) => [file.path, file]));
  return Array.from(byPath.values(), fileArgument);
}

function describeStep(
  { work, tracer, allRows, state: { files }, shown }: PlanContext,
  step: CallStep,
  summed: ReadonlySet<string>,
): ReviewStep {
  const { id, tool, pin, reversibility, source, block } = step;
  const isRead = reversibility === "reversible";
  const view = viewOf(work, step);

  const figures = view.hasRows && !isRead ? batchOf(work, step, view, summed, allRows) : undefined;
  const room = Math.min(work.roomOf(step), figures?.calls ?? work.itemsOf(step)?.length ?? Infinity);
  const calls = room + work.admitted(step).length + work.retries(step).length;
  const done = work.progress.stepStates.of(id).made - work.rereads(step);
  // A person may give up a call of the rollback or clean-up before it is sent.
  const state = work.progress.stateOf(step, 0);
  const wasSent = work.accountAt(step, 0) !== undefined;
  const fate = wasSent
    ? (SENT[state] ?? "sent, and failed")
    : state === "abandoned"
      ? undefined
      : SENT[state];
  const times = timesOf(step, calls, done, fate);
  const earlier = block.forEach ? undefined : work.progress.stepStates.of(id).leftOut?.get(0);
  const isOnlyAdmitted = !block.forEach && calls > 0 && calls === work.admitted(step).length;
  const raised = work.raised(step);
  const args = argumentsOf(view);
  if (view.isIrreversible) tracer?.markStep(step, args);
  const why = source.why ?? (leadsGroup(step) ? block.source.why : undefined);
  return {
    id,
    tool,
    description: pin.description,
    reversibility,
    flags: classFlags(reversibility, pin),
    ...(source !== block.source && { group: block.id }),
    follows: followsOf(work, step),
    calls,
    done,
    ...(raised.length > 0 && { raised }),
    times: isOnlyAdmitted
      ? `${done > 0 ? "done; then " : ""}${times}, only as admitted below`
      : earlier && calls === 0
        ? `left out: it was ${earlierWords(earlier)}`
        : times,
    ...(why !== undefined && { why }),
    arguments: [
      ...args,
      ...(calls > 0 ? filesOf(id, [...files.values(), ...(shown?.content.files ?? [])]) : []),
    ],
    conditions: [
      ...conditionsOf(work, step),
      ...factsOf([
        [
          "escalated",
          raised.length > 0 && `${count(raised.length, "call")}, to ${listed([...new Set(raised)])}`,
        ],
      ]),
    ],
    sums: isRead && calls === room ? [] : sumsOf(work, step, view, summed, room, figures),
    ...(figures && { batch: figures.batch }),
    folded: isFolded(step) && raised.length === 0,
  };
}

function sumsOf(
  work: RemainingWork,
  step: CallStep,
  view: CallView,
  quantities: ReadonlySet<string>,
  room: number,
  figures?: BatchFigures,
): ReviewSum[] {
  const { tool, bounds } = step;
  const { usage } = work.progress.stepStates.of(step.id);
  const perCall = mostPerCall(view, quantities);
  const sums = new Sums();
  // Limits may let only some of the rows through, and a live agent chooses which.
  const add = (name: string, unit: string | undefined, total: Decimal.Value, largest: Decimal): void =>
    sums.add(tool, name, unit, Exact.min(total, largest.times(room), leftOf(name, bounds, usage)));
  if (room > 0 && figures)
    for (const { argument, unit, most = Infinity } of figures.sums)
      add(argument, unit, most, figures.largest.get(argument)!);
  else if (room > 0) for (const [name, most] of perCall) add(name, fixedUnit(view), Infinity, most);

  for (const { args } of work.retries(step)) sums.addCall(tool, args, quantities);
  for (const { args, later = [] } of work.admitted(step)) {
    sums.addCall(tool, args, quantities);
    for (const [name, most] of perCall)
      if (later.includes(parseArgumentPath(name)[0]!))
        sums.add(tool, name, fixedUnit(view), Exact.min(most, leftOf(name, bounds, usage)));
  }
  return sums.list();
}

export function describeSteps(context: PlanContext): ReviewStep[] {
  const steps = [...context.work.progress.plan.steps.values()];
  const summed = quantitiesByTool(steps.map(({ source }) => source));
  return steps.map((step) => describeStep(context, step, summed(step.tool)));
}

/** One section, or none if it has no steps. */
export function sectionOf(key: ReviewSection["key"], title: string, steps: ReviewStep[]): ReviewSection[] {
  const folded = steps.filter((step) => step.folded).length;
  return steps.length === 0
    ? []
    : [{ key, title, steps, ...(folded > 0 && { folded: count(folded, "read-only step") }) }];
}
