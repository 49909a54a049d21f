import { PHASES, type Exception, type Phase, type PlanDocument, type Step } from "../plan/document.js";
import { expressionOf, type Expression } from "../plan/expression.js";
import { lockValueOf } from "../plan/lock.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import { expressionsOfStep } from "../plan/step-expressions.js";
import type { Reversibility, ToolPin } from "../plan/tool-contract.js";
import { openArguments } from "../plan/validate-steps.js";
import { own, type JsonObject } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { Envelope } from "./envelope.js";
import { Bounds } from "./usage.js";

const optional = (source: string | undefined): Expression | undefined =>
  source === undefined ? undefined : expressionOf(source);

/** A step that calls a tool. */
export class CallStep {
  readonly id: string;
  readonly tool: string;
  /** Keys from the document's root to the step. */
  readonly path: (string | number)[];
  /** Its list within a group; `steps` outside one. */
  readonly phase: Phase;
  readonly reversibility: Reversibility;
  readonly pin: ToolPin;
  /** The arguments that the executor starts from. */
  readonly written: JsonObject;
  /** False for a group's member that is only a permission. For a step outside a group, see its block's `required`. */
  readonly required: boolean;
  readonly when: Expression | undefined;
  readonly expect: Expression | undefined;
  /** Ids of the steps that its expressions read. */
  readonly names: string[];
  /** The members of its group that come first in each element. */
  readonly waitsFor: CallStep[] = [];
  readonly hasOpenArguments: boolean;
  /** Whether an expression reads its result, or a model is shown it. */
  isNamed = false;
  #envelope: Envelope | undefined;
  #bounds: Bounds | undefined;
  #takesFurtherCalls: boolean | undefined;

  #exceptions: Map<number | undefined, [index: number, exception: Exception][]> | undefined;

  constructor(
    readonly source: Step,
    readonly block: Block,
    path: (string | number)[],
    phase: Phase,
    resolved: ResolvedPlan,
  ) {
    const isMember = source !== block.source;
    this.id = source.id;
    this.tool = source.tool!;
    this.path = path;
    this.phase = phase;
    this.reversibility = own(resolved.classes, source.id)!;
    this.pin = own(resolved.tools, this.tool)!;
    this.written = own(resolved.written, source.id) ?? source.args ?? {};
    this.required = !isMember || source.required !== false;
    this.when = isMember ? optional(source.when) : undefined;
    this.expect = optional(source.expect);
    this.names = namedBy(source);
    this.hasOpenArguments = openArguments(source).length > 0;
  }

  get envelope(): Envelope {
    return (this.#envelope ??= new Envelope(this.source, this.pin.input));
  }

  get bounds(): Bounds {
    return (this.#bounds ??= new Bounds(this.source.limits));
  }

  /** Whether a run cannot complete without it. */
  get isRequired(): boolean {
    return this.required && this.block.required;
  }

  /** Whether it is part of a rollback or clean-up. */
  get isCompensation(): boolean {
    return this.phase !== "steps" || this.block.phase !== "steps";
  }

  /** Whether the admitted call is made instead of its slot's own, and not beside it. */
  isReplacedBy({ element, replaces }: Exception): boolean {
    return element !== undefined && (replaces ?? this.block.forEach !== undefined);
  }

  /** Whether a live agent may call it when the plan's required calls have all been made. */
  get takesFurtherCalls(): boolean {
    const hasExtra = (): boolean =>
      this.source.exceptions?.some((each) => each.action === "admit" && !this.isReplacedBy(each)) ?? false;
    return (this.#takesFurtherCalls ??=
      !this.isCompensation &&
      (!this.isRequired || (!this.block.forEach && this.bounds.calls > 1) || hasExtra()));
  }

  /** A read with an `expect`. */
  get isCheck(): boolean {
    return this.expect !== undefined && this.reversibility === "reversible";
  }

  get isRollback(): boolean {
    return this.phase === "onFailure" || this.block.phase === "onFailure";
  }

  get isCleanUp(): boolean {
    return this.isCompensation && !this.isRollback;
  }

  /** The results that a model sees when it supplies this step's open values. */
  get shownResults(): string[] {
    const named = this.names.filter((id) => !this.block.forEach?.steps.includes(id));
    return [...new Set([...named, ...(this.source.after ?? [])])];
  }

  isDroppedAt(element: number): boolean {
    return this.exceptionsOf(element).some(([, { action }]) => action === "drop");
  }

  exceptionsOf(element: number | undefined): readonly [index: number, exception: Exception][] {
    if (!this.source.exceptions) return [];
    if (!this.#exceptions) {
      this.#exceptions = new Map();
      for (const entry of this.source.exceptions.entries())
        getOrCreate(this.#exceptions, entry[1].element, () => []).push(entry);
    }
    return this.#exceptions.get(element) ?? [];
  }
}

/** An entry of the plan's own lists. A step without `forEach` is a block of one member and one element. */
export interface Block {
  id: string;
  source: Step;
  path: (string | number)[];
  phase: Phase;
  index: number;
  required: boolean;
  forEach: Expression | undefined;
  when: Expression | undefined;
  /** A `when` that reads `item`, and so picks elements. */
  elementWhen: Expression | undefined;
  members: CallStep[];
  /** Whether it waits for all earlier blocks. */
  inOrder: boolean;
  /** The blocks that it names in `after`. */
  after: Block[];
  /** The blocks whose results it reads. */
  reads: Block[];
  /** The blocks that name it in either way. */
  dependents: Block[];
}

/** Whether it is a group with an `onFailure` or `finally` of its own. Those members come last. */
export function hasOwnCompensation({ members }: Block): boolean {
  return members.at(-1)!.phase !== "steps";
}

/** The place of one call: a step and an element. */
export interface Slot {
  step: CallStep;
  element: number;
}

/** Ids of the steps whose results a step's expressions read. */
export function namedBy(step: Step): string[] {
  return [...new Set([...expressionsOfStep(step)].flatMap(({ source }) => expressionOf(source).steps))];
}

/** A resolved plan with its steps linked up. Envelopes are compiled when a call first meets them. */
export class CompiledPlan {
  readonly blocks: Block[] = [];
  readonly steps = new Map<string, CallStep>();
  /** By the id of the block or of any member. */
  readonly blockOf = new Map<string, Block>();
  readonly byTool = new Map<string, CallStep[]>();
  hasCompensation = false;
  hasCleanUp = false;
  #lock: string | undefined;
  #takesFurtherCalls: boolean | undefined;

  get takesFurtherCalls(): boolean {
    return (this.#takesFurtherCalls ??= [...this.steps.values()].some((step) => step.takesFurtherCalls));
  }

  constructor(readonly resolved: ResolvedPlan) {
    for (const phase of PHASES) {
      for (const [index, source] of (resolved.document[phase] ?? []).entries())
        this.#addBlock(source, phase, index);
    }
  }

  /** The value of its `lock`. */
  get lock(): string | undefined {
    const { document, params } = this.resolved;
    return document.lock === undefined ? undefined : (this.#lock ??= lockValueOf(document.lock, params));
  }

  get document(): PlanDocument {
    return this.resolved.document;
  }

  #addBlock(source: Step, phase: Phase, position: number): void {
    const when = optional(source.when);
    const picksElements = when?.variables.has("item") ?? false;
    const block: Block = {
      id: source.id,
      source,
      path: [phase, position],
      phase,
      index: this.blocks.length,
      required: source.required !== false,
      forEach: optional(source.forEach),
      when: picksElements ? undefined : when,
      elementWhen: picksElements ? when : undefined,
      members: [],
      inOrder: source.after === undefined || phase !== "steps",
      after: [],
      reads: [],
      dependents: [],
    };
    this.blocks.push(block);
    this.blockOf.set(block.id, block);
    if (source.steps) {
      this.#link(block, source, namedBy(source));
      for (const list of PHASES) {
        for (const [index, member] of (source[list] ?? []).entries()) {
          this.#addStep(new CallStep(member, block, [...block.path, list, index], list, this.resolved));
        }
      }
    } else this.#addStep(new CallStep(source, block, block.path, "steps", this.resolved));
  }

  #addStep(step: CallStep): void {
    const { block, source } = step;
    this.#link(block, source, step.names);
    for (const id of step.hasOpenArguments ? (source.after ?? []) : []) this.#markNamed(id);
    const followsAll = source.after === undefined || step.phase !== "steps";
    for (const member of block.members) {
      const isOrdered = member.required && (followsAll || source.after!.includes(member.id));
      if (isOrdered || step.names.includes(member.id)) step.waitsFor.push(member);
    }
    block.members.push(step);
    this.hasCompensation ||= step.isCompensation;
    this.hasCleanUp ||= step.isCleanUp;
    this.steps.set(step.id, step);
    this.blockOf.set(step.id, block);
    getOrCreate(this.byTool, step.tool, () => []).push(step);
  }

  #markNamed(id: string): void {
    const block = this.blockOf.get(id)!;
    for (const member of block.members) member.isNamed ||= id === member.id || id === block.id;
  }

  #link(block: Block, source: Step, names: readonly string[]): void {
    const depend = (list: Block[], other: Block): void => {
      if (other === block || list.includes(other)) return;
      if (other.dependents.at(-1) !== block) other.dependents.push(block);
      list.push(other);
    };
    for (const id of names) {
      this.#markNamed(id);
      depend(block.reads, this.blockOf.get(id)!);
    }
    for (const id of source.after ?? []) {
      const other = this.blockOf.get(id)!;
      if (other.required) depend(block.after, other);
    }
  }
}
