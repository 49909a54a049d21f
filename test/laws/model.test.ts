import fc from "fast-check";
import { expect, test } from "vitest";
import { approved } from "../support/shop.js";
import { bench, checker } from "../support/toolkit.js";
import { runs } from "./cases.js";
import { scenarios } from "./generators.js";
import { firstDisagreement, isUnambiguous } from "./model.js";

const { verdicts } = await checker();

test.each([
  ["short plans", 3, 300],
  ["many steps of one tool", 25, 25],
])("the check agrees with a naive model, on %s", async (_, steps, count) => {
  const seen = new Set();
  const property = fc.asyncProperty(scenarios({ steps }), async ({ plan, calls }) => {
    const given = await verdicts(plan, calls);
    for (const verdict of given) seen.add(verdict.replace(/^s\d.*/, "allow"));
    expect(firstDisagreement(plan, calls, given), given.join(" ")).toBe(-1);
  });
  await fc.assert(property, runs(count));
  expect([...seen]).toEqual(expect.arrayContaining(["allow", "invalid", "!arguments", "!limit"]));
});

test("a guard agrees with the check, also when each call comes through a new one", async () => {
  const { orchestrator, calls: made } = await bench();
  const property = fc.asyncProperty(scenarios(), fc.boolean(), async ({ plan, calls }, reattaches) => {
    const expected = await verdicts(plan, calls);
    // A halt ends the comparison, so only the last call that diverges is kept.
    const isKept = (_, index) => !expected[index].startsWith("!") || index === calls.length - 1;
    const id = await approved(orchestrator, plan);
    let guard = await orchestrator.attach(id);
    const given = [];
    for (const { tool, args } of calls.filter(isKept)) {
      if (reattaches) guard = await guard.close().then(() => orchestrator.attach(id));
      const { status, request } = await guard.call(tool, args);
      given.push(made.pop()?.step ?? (status === "halted" ? `!${request.divergences[0].kind}` : status));
    }
    await guard.close();
    expect(given).toEqual(expected.filter(isKept));
  });
  await fc.assert(property, runs(100));
});

test("a guard allows the same calls when each list comes from a read that it has to run", async () => {
  const { orchestrator, calls: made } = await bench();
  const withRead = ({ forEach, ...block }) => {
    if (!forEach) return block;
    const read = {
      id: `${block.id}_list`,
      tool: "read",
      args: { gives: JSON.parse(forEach) },
      after: block.after,
    };
    return [read, { ...block, forEach: `steps.${read.id}` }];
  };
  const property = fc.asyncProperty(scenarios(), async ({ plan, calls: proposed }) => {
    const calls = proposed.filter((call) => isUnambiguous(plan, call));
    const expected = await verdicts(plan, calls);
    const allowed = calls.filter((_, index) => expected[index].startsWith("s"));
    const guard = await orchestrator.attach(
      await approved(orchestrator, { ...plan, steps: plan.steps.flatMap(withRead) }),
    );
    made.length = 0;
    for (const { tool, args } of allowed) await guard.call(tool, args);
    await guard.close();
    expect(made.filter(({ tool }) => tool !== "read").map(({ args }) => args)).toEqual(
      allowed.map(({ args }) => args),
    );
  });
  await fc.assert(property, runs(100));
});
