import {
  InputError,
  walkSteps,
  type Constraint,
  type Json,
  type PlanDocument,
  type Step,
} from "../internal.js";

/** A longer list is easier to change in the document. */
const MOST_CHOICES = 30;

/** A literal bound of a plan, with the means to change it in the document that it came from. */
export type Bound = { step: string; argument?: string; words: string; field: string } & (
  | { kind: "most" | "least"; value: number; set(value: number): void }
  | { kind: "list"; value: Json[]; set(value: Json[]): void }
);

type Found = Pick<Bound, "argument" | "words"> & { holder: object; key: string; isLower?: boolean };

const CONSTRAINT_WORDS = {
  min: "at least",
  max: "at most",
  maxLength: "characters at most",
  maxItems: "items at most",
  in: "one of",
  emailAt: "an address at",
  urlUnder: "a URL under",
  links: "may link to",
};

function* inConstraint(argument: string, holder: Constraint, prefix = ""): Generator<Found> {
  for (const [key, words] of Object.entries(CONSTRAINT_WORDS))
    yield { argument, words: prefix + words, holder, key, isLower: key === "min" };
  if (holder.each) yield* inConstraint(argument, holder.each, "each: ");
}

function* inStep({ envelope = {}, limits = {} }: Step): Generator<Found> {
  for (const [argument, constraint] of Object.entries(envelope)) yield* inConstraint(argument, constraint);
  for (const key of Object.keys(limits.sum ?? {}))
    yield { argument: key, words: "in total at most", holder: limits.sum!, key };
  yield { words: "calls at most", holder: limits, key: "calls" };
}

export function boundsOf(document: PlanDocument): Bound[] {
  const bounds: Bound[] = [];
  for (const { step } of walkSteps(document)) {
    for (const { holder, key, isLower, ...names } of inStep(step)) {
      const value: unknown = Reflect.get(holder, key);
      const set = (next: Json): void => void Reflect.set(holder, key, next);
      const common = { step: step.id, ...names, field: `bound-${bounds.length}`, set };
      if (typeof value === "number") bounds.push({ ...common, kind: isLower ? "least" : "most", value });
      else if (Array.isArray(value) && value.length > 1 && value.length <= MOST_CHOICES)
        bounds.push({ ...common, kind: "list", value: value as Json[] });
    }
  }
  return bounds;
}

/** Applies the tighten form's fields to the document. Throws InputError unless they narrow it, and only that. */
export function tighten(document: PlanDocument, fields: Readonly<Record<string, unknown>>): void {
  let isChanged = false;
  for (const bound of boundsOf(document)) {
    if (bound.kind === "list") {
      const kept = bound.value.filter((_, index) => fields[`${bound.field}-${index}`] !== undefined);
      isChanged ||= kept.length < bound.value.length;
      bound.set(kept);
      continue;
    }
    const typed = fields[bound.field];
    const given = typeof typed === "string" && typed.trim() !== "" ? Number(typed) : NaN;
    if (!Number.isFinite(given) || (bound.kind === "most" ? given > bound.value : given < bound.value)) {
      const message = `must be a number that is ${bound.value} or ${bound.kind === "most" ? "less" : "more"}, not ${JSON.stringify(typed ?? "")}`;
      const field = [bound.argument, bound.words].filter(Boolean).join(" ");
      throw new InputError("That does not tighten the plan", [{ step: bound.step, field, message }]);
    }
    isChanged ||= given !== bound.value;
    bound.set(given);
  }
  if (!isChanged) throw new InputError("No bound was changed.");
}
