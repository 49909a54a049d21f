import { budgetOf } from "../authorizer/budget.js";
import type { PlanState } from "../state/plan-state.js";
import { own } from "../util/json.js";
import type { CallResult } from "./call-result.js";
import { Investigation } from "./investigation.js";
import type { Caller } from "./invoker.js";
import type { Session } from "./session.js";

// A live agent's free read while its run takes no call from it.

/** Not a read that the halt is about, which must wait for the decision. */
export function mayReadAside({ request, runner, resolved }: PlanState, tool: string): boolean {
  const isAsked = request?.divergences.some((each) => each.tool === tool || each.kind === "budget");
  return (request ?? runner) !== undefined && own(resolved.reads, tool) !== undefined && !isAsked;
}

/** It is made as one before a plan is, and is then charged to the plan and put in its log. */
export async function readAside(
  session: Session,
  tool: string,
  args: unknown,
  caller: Caller,
): Promise<CallResult> {
  const { deps, state } = session;
  const { agent, tenant, context } = state.resolved;
  const before = state.spend.calls;
  const budget = budgetOf(session.facts(deps.clock()));
  const reader = new Investigation(
    deps,
    { agent: agent.name, tenant, context },
    state.spend,
    undefined,
    budget,
  );
  const result = await reader.call(tool, args, caller);
  const { findings, denials, spend } = reader;
  await session.commit((transaction) => {
    for (const denial of denials) transaction.append(session.state, denial);
    if (spend.calls === before) return;
    transaction.append(session.state, { type: "spent", calls: spend.calls - before });
    transaction.append(session.state, { type: "investigated", findings, isAside: true });
  }, false);
  return result;
}
