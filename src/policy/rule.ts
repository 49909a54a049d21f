import { z } from "zod/v4";
import { CLASSES } from "../plan/tool-contract.js";

const oneOrMore = <T extends z.ZodType>(one: T): z.ZodUnion<[T, z.ZodArray<T>]> =>
  z.union([one, z.array(one).min(1)]);

/** Picks calls by tool, class and capability. A key that is left out matches everything. */
export const selectorShape = {
  tool: oneOrMore(z.string().min(1)).describe("Tool names or globs.").optional(),
  class: oneOrMore(z.enum(CLASSES)).optional(),
  capability: oneOrMore(z.string().min(1)).describe("Capability names or globs.").optional(),
};

export const ruleSchema = z
  .strictObject({
    id: z.string().min(1),
    effect: z.enum(["allow", "deny", "mask", "require_approval"]),
    ...selectorShape,
    when: z.string().min(1).describe("A CEL expression over args.").optional(),
    priority: z.number().describe("The highest decides. Default 0.").optional(),
    fields: z.array(z.string().min(1)).min(1).describe("For mask: key names, at any depth.").optional(),
    reason: z.string().describe("Shown to whoever meets the rule.").optional(),
  })
  .refine((rule) => (rule.effect === "mask") === (rule.fields !== undefined), {
    path: ["fields"],
    error: "is required for a mask rule, and means nothing for any other",
  });

export type Rule = z.infer<typeof ruleSchema>;
export type Selector = Pick<Rule, keyof typeof selectorShape>;
