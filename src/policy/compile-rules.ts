import { expressionOf, type Expression } from "../plan/expression.js";
import { InputError, messageOf, type Problem } from "../util/errors.js";
import type { Rule } from "./rule.js";
import { compileSelector, type CompiledSelector } from "./selector.js";

export interface CompiledRule extends CompiledSelector {
  rule: Rule;
  when: Expression | undefined;
}

const STRICTNESS = { mask: 0, allow: 1, require_approval: 2, deny: 3 } as const;

/** Compiles rules into the order in which they decide. Throws InputError. */
export function compileRules(rules: readonly Rule[]): CompiledRule[] {
  const problems: Problem[] = [];
  const ids = new Set<string>();
  const compiled = rules.map((rule, index) => {
    const report = (key: string, message: string): number =>
      problems.push({ path: ["policy", index, key], field: `rule ${rule.id}, ${key}`, message });
    if (ids.has(rule.id)) report("id", "is used by another rule");
    ids.add(rule.id);
    let when: Expression | undefined;
    try {
      when = rule.when === undefined ? undefined : expressionOf(rule.when);
    } catch (error) {
      report("when", messageOf(error));
    }
    for (const name of when?.variables ?? []) {
      if (name !== "args" && name !== "now") report("when", `can see args and now, not ${name}`);
    }
    return { rule, when, ...compileSelector(rule) };
  });
  if (problems.length > 0) throw new InputError("The policy is not valid", problems);
  return compiled.sort(
    ({ rule: one }, { rule: other }) =>
      (other.priority ?? 0) - (one.priority ?? 0) ||
      STRICTNESS[other.effect] - STRICTNESS[one.effect] ||
      (one.id < other.id ? -1 : 1),
  );
}
