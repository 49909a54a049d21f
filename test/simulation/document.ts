// Writes a history's plan, scopes and edits in the product's own format.
import { type Edit, FORMULAS, type History, type Plan, type Step, stepsOf } from "./history.js";
import { withAmount } from "./world.js";

function stepDocument(step: Step, hasRow: boolean) {
  const { id, tool, from, max, limits = {} } = step;
  const isList = step.each || step.members;
  const shared = {
    id,
    forEach: isList ? "params.rows" : undefined,
    concurrency: isList ? step.concurrency : undefined,
    after: step.after,
    when: step.when && (step.when === "row" ? "!has(item.stop)" : `steps.${step.when}.go`),
  };
  if (step.members) return { ...shared, ...listsOf(step, step.members, true) };
  hasRow ||= !!step.each;
  const hasAmount = tool !== "check" && tool !== "tag";
  const args = {
    ref: hasRow ? undefined : id,
    ...(hasAmount && !from ? withAmount(tool!, step.amount ?? 10) : {}),
  };
  const source =
    from === "row" ? "item.amount" : from && from !== "open" ? `steps.${from}.amount` : undefined;
  const formula = step.formula ? FORMULAS[step.formula].text : "";
  const note = step.reads ? `steps.${step.reads}.token` : step.copies && `steps.${step.copies}.text`;
  const envelope = {
    ref: hasRow ? { from: `'${id}:' + item.id` } : undefined,
    [tool === "transfer" ? "/money/amount" : "amount"]:
      from || max ? { from: source && source + formula, min: -10, max } : undefined,
    note: note && { from: note },
    phone: step.phone && { from: "params.number" },
  };
  return {
    ...shared,
    tool,
    args,
    envelope,
    expect: step.expect && "result.ok",
    required: step.optional ? false : undefined,
    limits: {
      calls: limits.calls ?? (hasRow ? 4 : 1),
      sum: limits.sum && { amount: limits.sum },
      distinct: limits.distinct && ["amount"],
      repeat: limits.repeat,
    },
  };
}

function listsOf(holder: Plan | Step, steps: Step[], hasRow: boolean) {
  const list = (each?: Step[]) => (each?.length ? each.map((step) => stepDocument(step, hasRow)) : undefined);
  return { steps: list(steps) ?? [], onFailure: list(holder.onFailure), finally: list(holder.finally) };
}

export function planDocument(plan: Plan) {
  const document = {
    goal: "Simulate",
    params: { rows: { type: "array" }, number: { type: "string" } },
    onDivergence: plan.defer ? "defer" : undefined,
    budget: plan.budget && { maxCalls: plan.budget },
    ...listsOf(plan, plan.steps, false),
  };
  return JSON.parse(JSON.stringify(document));
}

export function scopeDocument({ max, calls = 100, sum }: NonNullable<History["scopes"]>[0], index: number) {
  const envelope = {
    ref: { maxLength: 20 },
    amount: { min: -10, max },
    note: { maxLength: 20, optional: true },
  };
  const limits = { calls, ...(sum ? { sum: { amount: sum } } : {}) };
  return { scope: `scope-${index}`, expires: "30d", allow: [{ tool: "pay", envelope, limits }] };
}

export const EDITS: Record<string, (plan: Plan, step: Step) => unknown> = {
  raiseBounds: (plan) => stepsOf(plan).forEach((step) => (step.max &&= 200)),
  raiseLimits: (plan) => stepsOf(plan).forEach((step) => (step.limits &&= { calls: 6 })),
  lowerBound: (_, step) => (step.max &&= 15),
  changeAmount: (_, step) => (step.amount = 7),
  setBudget: (plan) => (plan.budget = 3),
  addExpect: (plan) => stepsOf(plan).forEach((step) => (step.expect ||= step.tool === "check" || undefined)),
  addWhen: (plan) =>
    plan.steps.forEach((step) => (step.when ??= step.each || step.members ? "row" : undefined)),
  addStep: (plan) => plan.steps.push({ id: `added${plan.steps.length}`, tool: "pay" }),
  dropStep: (plan, step) => (plan.steps = plan.steps.filter((each) => each !== step)),
  dropCleanUp: (plan) => [plan, ...plan.steps].forEach((holder) => delete holder.finally),
};

/** The edited plan and its document. `stored` is the document as the product holds it now. */
export function edited(before: Plan, { changes, step, keep }: Edit, stored) {
  const plan = structuredClone(before);
  for (const change of changes)
    EDITS[change](plan, stepsOf(plan).find(({ id }) => id === step) ?? { id: step });
  const document = planDocument(plan);
  if (keep) {
    const all = (holder) =>
      [holder.steps, holder.onFailure, holder.finally]
        .flatMap((list) => list ?? [])
        .flatMap((each) => [each, ...all(each)]);
    for (const { id, exceptions } of all(stored)) {
      if (exceptions) Object.assign(all(document).find((each) => each.id === id) ?? {}, { exceptions });
    }
    document.steps.push(...stored.steps.filter(({ id }) => !stepsOf(before).some((each) => each.id === id)));
  }
  return { plan, document };
}
