export { createOrchestrator, type Listed, type Orchestrator, type RejectOptions } from "./orchestrator.js";

export { defineConfig, type Config, type Logger } from "./config/config.js";
export { findConfig, loadConfig } from "./config/load-config.js";
export {
  defineTool,
  type Reconciliation,
  type ToolContext,
  type ToolDefinition,
  type ToolProgress,
} from "./tools/define-tool.js";
export { fromLangChain } from "./tools/langchain-tool.js";
export type { Reversibility, ToolContract, ToolPin } from "./plan/tool-contract.js";
export type { Rule } from "./policy/rule.js";
export type { Budget, Spend } from "./policy/budget.js";

export type { Constraint, PlanDocument, Step } from "./plan/document.js";
export type { ScopeDocument } from "./plan/scope-document.js";
export type { Json, JsonObject } from "./util/json.js";
export { dataOrText } from "./tools/source-support.js";
export { walkSteps } from "./plan/document.js";
export { LIMITS } from "./util/limits.js";
export { visibleText } from "./util/visible-text.js";
export { count, figure, firstLines, truncate } from "./util/words.js";
export { getOrCreate, increment } from "./util/maps.js";
export { oneAtATime } from "./util/promises.js";
export { isObject, textOf } from "./util/json.js";
export { HOUR_MS } from "./util/duration.js";
export { durationMs } from "./util/duration.js";
export { parseExactJson } from "./util/exact-json.js";
export { parseSource, readSource, readText, type SourceFile } from "./plan/source-file.js";
export { parseParamText, readDataFile, readJsonLines } from "./plan/data-file.js";
export { PLAN_GUIDE } from "./planner/plan-guide.js";

export type { PlanOptions } from "./operations/planning.js";
export type { SubmitOptions } from "./operations/submit.js";
export type { ResolveOptions, SignOptions } from "./operations/answers.js";
export type { RunOptions, UndoOptions, WaitOptions } from "./operations/running.js";
export type { WorkOptions } from "./operations/worker.js";
export type { OrchestratorEvent, StoredEvent } from "./state/emitter.js";
export { INBOX_PORT } from "./config/notify.js";
export type { Notification, WaitingRequest } from "./notify/notification.js";
export type { FailedCall, Outcome, ScopeOutcome } from "./review/outcome.js";
export type { Request } from "./state/request.js";
export type { PlanStatus } from "./state/plan-state.js";
export type { Finding } from "./state/events.js";
export type { Divergence, DivergenceKind, Mismatch } from "./divergence/divergence.js";
export type { Guard } from "./executor/guard.js";
export type { CallOptions } from "./executor/triage.js";
export type { CallResult } from "./executor/call-result.js";
export type { Investigation } from "./executor/investigation.js";
export type { CheckedCall, RecordedCall } from "./executor/check-calls.js";
export type { Preview, PreviewedWrite } from "./divergence/preview.js";
export type { UndoOutcome } from "./executor/sources/undo.js";
export type { AllowedBy, Log, LogEntry, LoggedCall, LogOptions } from "./audit/log-entry.js";
export { describeLogEntry } from "./audit/log-words.js";
export type { Audit, AuditOptions, ExportedEntry } from "./audit/audit.js";
export type { Report, ReportCounts, ReportOptions } from "./audit/report.js";
export type { AgentReach, Inventory, ListedTool } from "./inventory/inventory.js";
export type { LockCheck, LockOptions, LockUpdate } from "./inventory/lock-file.js";
export type { CaseResult, CaseResults } from "./inventory/cases.js";
export {
  ExportedRequest,
  type RemoteSignOptions,
  type RequestFile,
  type SignatureFile,
} from "./operations/request-file.js";
export type {
  Review,
  ReviewAnswer,
  ReviewArgument,
  ReviewBatch,
  ReviewCall,
  ReviewChange,
  ReviewFact,
  ReviewFlag,
  ReviewMark,
  ReviewPreview,
  ReviewRow,
  ReviewRows,
  ReviewSection,
  ReviewStep,
  ReviewSum,
  ReviewWarning,
} from "./review/review.js";
export type { RowQuery } from "./review/rows.js";
export type { ReviewOptions } from "./operations/reviewing.js";
export { generateSigner, Keyring, type KeyInfo, type Signer } from "./approvals/keys.js";

export {
  describeProblem,
  InfrastructureError,
  InputError,
  NothingHappenedError,
  OutcomeUnknownError,
  RefusedError,
  type Problem,
} from "./util/errors.js";
export { ModelError } from "./planner/model-error.js";
export { QuestionError } from "./operations/planning.js";
