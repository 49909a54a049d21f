export { createOrchestrator, type Listed, type Orchestrator, type RejectOptions } from "./orchestrator.js";

export { defineConfig, type Config, type Logger } from "./wiring/config.js";
export { findConfig, loadConfig } from "./wiring/load-config.js";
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
export type { Json, JsonObject } from "./plan/json.js";
export { dataOrText } from "./tools/source-support.js";
export { walkSteps } from "./plan/document.js";
export { LIMITS } from "./plan/limits.js";
export { visibleText } from "./plan/visible-text.js";
export { durationMs } from "./plan/duration.js";
export { parseExactJson } from "./plan/exact-json.js";
export { parseSource, readSource, readText, type SourceFile } from "./plan/source-file.js";
export { parseParamText, readDataFile, readJsonLines } from "./plan/data-file.js";
export { PLAN_GUIDE } from "./planner/plan-guide.js";

export type { PlanOptions } from "./wiring/planning.js";
export type { SubmitOptions } from "./wiring/submit.js";
export type { ResolveOptions, SignOptions } from "./wiring/answers.js";
export type { RunOptions, UndoOptions, WaitOptions } from "./wiring/running.js";
export type { WorkOptions } from "./wiring/worker.js";
export type { OrchestratorEvent, StoredEvent } from "./wiring/events.js";
export { INBOX_PORT } from "./wiring/notify/config.js";
export type { Notification, WaitingRequest } from "./wiring/notify/notification.js";
export type { FailedCall, Outcome, ScopeOutcome } from "./approvals/outcome.js";
export type { Request } from "./approvals/request.js";
export type { PlanStatus } from "./approvals/state/plan-state.js";
export type { Finding } from "./approvals/state/events.js";
export type { Divergence, DivergenceKind, Mismatch } from "./divergence/divergence.js";
export type { Guard } from "./executor/guard.js";
export type { CallOptions } from "./executor/triage.js";
export type { CallResult } from "./executor/call-result.js";
export type { Investigation } from "./executor/investigation.js";
export type { CheckedCall, RecordedCall } from "./executor/check-calls.js";
export type { Preview, PreviewedWrite } from "./divergence/preview.js";
export type { UndoOutcome } from "./executor/undo.js";
export type { AllowedBy, Log, LogEntry, LoggedCall, LogOptions } from "./wiring/oversight/log-entry.js";
export { describeLogEntry } from "./wiring/oversight/log-words.js";
export type { Audit, AuditOptions, ExportedEntry } from "./wiring/oversight/audit.js";
export type { Report, ReportCounts, ReportOptions } from "./wiring/oversight/report.js";
export type { AgentReach, Inventory, ListedTool } from "./wiring/oversight/inventory.js";
export type { LockCheck, LockOptions, LockUpdate } from "./wiring/oversight/lock-file.js";
export type { CaseResult, CaseResults } from "./wiring/oversight/cases.js";
export {
  ExportedRequest,
  type RemoteSignOptions,
  type RequestFile,
  type SignatureFile,
} from "./wiring/oversight/request-file.js";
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
} from "./approvals/review/review.js";
export type { RowQuery } from "./approvals/review/rows.js";
export type { ReviewOptions } from "./wiring/reviewing.js";
export { generateSigner, Keyring, type KeyInfo, type Signer } from "./approvals/keys.js";

export {
  describeProblem,
  InfrastructureError,
  InputError,
  NothingHappenedError,
  OutcomeUnknownError,
  RefusedError,
  type Problem,
} from "./plan/errors.js";
export { ModelError } from "./planner/model-error.js";
export { QuestionError } from "./wiring/planning.js";
