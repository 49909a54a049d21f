import { digestOf } from "../util/digest.js";
import { copyJson, type JsonObject } from "../util/json.js";
import { inputSchemaOf, outputSchemaOf, type InputSchema } from "./input-schema.js";

export const CLASSES = ["reversible", "undoable", "irreversible"] as const;
export type Reversibility = (typeof CLASSES)[number];

export function isAbove(one: Reversibility, other: Reversibility): boolean {
  return CLASSES.indexOf(one) > CLASSES.indexOf(other);
}

/** What the HTTP statuses of a tool's service mean. A list that is given replaces the default one. */
export interface StatusLists {
  /** The service did no work. */
  refused?: readonly number[] | undefined;
  /** A write may or may not have happened. */
  unknown?: readonly (number | "5xx")[] | undefined;
}

/** What is true of a tool, apart from its handlers. */
export interface ToolFacts<Args = JsonObject> {
  name: string;
  description?: string;
  /** A tool without a class is irreversible. */
  reversibility?: Reversibility;
  /** A third party sees the call, which makes it irreversible whatever its class. */
  externallyVisible?: boolean;
  /** Raises the class of one call. `true`, a throw or an unknown answer all mean irreversible. */
  escalate?(args: Args): Reversibility | boolean | null | undefined;
  /** Sending a call again under the same idempotency key has no further effect. */
  idempotent?: boolean;
  capability?: string;
  /** Argument name to the secrets that a plan may pass in it. */
  sensitive?: Record<string, readonly string[]>;
  /** The arguments that are run as code, such as a command or a query. A model's plan may not leave them open. */
  code?: readonly string[];
  /** The arguments that identify its effect. No plan sends the same values again, unless a person signs that repeat. */
  once?: readonly string[];
  /** The arguments that name files. Their text is shown and signed, and a change to it halts the run. */
  pinContent?: readonly string[];
  /** It only reads the address in this argument. Fetching one can carry data out, so the tool is irreversible. */
  fetches?: string;
  /** Its result's schema, in zod or JSON Schema. Expressions are checked against it, and results are not. */
  output?: object;
  timeoutMs?: number;
  /** The most calls that one process sends in a time, such as `10/s`. */
  rate?: string;
  statuses?: StatusLists;
  /** Where the tool points, such as a server, command, URL or root. Changing it halts approved plans. */
  target?: JsonObject;
  /** Set by a source of tools: the target with this checkout's paths, as version 0.1.0 pinned it. */
  absoluteTarget?: JsonObject;
  /** Set for a tool of an agent's SDK: what the agent's copy of it keeps, none of which calls it. */
  sdk?: { name: string; traits: object };
}

/** The part of a tool's definition that an approval covers. */
export interface ToolPin {
  description: string;
  input: JsonObject;
  reversibility: Reversibility;
  externallyVisible: boolean;
  idempotent: boolean;
  escalates: boolean;
  undo: boolean;
  capability?: string;
  sensitive?: Record<string, readonly string[]>;
  code?: readonly string[];
  once?: readonly string[];
  pinContent?: readonly string[];
  fetches?: string;
  statuses?: StatusLists;
  target?: JsonObject;
}

function namesOf(names: readonly string[] | undefined): string[] | undefined {
  return names?.length ? [...new Set(names)].sort() : undefined;
}

/** A tool without its handlers: all that planning and checking may hold. */
export class ToolContract {
  readonly name: string;
  readonly description: string;
  readonly input: InputSchema;
  /** The class before `escalate`. */
  readonly reversibility: Reversibility;
  /** False when the tool is irreversible only because nobody classed it. */
  readonly classed: boolean;
  readonly externallyVisible: boolean;
  readonly idempotent: boolean;
  readonly capability: string | undefined;
  readonly sensitive: Record<string, readonly string[]> | undefined;
  readonly code: readonly string[] | undefined;
  readonly once: readonly string[] | undefined;
  readonly pinContent: readonly string[] | undefined;
  readonly fetches: string | undefined;
  readonly statuses: StatusLists | undefined;
  /** These decide no call, so they are no part of the pin. */
  readonly output: JsonObject | undefined;
  readonly rate: string | undefined;
  readonly sdk: ToolFacts["sdk"];
  readonly #escalate: ToolFacts["escalate"];
  readonly #target: JsonObject | undefined;
  readonly #absoluteTarget: JsonObject | undefined;
  readonly #hasUndo: boolean;
  #pin: ToolPin | undefined;
  #fingerprint: string | undefined;
  #absoluteFingerprint: string | undefined;

  constructor(facts: ToolFacts, input: unknown, hasUndo: boolean, output = facts.output) {
    this.name = facts.name;
    this.description = facts.description ?? "";
    this.input = inputSchemaOf(input);
    this.externallyVisible = facts.fetches !== undefined || (facts.externallyVisible ?? false);
    this.fetches = facts.fetches;
    this.output = output && outputSchemaOf(output);
    this.classed = facts.reversibility !== undefined || this.externallyVisible;
    this.reversibility = this.externallyVisible ? "irreversible" : (facts.reversibility ?? "irreversible");
    this.idempotent = facts.idempotent ?? false;
    this.capability = facts.capability;
    this.sensitive = facts.sensitive;
    this.code = namesOf(facts.code);
    this.once = namesOf(facts.once);
    this.pinContent = namesOf(facts.pinContent);
    this.statuses = facts.statuses;
    this.rate = facts.rate;
    this.sdk = facts.sdk;
    this.#escalate = facts.escalate?.bind(facts);
    this.#target = facts.target;
    this.#absoluteTarget = facts.absoluteTarget;
    this.#hasUndo = hasUndo;
  }

  get escalates(): boolean {
    return this.#escalate !== undefined && this.reversibility !== "irreversible";
  }

  get pin(): ToolPin {
    return (this.#pin ??= JSON.parse(
      JSON.stringify({
        description: this.description.toWellFormed(),
        input: this.input.jsonSchema,
        reversibility: this.reversibility,
        externallyVisible: this.externallyVisible,
        idempotent: this.idempotent,
        escalates: this.#escalate !== undefined,
        undo: this.#hasUndo,
        capability: this.capability,
        sensitive: this.sensitive,
        code: this.code,
        once: this.once,
        pinContent: this.pinContent,
        fetches: this.fetches,
        statuses: this.statuses,
        target: this.#target,
      } satisfies ToolPin),
    ) as ToolPin);
  }

  get fingerprint(): string {
    return (this.#fingerprint ??= digestOf(this.pin));
  }

  get absolutePin(): ToolPin {
    return this.#absoluteTarget ? { ...this.pin, target: this.#absoluteTarget } : this.pin;
  }

  /** Whether a stored fingerprint is this tool's, in either form. */
  hasFingerprint(stored: string | undefined): boolean {
    return (
      stored === this.fingerprint || stored === (this.#absoluteFingerprint ??= digestOf(this.absolutePin))
    );
  }

  /** The class of one call. If `escalate` looks at an argument in `unknownArgs`, it cannot tell yet. */
  classOf(args: JsonObject, unknownArgs: readonly string[] = []): Reversibility {
    if (!this.escalates) return this.reversibility;
    let undecided = false;
    const copy = copyJson(args) as JsonObject;
    const watched = new Proxy(copy, {
      get: (target, key) => {
        undecided ||= unknownArgs.includes(key as string);
        return target[key as string];
      },
    });
    const raised = this.#raise(unknownArgs.length > 0 ? watched : copy);
    return !undecided && isAbove(raised, this.reversibility) ? raised : this.reversibility;
  }

  /** Whether its `escalate` finds more in this call than a read. */
  isEscalated(args: JsonObject): boolean {
    return this.#escalate !== undefined && this.#raise(copyJson(args) as JsonObject) !== "reversible";
  }

  #raise(args: JsonObject): Reversibility {
    try {
      const answer: unknown = this.#escalate!(args);
      if (answer instanceof Promise) answer.catch(() => {});
      if (answer == null || answer === false || answer === "reversible") return "reversible";
      return answer === "undoable" && this.#hasUndo ? "undoable" : "irreversible";
    } catch {
      return "irreversible";
    }
  }
}

export type Contracts = ReadonlyMap<string, ToolContract>;
