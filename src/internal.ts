// What the command, the inbox and the adapters share. It is not among the package's exports.
export * from "./index.js";
export type { SignOptions } from "./approvals/decide.js";
export { Keyring, type KeyInfo } from "./approvals/keys.js";
export { commentOf } from "./approvals/signature.js";
export { userName } from "./approvals/trust.js";
export type { Audit } from "./audit/audit.js";
export type { Log, LogEntry, LoggedCall } from "./audit/log-entry.js";
export { describeLogEntry } from "./audit/log-words.js";
export type { Report } from "./audit/report.js";
export { findConfig } from "./config/load-config.js";
export { INBOX_PORT } from "./config/notify.js";
export type { Preview } from "./divergence/preview.js";
export type { CheckedCall, RecordedCall } from "./executor/check-calls.js";
export type { DueCall } from "./executor/calls-left.js";
export { requesterName, type OwnerOptions } from "./operations/ownership.js";
export type { UndoOutcome } from "./review/undo-outcome.js";
export type { CallOptions } from "./executor/sources/authorize-batch.js";
export type { CaseResult } from "./inventory/cases.js";
export type { AgentReach, Inventory, ListedTool } from "./inventory/inventory.js";
export type { LockCheck } from "./inventory/lock-file.js";
export type { OnQuestion } from "./operations/consult.js";
export type { SignatureFile } from "./operations/request-file.js";
export type { ResultFileOptions } from "./operations/results.js";
export type { AgentServers } from "./operations/servers.js";
export { parseParamText, readJsonLines } from "./plan/data-file.js";
export { PHASES, walkSteps, type Constraint } from "./plan/document.js";
export { hasQuantityName } from "./plan/quantity-name.js";
export { parseSource, readText, type SourceFile } from "./plan/source-file.js";
export type { ToolContract } from "./plan/tool-contract.js";
export { PLAN_GUIDE, shortGuide } from "./planner/plan-guide.js";
export {
  describeNow,
  describeOutage,
  describeResults,
  FETCH_RULE,
  RESULT_RULES,
} from "./planner/prompt-parts.js";
export { callsHeading, outlineOf } from "./review/formats/outline-of.js";
export { linesOf } from "./review/formats/outline-values.js";
export type * from "./review/formats/outline.js";
export { decimalsOf, valueText } from "./review/money.js";
export { ROW_STATUSES, SharedRowsError, type RowStatus } from "./review/results.js";
export type * from "./review/review.js";
export { sumText } from "./review/sum-words.js";
export { cutFinding, type Finding } from "./state/finding.js";
export type { PlanStatus } from "./state/status.js";
export type { Request } from "./state/request.js";
export type { HostCall, ToolProgress } from "./tools/define-tool.js";
export type { ContentMethod, ServerContent } from "./tools/tool-source.js";
export { sha256 } from "./util/digest.js";
export type { LangChainOutput } from "./tools/langchain-tool.js";
export type { OpenAiAgentsRun } from "./tools/openai-agents-tool.js";
export { durationMs, HOUR_MS } from "./util/duration.js";
export { messageOf, type Problem } from "./util/errors.js";
export { dataOrText, parseExactJson } from "./util/exact-json.js";
export { LIMITS } from "./util/limits.js";
export { serveOnLoopback } from "./util/loopback.js";
export { default as version } from "./util/version.cjs";
export { visibleText } from "./util/visible-text.js";
export { count, figure, firstLines, listed, shortened, truncate } from "./util/words.js";
export { relativeTime, shortSpan, tenths, utcMinute } from "./util/words.js";
export { getOrCreate, increment, memoFor } from "./util/maps.js";
export { oneAtATime, settlesWithin } from "./util/promises.js";
export { copyJson, isObject, jsonEqual, own, textOf } from "./util/json.js";
export { setAt, valueAt } from "./util/pointer.js";
export { outcomeNotes } from "./review/outcome-words.js";
export { ANSWER_LABEL } from "./review/words.js";
export { neededWords } from "./review/signing.js";
export { ACCOUNT_WORDS } from "./state/account.js";
export { digestOfChoice } from "./state/shown.js";
