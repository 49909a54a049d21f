export { planTools, type PlanTools } from "./sdk/openai-agents-tools.js";
export type { Pause } from "./task/reply.js";
