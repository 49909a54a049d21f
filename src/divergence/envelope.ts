import { NO_ARGS, type Call } from "../plan/call.js";
import { describeConstraint } from "../plan/constraint-words.js";
import { compileConstraint, type ConstraintTest } from "../plan/constraint.js";
import type { Constraint, Step } from "../plan/document.js";
import { expressionOf, type Bindings, type Expression } from "../plan/expression.js";
import { defaultAt } from "../plan/json-schema.js";
import { secretOf, secretPlaceholder } from "../plan/secret-reference.js";
import { excerpt, jsonEqual, type Json, type JsonObject, type Path } from "../util/json.js";
import { childOf, differences, parseArgumentPath, setAt, toPointer, valueAt } from "../util/pointer.js";
import type { Mismatch } from "./divergence.js";

/** One constrained argument, or nested value. */
export interface Leaf {
  /** Its key in the envelope. */
  name: string;
  path: string[];
  constraint: Constraint;
  /** Where the executor gets the value. */
  source: "args" | "from" | "secret" | "open";
  from: Expression | undefined;
  test: ConstraintTest;
}

interface Branch {
  path: string[];
  leaf?: Leaf;
  children: Map<string, Branch>;
}

export interface Fault extends Mismatch {
  message: string;
  /** The value is not one that the plan fixes for this call, so this is another call than the planned one. */
  foreign: boolean;
}

/** What the executor would send, before the tool's schema has seen it. */
export interface Intended {
  args: JsonObject;
  /** Arguments that wait for a result or for a model. */
  unknownArgs: string[];
}

/** A value at some place in the arguments, where there may be none. */
type Value = Json | undefined;

interface Comparison {
  call: Call;
  bindings: Bindings;
  isAhead: boolean;
  faults: Fault[];
}

const MOST_FAULTS = 20;

function nameOf(path: Path): string {
  return path.length === 1 ? String(path[0]) : toPointer(path);
}

/** What the tool's schema makes of a value at this place in the call. */
function normalized({ tool, args }: Call, path: readonly string[], value: Json): Json {
  const holder = { ...args };
  setAt(holder, path, value);
  return valueAt(tool.input.normalize(path[0]!, holder[path[0]!]!), path.slice(1)) ?? value;
}

/** The closed set of arguments that one step, or one entry of a scope, allows. */
export class Envelope {
  readonly args: JsonObject;
  readonly leaves: Leaf[] = [];
  readonly where: Expression | undefined;
  /** Names in `args` that no constraint touches. */
  readonly fixed: string[];
  /** Names of the arguments that take a secret. */
  readonly secrets: string[];
  readonly #root: Branch = { path: [], children: new Map() };

  constructor(
    readonly source: Pick<Step, "args" | "envelope" | "where">,
    private readonly schema: JsonObject,
  ) {
    const { args = {}, envelope = {}, where } = source;
    this.args = args;
    this.where = where === undefined ? undefined : expressionOf(where);
    // Sorted, since the order of keys is not under the digest and so must decide nothing.
    for (const name of Object.keys(envelope).sort()) {
      const constraint = envelope[name]!;
      const path = parseArgumentPath(name);
      const intended = valueAt(args, path);
      const isSecret = secretOf(constraint) !== undefined;
      const from = constraint.from === undefined || isSecret ? undefined : expressionOf(constraint.from);
      const source = isSecret ? "secret" : intended !== undefined ? "args" : from ? "from" : "open";
      const test = compileConstraint(constraint, intended, args);
      const leaf: Leaf = { name, path, constraint, source, from, test };
      this.leaves.push(leaf);
      let branch = this.#root;
      for (const key of path) {
        if (!branch.children.has(key))
          branch.children.set(key, { path: [...branch.path, key], children: new Map() });
        branch = branch.children.get(key)!;
      }
      branch.leaf = leaf;
    }
    this.secrets = this.leaves.filter(({ source }) => source === "secret").map(({ path }) => path[0]!);
    this.fixed = Object.keys(args).filter((name) => !this.#root.children.has(name));
  }

  /** Builds the call from `written`, results and a model's `filled` values. Throws ExpressionError. */
  intended(written: JsonObject, bindings: Bindings, filled: Record<string, Json> | undefined): Intended {
    // V8 is slow to add keys to an object that a spread has made.
    const args = Object.assign({}, written);
    const unknownArgs: string[] = [];
    for (const { name, path, constraint, source, from } of this.leaves) {
      if (source === "secret") args[path[0]!] = secretPlaceholder(secretOf(constraint)!);
      else if (source === "from" && from!.isKnown(bindings)) setAt(args, path, from!.evaluate(bindings));
      else if (source === "open" && filled) {
        if (Object.hasOwn(filled, name)) setAt(args, path, filled[name]!);
      } else if (source !== "args" && !unknownArgs.includes(path[0]!)) unknownArgs.push(path[0]!);
    }
    return { args, unknownArgs };
  }

  /** Where a call lies outside. When looking ahead, bounds that need a missing result are passed over. */
  faults(call: Call, bindings: Bindings, isAhead = false, withWhere = true): Fault[] {
    const comparison: Comparison = { call, bindings, isAhead, faults: [] };
    this.#compareMembers(this.#root, this.args, call.args, comparison);
    if (withWhere) this.#testWhere(comparison);
    return comparison.faults;
  }

  #compareMembers(branch: Branch, approved: Value, proposed: Value, comparison: Comparison): void {
    const { path } = branch;
    const unknownArgs = path.length === 0 ? comparison.call.unknownArgs : NO_ARGS;
    for (const child of branch.children.values()) {
      const key = child.path.at(-1)!;
      if (!unknownArgs.includes(key))
        this.#compare(child, childOf(approved, key), childOf(proposed, key), comparison);
    }
    for (const key in approved as object) {
      if (branch.children.has(key) || unknownArgs.includes(key)) continue;
      const before = childOf(approved, key);
      const after = childOf(proposed, key);
      if (!jsonEqual(before, after)) this.#compareFixed(before, after, [...path, key], comparison);
    }
    for (const key in proposed as object) {
      if (branch.children.has(key) || childOf(approved, key) !== undefined) continue;
      this.#compareFixed(undefined, childOf(proposed, key), [...path, key], comparison);
    }
  }

  #compare(branch: Branch, approved: Value, proposed: Value, comparison: Comparison): void {
    const { leaf, path } = branch;
    if (leaf) return this.#testLeaf(leaf, proposed, comparison);
    const isContainer = typeof proposed === "object" && proposed !== null;
    const keepsKind = approved == null || Array.isArray(approved) === Array.isArray(proposed);
    if (isContainer ? keepsKind : proposed == null && approved == null) {
      this.#compareMembers(branch, approved, proposed, comparison);
    } else this.#compareFixed(approved ?? {}, proposed, path, comparison);
  }

  #testLeaf(leaf: Leaf, proposed: Value, { call, bindings, isAhead, faults }: Comparison): void {
    const normalize = leaf.from && ((value: Json) => normalized(call, leaf.path, value));
    const failure = leaf.test(proposed, { bindings, isAhead, normalize });
    if (!failure) return;
    const foreign = failure.expected !== undefined;
    // What `from` gives may itself lie outside the other bounds.
    const isApproved = foreign && !leaf.test(failure.expected, { bindings, isAhead, normalize });
    const { from: _from, ...bounds } = leaf.constraint;
    faults.push({
      path: toPointer(leaf.path),
      ...(foreign && { approved: failure.expected }),
      ...(!isApproved && { allowed: describeConstraint(bounds) || describeConstraint(leaf.constraint) }),
      proposed,
      message: `${nameOf(leaf.path)}${proposed === undefined ? "" : ` ${excerpt(proposed)}`} ${failure.reason}${foreign ? `, which is ${excerpt(failure.expected)}` : ""}`,
      foreign,
    });
  }

  #compareFixed(approved: Value, proposed: Value, root: Path, { faults }: Comparison): void {
    for (const { path, before, after } of differences(approved, proposed, root)) {
      if (before === undefined && jsonEqual(after, defaultAt(this.schema, path))) continue;
      if (faults.length >= MOST_FAULTS) return;
      const message = `${nameOf(path)} is ${excerpt(after)}, and was approved as ${excerpt(before)}`;
      faults.push({ path: toPointer(path), approved: before, proposed: after, message, foreign: true });
    }
  }

  #testWhere({ call, bindings, isAhead, faults }: Comparison): void {
    const { where } = this;
    if (!where) return;
    if (isAhead && (!where.isKnown(bindings) || call.unknownArgs.some((name) => where.fields.has(name))))
      return;
    const message = where.faultIn(bindings, call.args);
    if (message) faults.push({ path: "", allowed: where.source, message, foreign: false });
  }
}

export function mismatchesOf(faults: readonly Fault[]): Mismatch[] {
  return faults.map(({ path, approved, allowed, proposed }) => ({ path, approved, allowed, proposed }));
}
