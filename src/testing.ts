export { scriptedModel, ScriptedModel } from "./testing/scripted-model.js";
export type { ScriptedRequest, ScriptedTurn } from "./testing/scripted-model.js";
export type { ScriptedCall, ScriptedReply } from "./testing/scripted-reply.js";
