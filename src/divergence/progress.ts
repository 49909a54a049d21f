import type { Call } from "../plan/call.js";
import {
  ExpressionError,
  NOT_KEPT,
  unlessFaulty,
  type Bindings,
  type Expression,
} from "../plan/expression.js";
import { excerpt, own, type Json, type JsonObject } from "../util/json.js";
import { LIMITS } from "../util/limits.js";
import type { ReadOnly } from "../util/read-only.js";
import {
  hasOwnCompensation,
  type Block,
  type CallStep,
  type CompiledPlan,
  type Slot,
} from "./compiled-plan.js";
import type { Fault } from "./envelope.js";
import { isDropped, type Recorded, type StepStates } from "./step-states.js";

/** What follows for a slot that has had no call. */
type Derived =
  | "ready"
  /** Its `when` is false, or it is a rollback that was not needed. */
  | "skipped"
  /** An amendment dropped it, or another plan has sent it. */
  | "dropped"
  /** What had to come first failed or was dropped. */
  | "lost"
  /** Its `when` cannot be evaluated. */
  | "faulty";

export type SlotState = Recorded | Derived | "waiting";

/** An expression that decides what runs has failed. `element` is absent when the whole block is stuck. */
export interface Stuck {
  block: Block;
  step: CallStep | undefined;
  element: number | undefined;
  message: string;
}

interface BlockProgress {
  status: "waiting" | "open" | "finished";
  /** Why all of its slots are passed over, if they are. */
  passed: "skipped" | "dropped" | "lost" | undefined;
  /** Why only its main steps are passed over: it has made calls, so their rollback and clean-up still run. */
  off: "skipped" | "lost" | undefined;
  unfinishedDependencies: number;
  items: Json[] | undefined;
  /** By member, then by element. */
  derived: (Derived | undefined)[][];
  settled: boolean[];
  unsettled: number;
  underWay: Set<number> | undefined;
  results: Map<string, Json> | undefined;
}

const BREAKS: ReadonlySet<SlotState> = new Set(["dropped", "lost", "failedFinal", "abandoned"]);
export const OVER: ReadonlySet<SlotState> = new Set([...BREAKS, "done", "skipped"]);
export const FAILURES: ReadonlySet<SlotState> = new Set(["failedFinal", "failed", "unexpected"]);
const ONE_ELEMENT: Json[] = [null];

function isDroppedWhole({ id, source, members }: Block, stepStates: StepStates): boolean {
  if (stepStates.closed.get(id)?.isDropped && !members.some((each) => stepStates.of(each.id).started))
    return true;
  return (
    source.exceptions?.some(({ action, element }) => action === "drop" && element === undefined) ?? false
  );
}

/** Which slots are ready, given the plan and the step states. An update visits only the slots that it affects. */
export class ProgressTracker {
  /** What an expression outside any element sees. */
  readonly bindings: Bindings;
  /** Blocks that have begun and are not finished. */
  readonly open = new Set<Block>();
  /** Append-only logs, which an index or a scheduler follows with a cursor of its own. */
  readonly readySteps: CallStep[] = [];
  readonly readyElements: number[] = [];
  readonly finished: Block[] = [];
  readonly stuck: Stuck[] = [];
  /** The first required block that is not finished. */
  #frontier = 0;
  #rollbackFailed = false;
  /** The first step whose `expect` will never be seen to hold. What follows it in order is dropped. */
  #firstUnmetPrecondition = Infinity;
  readonly #blocks: BlockProgress[];

  constructor(
    readonly plan: CompiledPlan,
    readonly stepStates: StepStates,
  ) {
    this.bindings = {
      params: plan.resolved.params,
      now: stepStates.now,
      resultOf: (id) => this.#resultOf(id),
    };
    this.#blocks = plan.blocks.map((block) => ({
      status: "waiting",
      passed: undefined,
      off: undefined,
      unfinishedDependencies: block.phase === "steps" ? new Set([...block.after, ...block.reads]).size : 0,
      items: block.forEach ? undefined : ONE_ELEMENT,
      derived: block.members.map(() => []),
      settled: [],
      unsettled: 0,
      underWay: undefined,
      results: undefined,
    }));
    for (const block of plan.blocks) if (stepStates.of(block.id).leftOut) this.#noteUnmetPrecondition(block);
    // No slot is ready until the run starts.
    if (stepStates.now) this.#advance(plan.blocks.filter((block) => !block.inOrder));
  }

  get frontier(): Block | undefined {
    return this.plan.blocks[this.#frontier];
  }

  statusOf(block: Block): BlockProgress["status"] {
    return this.#blocks[block.index]!.status;
  }

  /** Whether none of the block's calls applies, as when its `when` is false. */
  isPassedOver(block: Block): boolean {
    const { passed, off } = this.#blocks[block.index]!;
    return (passed ?? off) !== undefined;
  }

  /** Elements that have had a call, and are not finished. */
  underWay(block: Block): ReadonlySet<number> {
    return (this.#blocks[block.index]!.underWay ??= new Set());
  }

  stateOf(step: CallStep, element: number): SlotState {
    const progress = this.#blocks[step.block.index]!;
    return (
      this.stepStates.of(step.id).states[element] ??
      progress.passed ??
      progress.derived[step.block.members.indexOf(step)]![element] ??
      "waiting"
    );
  }

  /** How many elements a block has once it has begun. */
  sizeOf(block: Block): number {
    return this.#blocks[block.index]!.settled.length;
  }

  hasStarted({ members }: Block): boolean {
    return members.some(({ id }) => this.stepStates.of(id).started);
  }

  /** Whether the plan's own rollback or clean-up has had a call. */
  get hasBegunCleanUp(): boolean {
    const { blocks } = this.plan;
    for (let index = blocks.length - 1; index >= 0 && blocks[index]!.phase !== "steps"; index--)
      if (this.hasStarted(blocks[index]!)) return true;
    return false;
  }

  /** Whether it is a group that has begun, and so keeps its own rollback and clean-up whatever becomes of its main steps. */
  owesCompensation(block: Block): boolean {
    return hasOwnCompensation(block) && this.hasStarted(block);
  }

  /** Whether a block is dropped as a whole, or relies on a step that was. */
  willBePassedOver(block: Block): boolean {
    if (isDroppedWhole(block, this.stepStates)) return true;
    if (block.phase === "finally") return this.#followsFailedCheck(block);
    // Once the run has stopped, a block that has started goes on for its rollback and clean-up, whatever came before.
    if (this.stepStates.stopped) return block.phase === "steps" && !this.hasStarted(block);
    const lacksPrecondition = block.inOrder
      ? block.index > this.#firstUnmetPrecondition
      : block.after.some((other) => this.#isUnmetPrecondition(other));
    return (
      block.phase === "steps" && (lacksPrecondition || block.reads.some((other) => this.#isBroken(other)))
    );
  }

  /** The block's list, once what it reads is there. Throws ExpressionError. */
  itemsOf(block: Block): Json[] | undefined {
    const progress = this.#blocks[block.index]!;
    if (progress.items || !block.forEach!.isKnown(this.bindings)) return progress.items;
    const items = block.forEach!.evaluate(this.bindings);
    if (!Array.isArray(items))
      throw new ExpressionError(`\`${block.forEach!.source}\` gives ${excerpt(items)}, not a list`);
    if (items.length > LIMITS.elements)
      throw new ExpressionError(`the list has more than ${LIMITS.elements} elements`);
    return (progress.items = items);
  }

  /** The length of the block's list, or 0 while that cannot be told. */
  knownSizeOf(block: Block): number {
    return unlessFaulty(() => this.itemsOf(block))?.length ?? 0;
  }

  /** What an expression sees inside one element. */
  bindingsOf(block: Block, element: number): Bindings {
    if (!block.forEach) return this.bindings;
    const { params, now } = this.bindings;
    const resultOf = (id: string): Json | undefined => {
      const member = this.plan.steps.get(id);
      if (member?.block !== block) return this.#resultOf(id);
      const state = this.stateOf(member, element);
      return this.#isOver(state) ? (this.stepStates.of(id).results[element] ?? null) : undefined;
    };
    return { params, now, item: this.#blocks[block.index]!.items?.[element], resultOf };
  }

  /** Where a call lies outside its step's envelope, for this element. */
  faultsAt(step: CallStep, element: number, call: Call, isAhead = false, withWhere = true): Fault[] {
    return step.envelope.faults(call, this.bindingsOf(step.block, element), isAhead, withWhere);
  }

  /** A step that this one names in `after`, and that will never run. */
  missingBefore({ block }: CallStep): string | undefined {
    return block.phase === "steps" ? block.after.find((other) => this.#isBroken(other))?.id : undefined;
  }

  /** Whether `update` can follow a change to this slot. Otherwise the progress must be worked out afresh. */
  isOpen({ step, element }: Slot): boolean {
    const { status, passed, settled } = this.#blocks[step.block.index]!;
    // An optional call brings back the clean-up of an element that had needed none.
    if (settled[element] && hasOwnCompensation(step.block)) return false;
    return status !== "waiting" && !passed && !this.#isOver(this.stateOf(step, element));
  }

  /** Follows a change to the recorded state of a slot that was open. */
  update({ step, element }: Slot): void {
    const progress = this.#blocks[step.block.index]!;
    progress.derived[step.block.members.indexOf(step)]![element] = undefined;
    this.#settle(step.block, element);
    if (progress.status === "open" && progress.unsettled === 0) this.#advance(this.#finish(step.block));
  }

  #isOver(state: SlotState): boolean {
    return OVER.has(state) || (this.stepStates.stopped !== undefined && FAILURES.has(state));
  }

  #isUnmetPrecondition(block: Block): boolean {
    const [read] = block.members;
    if (block.source.steps || !block.required || !read!.expect) return false;
    if (!read!.isCheck) return this.#lacksExpectedWrite(read!);
    return (
      this.#isBroken(block) ||
      this.#blocks[block.index]!.settled.some((_, element) => BREAKS.has(this.stateOf(read!, element)))
    );
  }

  /** Whether a write with an `expect` is left out for another plan's call that is not known to have gone well. */
  #lacksExpectedWrite({ id }: CallStep): boolean {
    const { leftOut = [] } = this.stepStates.of(id);
    return [...leftOut.values()].some(({ standing }) => standing !== "made");
  }

  /** Whether its round ended before it had finished. */
  #isLeftBehind({ id }: Block): boolean {
    return this.stepStates.closed.get(id)?.isDropped === true;
  }

  #followsFailedCheck({ index, source: { after } }: Block): boolean {
    const isAwaited = (other: Block): boolean =>
      other.phase === "finally" && other.index < index && (after?.includes(other.id) ?? true);
    return this.plan.blocks.some((other) => isAwaited(other) && this.#isUnmetPrecondition(other));
  }

  #isBroken(block: Block): boolean {
    const { passed, off } = this.#blocks[block.index]!;
    return block.forEach
      ? passed === "dropped" || (passed ?? off) === "lost"
      : BREAKS.has(this.stateOf(block.members[0]!, 0));
  }

  #resultOf(id: string): Json | undefined {
    const block = this.plan.blockOf.get(id)!;
    const progress = this.#blocks[block.index]!;
    if (progress.status !== "finished")
      return this.stepStates.stopped && block.phase === "steps" && !block.required ? null : undefined;
    if (!block.forEach) return this.stepStates.of(id).results[0] ?? null;
    let list = (progress.results ??= new Map()).get(id);
    if (list === undefined) progress.results.set(id, (list = this.#listResults(block, id)));
    return list;
  }

  #listResults(block: Block, id: string): Json {
    const members = block.members.filter((member) => id === block.id || id === member.id);
    if (members.some((member) => this.stepStates.of(member.id).results.includes(NOT_KEPT))) return NOT_KEPT;
    if (this.plan.steps.has(id))
      return this.stepStates.of(id).results.filter((result) => result !== undefined);
    const rows: JsonObject[] = [];
    for (const member of block.members) {
      this.stepStates.of(member.id).results.forEach((result, element) => {
        if (result !== undefined) (rows[element] ??= {})[member.id] = result;
      });
    }
    return rows.filter(Boolean);
  }

  /** Begins each of these blocks whose dependencies have finished, and then the blocks that waited for it. */
  #advance(candidates: Block[]): void {
    const tryToBegin = (block: Block): void => {
      const progress = this.#blocks[block.index]!;
      if (progress.status !== "waiting" || progress.unfinishedDependencies > 0) return;
      if (block.inOrder && block.index > this.#frontier) return;
      this.#begin(block, progress);
      if (progress.unsettled === 0) for (const freed of this.#finish(block)) candidates.push(freed);
    };
    for (let next = 0; ; this.#frontier++) {
      const block = this.frontier;
      if (block) tryToBegin(block);
      while (next < candidates.length) tryToBegin(candidates[next++]!);
      if (!block || (block.required && this.statusOf(block) !== "finished")) return;
    }
  }

  #begin(block: Block, progress: BlockProgress): void {
    progress.status = "open";
    this.open.add(block);
    try {
      const reason = this.#reasonToPass(block);
      if (reason !== "dropped" && this.owesCompensation(block)) progress.off = reason;
      else progress.passed = reason;
      progress.unsettled = progress.passed ? 0 : this.itemsOf(block)!.length;
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      if (block.phase !== "steps") progress.passed = this.#withoutInput(block, 0, error.steps);
      if (progress.passed) return;
      progress.unsettled = 1;
      this.stuck.push({ block, step: undefined, element: undefined, message: error.message });
      return;
    }
    for (let element = 0, count = progress.unsettled; element < count; element++)
      this.#settle(block, element);
    this.#noteUnmetPrecondition(block);
  }

  #noteUnmetPrecondition(block: Block): void {
    if (this.#isUnmetPrecondition(block) && !this.#isLeftBehind(block))
      this.#firstUnmetPrecondition = Math.min(this.#firstUnmetPrecondition, block.index);
  }

  #reasonToPass(block: Block): BlockProgress["passed"] {
    const { stopped, writes } = this.stepStates;
    if (isDroppedWhole(block, this.stepStates)) return "dropped";
    if (this.willBePassedOver(block)) return "lost";
    // With nothing changed there is nothing to take back, and a rollback could only do harm.
    if (block.phase === "onFailure" && (stopped !== "failed" || writes === 0)) return "skipped";
    if (block.phase === "onFailure" && this.#rollbackFailed) return "lost";
    if (block.when?.test(this.bindings) !== false) return undefined;
    return block.phase !== "steps" && this.#restsOnDoubt(block, 0, block.when) ? "lost" : "skipped";
  }

  /** Returns the blocks that may now be free to begin. */
  #finish(block: Block): Block[] {
    this.#blocks[block.index]!.status = "finished";
    this.open.delete(block);
    this.finished.push(block);
    this.#noteUnmetPrecondition(block);
    const hasFailed = ({ id }: CallStep): boolean => this.stepStates.of(id).states.includes("failedFinal");
    if (block.phase === "onFailure") this.#rollbackFailed ||= block.members.some(hasFailed);
    return block.dependents.filter(
      (dependent) =>
        dependent.phase === "steps" && --this.#blocks[dependent.index]!.unfinishedDependencies === 0,
    );
  }

  /** Works out the state of each of an element's slots that has had no call. */
  #settle(block: Block, element: number): void {
    const progress = this.#blocks[block.index]!;
    const recorded = block.members.map((member) => this.stepStates.of(member.id).states[element]);
    const hasStarted = recorded.some((state) => state !== undefined);
    let phase = "steps";
    let isCutShort = this.stepStates.stopped !== undefined && block.phase === "steps";
    let hasFailed = own(this.stepStates.halfway, block.id)?.includes(element) === true;
    let isSettled = true;

    for (const [position, member] of block.members.entries()) {
      if (member.phase !== phase) [phase, isCutShort] = [member.phase, false];
      let state: SlotState | undefined = recorded[position];
      if (state === undefined) {
        const before = progress.derived[position]![element];
        const isNeeded =
          phase === "steps" ||
          (phase === "onFailure" ? hasFailed && this.#hasWritten(block, element) : hasStarted);
        const derived = isCutShort ? "lost" : (before ?? this.#derive(member, element, isNeeded));
        progress.derived[position]![element] = state = derived;
        if (derived === "ready" && before !== "ready") {
          this.readySteps.push(member);
          this.readyElements.push(element);
        }
      }
      const isOver = state !== undefined && this.#isOver(state);
      const isFailure: boolean = isOver && FAILURES.has(state!);
      hasFailed ||= isFailure;
      // Only a check holds a clean-up back, and a rollback goes on past a call that it cannot build.
      if ((phase !== "finally" || member.isCheck) && state !== "lost")
        isCutShort ||= isFailure || (isOver && member.required && BREAKS.has(state!));
      if (!isOver && member.required) isSettled = false;
    }

    if (isSettled && !progress.settled[element]) progress.unsettled--;
    progress.settled[element] ||= isSettled;
    if (hasStarted && !isSettled) (progress.underWay ??= new Set()).add(element);
    else progress.underWay?.delete(element);
  }

  /** Whether a condition takes a write that may have had an effect, or a clean-up's own call that failed, for one that did not run. */
  #restsOnDoubt(block: Block, element: number, { steps }: Expression): boolean {
    return [...steps].some((id) => {
      const at = this.plan.blockOf.get(id) === block ? element : 0;
      const { wrote, results, states } = this.stepStates.of(id);
      const hasFailed =
        states[at] === "failedFinal" && this.plan.steps.get(id)!.isCompensation && this.stepStates.writes > 0;
      return (
        (wrote?.[at] === true || hasFailed) &&
        results[at] === undefined &&
        this.bindingsOf(block, element).resultOf(id) === null
      );
    });
  }

  #hasWritten({ members }: Block, element: number): boolean {
    return members.some(({ id }) => this.stepStates.of(id).wrote?.[element]);
  }

  /**
   * What becomes of a rollback or clean-up that cannot be built, if one of the steps that it `reads` gave no result.
   * An unlock with no lock is not needed. One whose lock may have been taken is lost, and so is one that lacks
   * only a read, or an earlier call of its own list.
   */
  #withoutInput(
    block: Block,
    element: number,
    reads: readonly string[],
    named = reads,
  ): "skipped" | "lost" | undefined {
    const at = (id: string): number => (this.plan.blockOf.get(id) === block ? element : 0);
    const missing = reads.filter(
      (id) =>
        this.bindingsOf(block, element).resultOf(id) === null &&
        this.stepStates.of(id).states[at(id)] !== "done",
    );
    if (missing.length === 0) return undefined;
    const hasEffect = (id: string): boolean => this.stepStates.of(id).wrote?.[at(id)] === true;
    const isOwed = (id: string): boolean => {
      const step = this.plan.steps.get(id);
      // A write that another plan has sent did happen, though its result is not here.
      const isLeftOut = this.stepStates.of(id).leftOut?.has(at(id));
      if (!step || (!step.isCompensation && step.reversibility !== "reversible" && !isLeftOut)) return false;
      const hasWritten =
        block.phase === "steps" ? this.#hasWritten(block, element) : this.stepStates.writes > 0;
      return hasWritten && (isLeftOut === true || this.stateOf(step, at(id)) !== "skipped");
    };
    return named.some(hasEffect) || missing.some(isOwed) ? "lost" : "skipped";
  }

  #derive(step: CallStep, element: number, isNeeded: boolean): Derived | undefined {
    if (
      isDropped(step, element, this.stepStates) ||
      (step.phase === "steps" && this.#isLeftBehind(step.block))
    )
      return "dropped";
    if (!step.waitsFor.every((other) => this.#isOver(this.stateOf(other, element)))) return undefined;
    // An optional call that is under way holds up the clean-up too.
    const isUnderWay = ({ id }: CallStep): boolean => {
      const state = this.stepStates.of(id).states[element];
      return state !== undefined && !this.#isOver(state);
    };
    if (step.phase !== "steps" && step.block.members.some(isUnderWay)) return undefined;
    if (!isNeeded) return "skipped";
    // The group's `when` picks the elements to work on. It does not take away the clean-up of one that has begun.
    const isMain = step.phase === "steps";
    const { off } = this.#blocks[step.block.index]!;
    if (isMain && off) return off;
    const withoutInput = (reads: readonly string[]): Derived | undefined =>
      step.isCompensation ? this.#withoutInput(step.block, element, reads, step.names) : undefined;
    const holds = (when: Expression | undefined): boolean =>
      when?.test(this.bindingsOf(step.block, element)) ?? true;
    try {
      if (isMain && !holds(step.block.elementWhen)) return "skipped";
      if (!holds(step.when))
        return step.isCompensation && this.#restsOnDoubt(step.block, element, step.when!)
          ? "lost"
          : "skipped";
      if (withoutInput(step.names))
        step.envelope.intended(step.written, this.bindingsOf(step.block, element), undefined);
      return "ready";
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      const passed = withoutInput(error.steps);
      if (passed) return passed;
      this.stuck.push({ block: step.block, step, element, message: error.message });
      return "faulty";
    }
  }
}

export type Progress = ReadOnly<ProgressTracker, "update">;
