import { z } from "zod/v4";
import { durationSchema } from "../util/duration.js";
import type { Json, JsonObject } from "../util/json.js";
import { LIMITS } from "../util/limits.js";

// Documents pass through `copyJson` before these schemas, so their data is already known to be JSON.
const data = z.unknown() as z.ZodType<Json>;
const dataObject = z.record(z.string(), data) as z.ZodType<JsonObject>;
const expression = z.string().min(1).max(LIMITS.expressionLength);
const count = z.int().min(0);

const orExpression = <T extends z.ZodType>(literal: T, name: string): z.ZodUnion<[T, typeof expression]> =>
  z.union([literal, expression], { error: `must be ${name} or an expression` });

export const constraintSchema = z
  .strictObject({
    from: expression.describe("The value equals this CEL expression, and the executor fills it in."),
    in: orExpression(z.array(data), "a list").describe("The value equals one element of this list."),
    foundIn: expression.describe("The value stands in this result as a whole word, address or number."),
    min: orExpression(z.number(), "a number").describe("The value is a number, at least this."),
    max: orExpression(z.number(), "a number").describe("The value is a number, at most this."),
    notBefore: expression.describe("The value is an ISO date or date-time, not before this one."),
    notAfter: expression.describe("The value is an ISO date or date-time, not after this one."),
    maxLength: count.describe("Free text of at most this many characters, with no new link or address."),
    links: z
      .array(z.string().min(1))
      .describe("With maxLength: hosts, *.hosts or addresses the text may hold."),
    pattern: z.string().max(LIMITS.patternLength).describe("An RE2 pattern that matches the whole string."),
    pathUnder: z.string().min(1).describe("The value is a path that stays in this folder."),
    urlUnder: z.array(z.string()).describe("The value is a URL under one of these."),
    emailAt: z.array(z.string().min(1)).describe("The value is one address at one of these domains."),
    each: z
      .lazy((): z.ZodType<Constraint> => constraintSchema)
      .describe("The value is a list whose elements all satisfy this."),
    maxItems: count.describe("The value is a list of at most this many elements."),
    includes: z.array(data).describe("The value is a list that holds each of these."),
    sameItems: z.literal(true).describe("The list in args or from, in any order."),
    optional: z.boolean().describe("The value may also be absent or null."),
    any: z.literal(true).describe("Anything. The review marks it as unbounded."),
  })
  .partial()
  .meta({ id: "constraint" });

export interface Constraint extends z.infer<typeof constraintSchema> {}

const constraintOrFrom = z.union(
  [
    expression.describe("Short for { from: EXPR }.").transform((from): Constraint => ({ from })),
    constraintSchema,
  ],
  { error: "must be a constraint such as { max: 50 }, or an expression; a fixed value belongs in args" },
);

export const limitsSchema = z
  .strictObject({
    calls: count.describe("The most calls that may be made. Default 1; required under forEach."),
    sum: z.record(z.string(), z.number().min(0)).describe("Argument to the most its values may add up to."),
    distinct: z.array(z.string()).min(1).describe("Arguments whose values, taken together, may not repeat."),
    repeat: z.boolean().describe("Lets the step make the identical irreversible call again."),
  })
  .partial();

export type Limits = z.infer<typeof limitsSchema>;

/** A single call that an amendment admits or drops. */
export interface Exception {
  args: JsonObject;
  action: "admit" | "drop";
  /** The element whose call this is: 0 for a step without `forEach`. Absent for an extra call. */
  element?: number;
  /** It is the step's own call with other amounts, so it counts as one of the step's calls. */
  replaces?: true;
  /** It may send the values of its tool's `once` again. */
  repeats?: true;
  /** The marks of the other plans' calls that it repeats. */
  seen?: string[];
  /** Arguments that were not known yet. They stay under the step's envelope. */
  later?: string[];
}

/** The keys that say which calls are allowed, shared by a step and a scope's entry. */
export const callShape = {
  why: z.string().describe("One line for the reviewer. Never drives behaviour.").optional(),
  args: dataObject.describe("The intended arguments: plain data, never templated.").optional(),
  envelope: z
    .record(z.string().min(1), constraintOrFrom)
    .describe("Argument name, or JSON Pointer, to how far that argument may vary.")
    .optional(),
  where: expression.describe("An expression over args that each call must satisfy.").optional(),
};

const steps = z.array(z.lazy((): z.ZodType<Step> => stepSchema));

const stepSchema = z
  .strictObject({
    id: z
      .string()
      .regex(/^[A-Za-z_]\w{0,63}$/, "must be up to 64 letters, digits and _, and not start with a digit")
      .describe("Unique in the plan. Expressions read the result as steps.<id>."),
    tool: z.string().min(1).describe("The tool to call. A group has steps instead.").optional(),
    ...callShape,
    forEach: expression.describe("An expression that gives a list: one call per element.").optional(),
    steps: steps.describe("With forEach: a group of steps that runs per element.").optional(),
    onFailure: steps.describe("In a group: the rollback of an element that failed.").optional(),
    finally: steps.describe("In a group: the clean-up at the end of each element.").optional(),
    limits: limitsSchema.optional(),
    after: z
      .array(z.string())
      .describe("Steps that must finish first. Default: all earlier ones.")
      .optional(),
    when: expression.describe("An expression. False skips the step.").optional(),
    expect: expression.describe("An expression over result. False halts the run.").optional(),
    wait: z
      .strictObject({ every: durationSchema, timeout: durationSchema })
      .describe("Repeats a read until its expect holds.")
      .optional(),
    required: z.boolean().describe("False makes the step a permission for a live agent.").optional(),
    concurrency: z
      .int()
      .min(1)
      .max(LIMITS.concurrency)
      .describe("How many elements may be under way at once.")
      .optional(),
  })
  .meta({ id: "step" });

export interface Step extends z.infer<typeof stepSchema> {
  exceptions?: Exception[];
}

export const planBudgetSchema = z
  .strictObject({ maxCalls: count, maxTokens: count, maxCostUsd: z.number().min(0) })
  .partial();

export const planSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1).optional(),
  goal: z.string().regex(/\S/, "must not be empty").describe("What the person asked for."),
  params: z.record(z.string(), dataObject).describe("Parameter name to its JSON Schema.").optional(),
  reads: z.array(z.string()).describe("Reversible tools that may be called freely. Default: all.").optional(),
  budget: planBudgetSchema.describe("Lowers the configured budget for this plan.").optional(),
  onDivergence: z
    .enum(["halt", "defer"])
    .describe("defer runs the conforming forEach elements before asking about the rest.")
    .optional(),
  lock: expression
    .describe("An expression over params. Plans with the same value run one at a time.")
    .optional(),
  steps: steps.describe("The calls, in order."),
  onFailure: steps.describe("The rollback, run after a definite failure or a false expect.").optional(),
  finally: steps.describe("The clean-up, run at any end.").optional(),
});

export interface PlanDocument extends z.infer<typeof planSchema> {}

/** A document's keys, with values wide enough for the type of a `const`, with or without `as const`. */
export type Written<T> = { readonly [Key in keyof T]: WrittenValue<T[Key]> };

// oxfmt-ignore
type WrittenValue<T> =
  Json extends T ? unknown
  : T extends string ? string
  : T extends number ? number
  : T extends boolean ? boolean
  : T extends (infer Item)[] ? readonly WrittenValue<Item>[]
  : string extends keyof T ? WrittenRecord<T[keyof T]>
  : Written<T>;

/** In a list of objects, TypeScript gives each the keys of the others, as `undefined`. */
type WrittenRecord<T> = Json extends T ? object : Record<string, WrittenValue<T> | Short<T> | undefined>;

/** An envelope takes an expression in place of a constraint. */
type Short<T> = keyof T extends keyof Constraint ? string : never;

export const PHASES = ["steps", "onFailure", "finally"] as const;
/** The list of a plan or group that a step stands in. */
export type Phase = (typeof PHASES)[number];

export interface PlacedStep {
  step: Step;
  phase: Phase;
  /** Keys from the document's root to the step. */
  path: (string | number)[];
  group: PlacedStep | undefined;
}

/** Every step and group in document order, each group before its members. */
export function* walkSteps(parent: Pick<Step, Phase>, group?: PlacedStep): Generator<PlacedStep> {
  for (const phase of PHASES) {
    for (const [index, step] of (parent[phase] ?? []).entries()) {
      const placed = { step, phase, path: [...(group?.path ?? []), phase, index], group };
      yield placed;
      if (step.steps) yield* walkSteps(step, placed);
    }
  }
}
