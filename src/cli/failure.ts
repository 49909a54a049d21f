import { CommanderError } from "commander";
import { InputError, messageOf, QuestionError, RefusedError, type Problem } from "../internal.js";
import { ExitCode } from "./exit-code.js";

/** An error as `--json` prints it, under `error`. */
export interface Failure {
  type: "usage" | "input" | "question" | "refused" | "failed";
  message: string;
  exitCode: ExitCode;
  /** Why it was refused. */
  reason?: RefusedError["reason"];
  problems?: readonly Problem[];
  /** What the planner needs to know. */
  question?: string;
}

function usageMessage({ code, message }: CommanderError): string {
  if (code === "commander.help") return "Name a command.";
  const said = message.replace(/^error: (.)/, (_, first: string) => first.toUpperCase());
  return code === "commander.excessArguments" ? `${said} Put quotes around text that has spaces.` : said;
}

export function failureOf(error: unknown): Failure {
  const message = messageOf(error);
  if (error instanceof CommanderError)
    return { type: "usage", message: usageMessage(error), exitCode: ExitCode.badInput };
  if (error instanceof QuestionError)
    return { type: "question", message, exitCode: ExitCode.badInput, question: error.question };
  if (error instanceof InputError)
    return { type: "input", message, exitCode: ExitCode.badInput, problems: error.problems };
  if (error instanceof RefusedError)
    return { type: "refused", message, exitCode: ExitCode.refused, reason: error.reason };
  return { type: "failed", message, exitCode: ExitCode.failed };
}
