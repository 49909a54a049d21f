export const ExitCode = {
  done: 0,
  /** A tool or the infrastructure failed. */
  failed: 1,
  /** Bad input, usage or configuration. */
  badInput: 2,
  /** Waiting for a person. */
  waiting: 3,
  refused: 4,
} as const;

export type ExitCode = (typeof ExitCode)[keyof typeof ExitCode];
