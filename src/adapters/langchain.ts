export { planMiddleware } from "./langchain/middleware.js";
export type { Pause } from "./task/reply.js";
export type { PlanFor } from "./langchain/thread.js";
