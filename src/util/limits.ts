const MEGABYTE = 1024 * 1024;

/** Sizes past which input is refused. docs/limits.md repeats them. */
export const LIMITS = {
  documentBytes: 16 * MEGABYTE,
  dataFileBytes: 256 * MEGABYTE,
  pinnedFileBytes: MEGABYTE,
  nesting: 64,
  yamlAliases: 1000,
  steps: 100_000,
  elements: 1_000_000,
  concurrency: 1024,
  expressionLength: 4096,
  /** List elements that one evaluation may visit. */
  expressionCost: 10_000_000,
  patternLength: 1024,
  /** For all the searches of one `extractAll`. */
  searchMs: 3000,
  resultBytes: 16 * MEGABYTE,
} as const;
