import { expect, test } from "vitest";
import { bench, call, planOf } from "../support/toolkit.js";

// The capability is also another tool's name, which must not grant it.
const tools = { salaries: { reversibility: "reversible", capability: "read" } };

test("with no list, only a tool that declares no capability may be used", async () => {
  const { orchestrator } = await bench({ tools });
  const verdicts = await orchestrator.check(planOf([]), [call("read"), call("salaries")]);
  expect(verdicts.map(({ verdict }) => verdict)).toEqual(["allow", "deny"]);
  const [{ denied }] = (await orchestrator.inventory()).agents;
  expect(denied).toEqual([{ tool: "salaries", reason: expect.stringContaining("add capabilities: [read]") }]);
});

test("an agent's cases get the same answers", async () => {
  const cases = [
    { tool: "salaries", expect: "deny", rule: "capabilities" },
    { tool: "read", expect: "allow" },
    { tool: "read", without: ["read"], expect: "deny" },
  ];
  const { orchestrator } = await bench({ tools, agents: { clerk: { cases } } });
  expect(await orchestrator.testAgents()).toMatchObject({ ok: true });
});
