export { planMiddleware } from "./langchain/middleware.js";
export type { Pause } from "./task/reply.js";
