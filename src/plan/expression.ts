import type { ASTNode } from "@marcbachmann/cel-js";
import QuickLRU from "quick-lru";
import { messageOf } from "../util/errors.js";
import { own, type Json, type JsonObject } from "../util/json.js";
import { compileProgram, type Program } from "./expression-engine.js";
import { asDouble, fail, isMap } from "./expression-operations.js";
import { childrenOf, COMPREHENSIONS } from "./expression-types.js";

/** The values that an expression can see. */
export interface Bindings {
  readonly params: JsonObject;
  /** Undefined until the run starts. */
  readonly now?: Date;
  readonly item?: Json;
  /** A finished step's result, or undefined while there is none. */
  resultOf(step: string): Json | undefined;
}

export const NO_BINDINGS: Bindings = { params: {}, resultOf: () => undefined };

/** Stands for the result of a call that was made, where that could not be stored. No expression may read it. */
export const NOT_KEPT: Json = Object.freeze({});

export class ExpressionError extends Error {
  override readonly name = "ExpressionError";
  /** The steps whose results the expression that failed reads. */
  steps: readonly string[] = [];
}

/** The result of some work, or what `onFault` makes of the message if an expression in it fails. */
export function unlessFaulty<T, Fallback = undefined>(
  work: () => T,
  onFault?: (message: string) => Fallback,
): T | Fallback {
  try {
    return work();
  } catch (error) {
    if (error instanceof ExpressionError) return onFault?.(error.message) as Fallback;
    throw error;
  }
}

function summaryOf(error: unknown): string {
  return (error as { summary?: string }).summary ?? messageOf(error);
}

/** The value and the key of `a.b` or `a["b"]`. */
export function accessOf(node: ASTNode): [ASTNode, string] | undefined {
  if (node.op === "." || node.op === ".?") return node.args;
  if (node.op !== "[]" && node.op !== "[?]") return undefined;
  const [target, key] = node.args;
  return key.op === "value" && typeof key.args === "string" ? [target, key.args] : undefined;
}

function pathOf(node: ASTNode): string[] | undefined {
  if (node.op === "id") return [node.args];
  const access = accessOf(node);
  const parent = access && pathOf(access[0]);
  return parent && [...parent, access[1]];
}

/** CEL's own values as JSON. Data that came in as JSON is returned as it is, not copied. */
function toJson(given: unknown): Json {
  const value = asDouble(given);
  if (typeof value === "bigint") {
    if (Number.isSafeInteger(Number(value))) return Number(value);
    throw new Error(`${value} is too large a number to be exact`);
  }
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`it gives ${value}`);
  if (typeof value !== "object" || value === null) return value as Json;
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) {
    const list = value.map(toJson);
    return list.every((element, index) => element === value[index]) ? (value as Json[]) : list;
  }
  if (!isMap(value)) throw new Error("its value is not JSON");
  const entries = Object.entries(value).map(([key, member]) => [key, toJson(member)] as const);
  return entries.every(([key, member]) => member === value[key])
    ? (value as JsonObject)
    : Object.fromEntries(entries);
}

/** A compiled CEL expression, and the names that it uses. */
export class Expression {
  /** Such as `item` and `now`. */
  readonly variables = new Set<string>();
  readonly steps: string[] = [];
  readonly params: string[] = [];
  /** Every key that it reads from a value. */
  readonly fields = new Set<string>();
  /** Set when the expression is only a chain of keys, such as `item.id`. */
  readonly path: readonly string[] | undefined;
  readonly #program: Program;
  readonly #itemField: string | undefined;

  /** Throws ExpressionError. */
  constructor(readonly source: string) {
    try {
      this.#program = compileProgram(source);
      this.#collect(this.#program.ast, []);
    } catch (error) {
      throw new ExpressionError(`${summaryOf(error)}, in \`${source}\``);
    }
    this.path = pathOf(this.#program.ast);
    this.#itemField = /^item\.(\w+)$/.exec(source)?.[1];
  }

  get ast(): ASTNode {
    return this.#program.ast;
  }

  #collect(node: ASTNode, locals: readonly string[]): void {
    const [target, key] = accessOf(node) ?? [];
    if (target?.op === "id" && !locals.includes(target.args) && ["steps", "params"].includes(target.args)) {
      const names = target.args === "steps" ? this.steps : this.params;
      if (!names.includes(key!)) names.push(key!);
      this.variables.add(target.args);
      return;
    }
    if (key !== undefined) this.fields.add(key);
    if (node.op === "id" && !locals.includes(node.args)) {
      if (node.args === "steps") throw new Error("name the step, as in steps.<id>");
      this.variables.add(node.args);
    }
    if (node.op === "rcall") {
      const [name, receiver, [variable, ...bodies]] = node.args;
      if (COMPREHENSIONS.has(name) && variable?.op === "id") {
        this.#collect(receiver, locals);
        for (const body of bodies) this.#collect(body, [...locals, variable.args]);
        return;
      }
    }
    for (const child of childrenOf(node)) this.#collect(child, locals);
  }

  /** Whether the element and every result that it names are there yet. */
  isKnown(bindings: Bindings): boolean {
    if (bindings.item === undefined && this.variables.has("item")) return false;
    if (bindings.now === undefined && this.variables.has("now")) return false;
    return this.steps.every((id) => bindings.resultOf(id) !== undefined);
  }

  /** `subject` is `args` in a `where` and `result` in an `expect`. Throws ExpressionError. */
  evaluate(bindings: Bindings, subject?: Json): Json {
    // Most expressions name one field of the element, and are evaluated several times for each call.
    const field =
      this.#itemField !== undefined && isMap(bindings.item) ? own(bindings.item, this.#itemField) : undefined;
    if (field !== undefined) return field as Json;
    const steps: Record<string, Json | undefined> = {};
    for (const id of this.steps) steps[id] = bindings.resultOf(id);
    const { item, params, now } = bindings;
    try {
      for (const id of this.steps)
        if (steps[id] === NOT_KEPT) fail(`the result of step ${id} could not be kept`);
      const value = this.#program.run({ steps, item, params, now, args: subject, result: subject });
      return this.path && !(value instanceof Date) && !this.source.includes("?")
        ? (value as Json)
        : toJson(value);
    } catch (error) {
      throw this.#error(`failed: ${summaryOf(error)}`);
    }
  }

  /** Throws ExpressionError unless the value is true or false. */
  test(bindings: Bindings, subject?: Json): boolean {
    const value = this.evaluate(bindings, subject);
    if (typeof value === "boolean") return value;
    throw this.#error("must give true or false");
  }

  #error(problem: string): ExpressionError {
    return Object.assign(new ExpressionError(`\`${this.source}\` ${problem}`), { steps: this.steps });
  }

  /** Why it does not hold, if it is false or fails. */
  faultIn(bindings: Bindings, subject: Json): string | undefined {
    return unlessFaulty(
      () => (this.test(bindings, subject) ? undefined : `\`${this.source}\` is false`),
      String,
    );
  }
}

const compiled = new QuickLRU<string, Expression>({ maxSize: 5000 });

/** Large plans repeat a few expressions many times, so compiled ones are shared. */
export function expressionOf(source: string): Expression {
  let expression = compiled.get(source);
  if (!expression) compiled.set(source, (expression = new Expression(source)));
  return expression;
}
