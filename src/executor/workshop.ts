import type { Desk } from "../state/load.js";
import type { Mask } from "../policy/tool-mask.js";
import type { Json } from "../util/json.js";
import type { Setting } from "../plan/resolved-plan.js";
import type { Contracts } from "../plan/tool-contract.js";
import type { ValueRequest } from "../plan/value-request.js";
import type { Budget, Spend } from "../policy/budget.js";
import type { Policy } from "../policy/policy.js";
import type { ToolProgress } from "../tools/define-tool.js";
import type { Secrets } from "../tools/secrets.js";
import type { Gate } from "./invoker.js";
import type { Vault } from "./vault.js";

export type ValueSupplier = (request: ValueRequest) => Promise<Record<string, Json>>;

/** What running a plan needs from the rest of the program. */
export interface Workshop extends Desk {
  gate: Gate;
  secrets: Secrets;
  vault: Vault;
  leaseMs: number;
  /** The tools as they are now. They are loaded before any run starts. */
  tools(this: void): Contracts;
  newId(this: void): string;
  policyOf(this: void, agent: string): Policy;
  maskOf(this: void, tool: string): Mask;
  settingOf(this: void, agent: string): Setting;
  /** Throws InputError if no model is configured. */
  supplier(
    this: void,
    budget: Budget,
    spent: Spend,
    onSpend: (spend: Partial<Spend>) => void,
  ): Promise<ValueSupplier>;
  onProgress(this: void, update: ToolProgress & { id: string; call: number }): void;
}
