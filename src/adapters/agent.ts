export { guardedFunctions, type GuardedAgent, type GuardedFunction } from "./task/guarded-functions.js";
export type { Pause } from "./task/reply.js";
