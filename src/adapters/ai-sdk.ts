export { planTools, type PlanTools } from "./sdk/ai-sdk-tools.js";
export type { Pause } from "./task/reply.js";
