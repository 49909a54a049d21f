export { scriptedModel, type ScriptedModel, type ScriptedTurn } from "./testing/scripted-model.js";
