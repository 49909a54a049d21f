import type { Envelope, Leaf } from "../divergence/envelope.js";
import { describeConstraint } from "../plan/constraint-words.js";
import { expressionsIn, isUnbounded } from "../plan/constraint.js";
import type { Constraint } from "../plan/document.js";
import { expressionOf, type Bindings } from "../plan/expression.js";
import { isFreeText } from "../plan/free-text.js";
import { defaultAt, propertiesOf, schemasAt } from "../plan/json-schema.js";
import { impliedDefaults, nameOfPath, type ImpliedDefault } from "../plan/implied-defaults.js";
import type { PinnedFile } from "../plan/pinned-file.js";
import { jsonEqual, own, type Json, type JsonObject } from "../util/json.js";
import { valueAt } from "../util/pointer.js";
import { boundWords, knownBounds, knownValue, leavesAll } from "./bounds.js";
import { decimalsOf } from "./money.js";
import type { ReviewArgument, ReviewFlag } from "./review.js";
import { expressionWords } from "./sources.js";
import { templateOf } from "./template.js";
import { literal } from "./words.js";

/** A step or a scope's entry, with what is known about its values. */
export interface CallView {
  envelope: Envelope;
  schema: JsonObject;
  isIrreversible: boolean;
  bindings: Bindings;
  /** What the tool's schema makes of a computed value. */
  normalize(this: void, name: string, value: Json): Json;
  /** Where expressions get their values, in words. Empty if from no result. */
  sourceOf(this: void, expressions: readonly string[]): string;
  /** Whether the rows of a batch show what `item` gives. */
  hasRows: boolean;
  /** What was sent, where the expressions may no longer give that. */
  sentArgs?: JsonObject | undefined;
}

/** The value that `from` gives, if it is already known. */
export function computedValue({ from, path }: Leaf, view: CallView): Json | undefined {
  if (from && view.sentArgs) return valueAt(view.sentArgs, path);
  const value = from && knownValue(from.source, view.bindings);
  return value !== undefined && path.length === 1 ? view.normalize(path[0]!, value) : value;
}

/** The bounds without those that depend on an expression. */
function literalPart(bounds: Constraint): Constraint {
  const waiting = new Set(Array.from(expressionsIn({ ...bounds, each: undefined }), ([key]) => key));
  const kept = Object.entries(bounds).filter(([key]) => !waiting.has(key) && key !== "sameItems");
  return { ...Object.fromEntries(kept), ...(bounds.each && { each: literalPart(bounds.each) }) };
}

function howSupplied({ source, constraint }: Leaf): string {
  if (source === "args") return "may vary";
  if (constraint.foundIn !== undefined) return "picked at run time";
  return constraint.maxLength === undefined ? "supplied at run time" : "written at run time";
}

function withDecimals(name: string, value: Json): Pick<ReviewArgument, "value" | "decimals"> {
  const decimals = decimalsOf(name, value);
  return decimals > 0 ? { value, decimals } : { value };
}

function constrainedArgument(leaf: Leaf, view: CallView): ReviewArgument {
  const { name, path, constraint, source } = leaf;
  if (source === "secret") return { name, text: describeConstraint(constraint), flags: [], marks: [] };
  const bounds = knownBounds(constraint, view.bindings);
  const computed = computedValue(leaf, view);
  const value = computed === undefined ? valueAt(view.envelope.args, path) : computed;
  const pending = [...expressionsIn(computed === undefined ? { ...bounds, from: constraint.from } : bounds)];
  const unknown = pending.map(([, expression]) => expression);
  const supplier = view.sourceOf(computed === undefined ? unknown : [constraint.from!, ...unknown]);
  const limits = boundWords(bounds, name);
  const preset = constraint.optional ? defaultAt(view.schema, path) : undefined;

  const template = constraint.from && templateOf(constraint.from, view.bindings);
  // Text that is joined from pieces reads better as that text than as its expression.
  const isSpelledOut = template && (value === undefined || value === template);

  const parts = constraint.from
    ? [isSpelledOut ? "" : expressionWords(constraint.from), supplier, limits]
    : [`${howSupplied(leaf)}: ${limits}`, supplier];
  if (preset != null) parts.push(`which means ${literal(preset)}`);

  const waitsForResult = unknown.some((each) => {
    const expression = expressionOf(each);
    const isListed = view.hasRows && expression.steps.every((id) => view.bindings.resultOf(id) !== undefined);
    return view.sourceOf([each]) !== "" && !isListed && !expression.isKnown(view.bindings);
  });
  // Which value is picked is open even where the result is there.
  const isChosen = waitsForResult || (constraint.foundIn !== undefined && value === undefined);
  const flags: ReviewFlag[] = [];
  if (leavesAll(constraint) && (view.isIrreversible || isUnbounded(constraint))) flags.push("UNBOUNDED");
  else if (view.isIrreversible && isFreeText(constraint)) flags.push("FREE TEXT");
  else if (view.isIrreversible && computed === undefined && isChosen && leavesAll(literalPart(bounds)))
    flags.push("CHOSEN AT RUN TIME");
  return {
    name,
    ...(value === undefined ? template && { template } : withDecimals(name, value)),
    text: parts.filter(Boolean).join(", "),
    flags,
    marks: [],
  };
}

export function fixedArgument(name: string, value: Json, schema: JsonObject | undefined): ReviewArgument {
  const isDefault = schema !== undefined && jsonEqual(value, defaultAt(schema, [name]));
  return { name, ...withDecimals(name, value), text: isDefault ? "the default" : "", flags: [], marks: [] };
}

function impliedArgument({ path, value }: ImpliedDefault): ReviewArgument {
  return {
    name: nameOfPath(path),
    text: `NOT GIVEN, and the tool's schema has the default ${literal(value)}`,
    flags: [],
    marks: [],
  };
}

export function fileArgument({ path, text }: PinnedFile): ReviewArgument {
  return {
    name: "(file)",
    value: text,
    text: `the text of ${literal(path)}, which is signed`,
    flags: [],
    marks: [],
  };
}

/** Every argument that the call may carry, defaults included, in the order of the tool's schema. */
export function argumentsOf(view: CallView): ReviewArgument[] {
  const { envelope, schema } = view;
  const names = new Set([
    ...propertiesOf(schemasAt(schema, [])),
    ...Object.keys(envelope.args),
    ...envelope.leaves.map(({ path }) => path[0]!),
  ]);
  const implied = impliedDefaults(envelope.source, schema);
  return [...names].flatMap((name) => {
    const leaves = envelope.leaves.filter(({ path }) => path[0] === name);
    const constrained = [
      ...leaves.map((leaf) => constrainedArgument(leaf, view)),
      ...implied.filter(({ path }) => path[0] === name).map(impliedArgument),
    ];
    const value = own(envelope.args, name);
    if (value === undefined || leaves.some(({ path }) => path.length === 1)) return constrained;
    return [fixedArgument(name, value, schema), ...constrained];
  });
}
