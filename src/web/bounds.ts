import {
  valueAt,
  walkSteps,
  type Constraint,
  type Json,
  type JsonObject,
  type PlanDocument,
  type Step,
} from "../internal.js";

/** A longer list is easier to change in the document. */
const MOST_CHOICES = 30;

/** Where a bound may stand. `path` leads to it from its step. */
interface Place {
  argument?: string;
  words: string;
  path: string[];
}

/** A literal bound of a plan. `field` is its name in the form for this revision. */
export type Bound = Place & { step: string; field: string } & (
    | { kind: "most" | "least"; value: number }
    | { kind: "list"; value: Json[] }
  );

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

function* inConstraint(
  argument: string,
  { each }: Constraint,
  path: string[],
  prefix = "",
): Generator<Place> {
  for (const [key, words] of Object.entries(CONSTRAINT_WORDS))
    yield { argument, words: prefix + words, path: [...path, key] };
  if (each) yield* inConstraint(argument, each, [...path, "each"], "each: ");
}

function* inStep({ envelope = {}, limits = {} }: Step): Generator<Place> {
  for (const [argument, constraint] of Object.entries(envelope))
    yield* inConstraint(argument, constraint, ["envelope", argument]);
  for (const argument of Object.keys(limits.sum ?? {}))
    yield { argument, words: "in total at most", path: ["limits", "sum", argument] };
  yield { words: "calls at most", path: ["limits", "calls"] };
}

export function boundsOf(document: PlanDocument): Bound[] {
  const bounds: Bound[] = [];
  for (const { step } of walkSteps(document)) {
    for (const place of inStep(step)) {
      const value = valueAt(step as unknown as JsonObject, place.path);
      const common = { ...place, step: step.id, field: `bound-${bounds.length}` };
      const isLower = place.path[0] === "envelope" && place.path.at(-1) === "min";
      if (typeof value === "number") bounds.push({ ...common, kind: isLower ? "least" : "most", value });
      else if (Array.isArray(value) && value.length > 1 && value.length <= MOST_CHOICES)
        bounds.push({ ...common, kind: "list", value });
    }
  }
  return bounds;
}
