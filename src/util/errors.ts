import { inspect } from "node:util";
import { firstLines } from "./words.js";

/** One fault in a document, with as much of its place as is known. */
export interface Problem {
  message: string;
  /** Keys from the document's root to the faulty value. */
  path?: readonly (string | number)[];
  step?: string;
  field?: string;
  file?: string;
  line?: number;
}

export function describeProblem({ file, line, step, field, message }: Problem): string {
  const source = line === undefined ? file : file === undefined ? `line ${line}` : `${file}:${line}`;
  const place = [step === undefined ? undefined : `step ${step}`, field].filter(Boolean).join(", ");
  return [source, place, message].filter(Boolean).join(": ");
}

/** The caller's input, usage or configuration is wrong. Exit code 2. */
export class InputError extends Error {
  override readonly name = "InputError";

  constructor(
    title: string,
    readonly problems: readonly Problem[] = [],
    options?: ErrorOptions,
  ) {
    super([title, ...firstLines(problems.map(describeProblem), 50)].join("\n  "), options);
  }
}

export type RefusedReason =
  | "digest"
  | "signature"
  | "tampered"
  | "expired"
  | "state"
  | "busy"
  | "denied"
  | "restored"
  | "archived";

/** The request is well formed, and may not be carried out. Exit code 4. */
export class RefusedError extends Error {
  override readonly name = "RefusedError";

  constructor(
    readonly reason: RefusedReason,
    message: string,
  ) {
    super(message);
  }
}

/** The store, the model or a tool server failed. Exit code 1. */
export class InfrastructureError extends Error {
  override readonly name: string = "InfrastructureError";
}

interface NothingHappenedOptions extends ErrorOptions {
  /** The service throttles the call. No call of the tool is sent for this long, and then this one is sent again. */
  retryAfterMs?: number | undefined;
  /** False if the same call would only be refused again. */
  retry?: boolean | undefined;
}

/** Thrown by a tool that is sure its call had no effect, so that it may be sent again. */
export class NothingHappenedError extends Error {
  override readonly name = "NothingHappenedError";
  readonly retryAfterMs: number | undefined;
  readonly retry: boolean | undefined;

  constructor(message?: string, options?: NothingHappenedOptions) {
    super(message, options);
    this.retryAfterMs = options?.retryAfterMs;
    this.retry = options?.retry;
  }
}

/** Thrown by a tool that cannot tell whether its call had an effect, as after a lost reply. */
export class OutcomeUnknownError extends Error {
  override readonly name = "OutcomeUnknownError";
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === "string" ? error : inspect(error, { breakLength: Infinity });
}

/** An error and what led to it, outermost first. Of several failed addresses, the first stands for all. */
export function causesOf(error: unknown, most = 8): unknown[] {
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : (error as Error | null)?.cause;
  return cause && most > 1 ? [error, ...causesOf(cause, most - 1)] : [error];
}

/** Stands between a command's two streams in its error, so that each is shortened by itself. */
export const STDERR_HEADING = "\nStandard error:";
