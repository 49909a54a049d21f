import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import { createOrchestrator } from "../dist/index.js";
import { batchPlan, expectEqual, inTurn, ms, payments, payTool, table, timed, times } from "./support.mjs";

// Node 20 can crash when it deoptimises an inlined call into Cedar's WebAssembly.
setFlagsFromString("--no-turbo-inline-js-wasm-calls");

const require = createRequire(import.meta.url);
const cedar = require("@cedar-policy/cedar-wasm/nodejs");
// The package's root needs its whole framework, and the engine needs none of it.
const { PolicyEngine } = require("./node_modules/@hazeljs/agent/dist/policies/policy.engine.js");

const range = (count) => Array.from({ length: count }, (_, index) => index);
const policy = [{ id: "large", tool: "pay", effect: "deny", when: "args.amount > 1000" }];

/** A step for each order, which may be paid again and again: a rule, as the peers have them. */
const rulesPlan = (count) => ({
  goal: "Pay",
  steps: range(count).map((index) => ({
    id: `pay_${index}`,
    tool: "pay",
    after: [],
    envelope: {
      orderId: { in: [`A-${index}`] },
      amount: { min: 0, max: 50 },
      currency: { in: ["EUR", "USD"] },
    },
    limits: { calls: 1_000_000, repeat: true },
  })),
});

/** The time of `check` with the calls, less its time with only the first, which is that of reading the plan. */
function ours(orchestrator, document, calls, params) {
  return async () => {
    const reading = await timed(() => orchestrator.check(document, calls.slice(0, 1), { params }));
    let verdicts;
    const whole = await timed(async () => (verdicts = await orchestrator.check(document, calls, { params })));
    expectEqual(verdicts.filter(({ verdict }) => verdict === "allow").length, calls.length, "allowed");
    return (whole - reading) / calls.length;
  };
}

function repeated(count, decide) {
  return async () => (await timed(() => range(count).forEach(decide))) / count;
}

function withCedar(rules, decisions) {
  const staticPolicies = range(rules).map(
    (index) => `permit(principal, action == Action::"pay", resource) when {
      context.orderId == "A-${index}" && context.amount >= 0 && context.amount <= 5000 && ["EUR", "USD"].contains(context.currency) };`,
  );
  staticPolicies.push(
    'forbid(principal, action == Action::"pay", resource) when { context.amount > 100000 };',
  );
  expectEqual(
    cedar.preparsePolicySet(`set${rules}`, { staticPolicies: staticPolicies.join("\n") }).type,
    "success",
    "Cedar",
  );
  const [principal, action, resource] = [
    ["Agent", "a"],
    ["Action", "pay"],
    ["Shop", "s"],
  ].map(([type, id]) => ({ type, id }));
  return repeated(decisions, (index) => {
    const context = { orderId: `A-${index % rules}`, amount: 1250, currency: "EUR" };
    const { response } = cedar.statefulIsAuthorized({
      principal,
      action,
      resource,
      context,
      preparsedPolicySetId: `set${rules}`,
      entities: [],
    });
    expectEqual(response.decision, "allow", "Cedar");
  });
}

function withHazel(rules) {
  const engine = new PolicyEngine(
    range(rules).map((index) => ({
      id: `r${index}`,
      tool: "pay",
      effect: "allow",
      whenInputIncludes: `"A-${index}"`,
    })),
  );
  return repeated(50_000, (index) =>
    engine.evaluate("pay", { orderId: `A-${index % rules}`, amount: 12.5, currency: "EUR" }),
  );
}

export default async function decision() {
  const orchestrator = await createOrchestrator({ tools: [payTool()], policy, store: ":memory:" });
  // A stride visits the steps out of order.
  const callsOf = (rows, count) =>
    range(count).map((index) => ({ tool: "pay", args: rows[(index * 7919) % rows.length] }));
  const rows = payments(10_000);
  const found = await inTurn({
    small: ours(orchestrator, rulesPlan(10), callsOf(rows.slice(0, 10), 200_000)),
    large: ours(orchestrator, rulesPlan(10_000), callsOf(rows, 200_000)),
    elements: ours(orchestrator, batchPlan(10_000), callsOf(rows, 10_000), { rows }),
    cedar: withCedar(10, 5000),
    cedarLarge: withCedar(1000, 100),
    hazel: withHazel(100),
  });
  await orchestrator.close();
  const row = (name, own) => [name, ms(own), times(found.cedar / own), times(own / found.small)];
  table(
    "One decision: schema, policy and three constraints",
    ["", "A decision", "Faster than Cedar at 10", "Cost against ours at 10"],
    [
      row("asplanned, 10 steps", found.small),
      row("asplanned, 10,000 steps", found.large),
      row("asplanned, 10,000 elements, with a sum and no duplicates", found.elements),
      row("Cedar, preparsed, 10 rules", found.cedar),
      row("Cedar, preparsed, 1,000 rules", found.cedarLarge),
      row("HazelJS, 100 rules, substrings only", found.hazel),
    ],
  );
}
