export { createSigner, generateSigner, type Signer } from "./approvals/keys.js";
export type { User } from "./approvals/user.js";
export { defineConfig, type Config } from "./config/config.js";
export { loadConfig } from "./config/load-config.js";
export type { CallResult } from "./executor/call-result.js";
export type { Guard } from "./executor/guard.js";
export type { Investigation } from "./executor/investigation.js";
export type { Notification } from "./notify/notification.js";
export type { PlanInput } from "./operations/documents.js";
export type { Listed } from "./operations/listing.js";
export { QuestionError } from "./operations/planning.js";
export { ExportedRequest } from "./operations/request-file.js";
export { createOrchestrator, type Orchestrator } from "./orchestrator.js";
export { readDataFile } from "./plan/data-file.js";
export type { PlanDocument, Step } from "./plan/document.js";
export type { ScopeDocument } from "./plan/scope-document.js";
export { readSource } from "./plan/source-file.js";
export type { Reversibility } from "./plan/tool-contract.js";
export { ModelError } from "./planner/model-error.js";
export { reviewToHtml } from "./review/formats/html.js";
export { reviewToMarkdown } from "./review/formats/markdown.js";
export type { Outcome, ScopeOutcome } from "./review/outcome.js";
export type { RowResult } from "./review/results.js";
export type { Review } from "./review/review.js";
export type { OrchestratorEvent } from "./state/emitter.js";
export { fromAiSdk } from "./tools/ai-sdk-tool.js";
export {
  defineTool,
  type Reconciliation,
  type ToolContext,
  type ToolDefinition,
} from "./tools/define-tool.js";
export { fromLangChain } from "./tools/langchain-tool.js";
export { fromOpenAiAgents } from "./tools/openai-agents-tool.js";
export {
  InfrastructureError,
  InputError,
  NothingHappenedError,
  OutcomeUnknownError,
  RefusedError,
} from "./util/errors.js";
export type { Json, JsonObject } from "./util/json.js";
