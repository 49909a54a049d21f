import { writeSync } from "node:fs";
import { CommanderError, type Command } from "commander";
import { messageOf, type loadConfig } from "../internal.js";
import { Context, shellWord } from "./context.js";
import type { ExitCode } from "./exit-code.js";
import { failureOf, type Failure } from "./failure.js";
import { colors, flush, note, reserveStandardOutput } from "./output.js";
import { createProgram } from "./program.js";
import { terminalJson, terminalLines } from "./terminal-text.js";

const STOPPED = "Stopped at once. A call that was in flight now has an unknown outcome.";
const CUT_SHORT =
  "The process ended before the command had finished. A tool or the configuration may have ended it.";

/** Runs one command line. It always prints one answer and gives an exit code, even after an error. */
export class Cli {
  readonly #context: Context;
  readonly #program: Command;
  /** The command's names, as far as they were recognised. */
  readonly #path: string[] = [];
  #help = "";
  #isFinished = false;

  constructor(
    private readonly words: string[],
    load?: typeof loadConfig,
  ) {
    // Parsing stops at the first fault, which may come before --json.
    const json = words.slice(0, words.includes("--") ? words.indexOf("--") : undefined).includes("--json");
    this.#context = new Context(json, load);
    this.#program = createProgram(this.#context, (text) => (this.#help += text));
    this.#recordPath(this.#program);
    this.#program.hook("preAction", (program, command) => {
      const { agent, config } = program.opts<{ agent?: string; config?: string }>();
      this.#context.agent = agent;
      this.#context.configFile = config;
      if (command.registeredArguments[0]?.name() === "id") this.#context.subject = command.args[0];
    });
  }

  /** `uncaught` rejects with an error that nothing caught. */
  async run(uncaught = new Promise<never>(() => {})): Promise<ExitCode> {
    reserveStandardOutput();
    // After an uncaught error, closing still lets the calls in flight finish and be recorded.
    await Promise.race([this.#answer(), uncaught]).catch((error: unknown) => this.#fail(failureOf(error)));
    await this.#context.close().catch((error: unknown) => note(terminalLines(messageOf(error))));
    await flush();
    this.#isFinished = true;
    return this.#context.exitCode;
  }

  #recordPath(command: Command): void {
    command.hook("preSubcommand", (_, chosen) => {
      this.#path.push(chosen.name());
      this.#recordPath(chosen);
    });
  }

  async #answer(): Promise<void> {
    try {
      await this.#program.parseAsync(this.words, { from: "user" });
    } catch (error) {
      if (!(error instanceof CommanderError) || error.exitCode !== 0) throw error;
      const text = this.#help.trimEnd();
      const key = error.code === "commander.version" ? "version" : "help";
      await this.#context.reply({ json: { [key]: text }, text });
    }
  }

  async #fail(failure: Failure): Promise<void> {
    const context = this.#context;
    if (context.json && !context.hasReplied) await context.reply({ json: this.#jsonOf(failure), text: "" });
    else note(this.#textOf(failure));
    context.hasReplied = true;
    context.exitCode = failure.exitCode;
  }

  /** Code that calls process.exit(0), or awaits a promise that never settles, must not make an unfinished run look done. */
  onExit(code: number): void {
    if (this.#isFinished) return;
    const isSignal = code > 128;
    const failure = failureOf(isSignal ? STOPPED : CUT_SHORT);
    const { json, hasReplied, exitCode } = this.#context;
    if (!isSignal) process.exitCode = hasReplied ? exitCode : failure.exitCode;
    if (hasReplied) return;
    if (json) writeSync(1, `${terminalJson(this.#jsonOf(failure))}\n`);
    else note(this.#textOf(failure));
  }

  #jsonOf(failure: Failure): object {
    return { error: { ...failure, exitCode: undefined, id: this.#context.subject } };
  }

  #textOf(failure: Failure): string {
    const text = `${colors.red(failure.type === "refused" ? "Refused:" : "Error:")} ${terminalLines(failure.message)}`;
    return /(`|\nNext: )asplanned /.test(failure.message) ? text : `${text}\n${this.#advice(failure)}`;
  }

  #advice({ type, reason, problems }: Failure): string {
    const context = this.#context;
    const { subject } = context;
    if (reason === "tampered") return context.next("audit verify");
    if (type === "question") return context.next('plan "GOAL, with the answer in it"');
    if (subject !== undefined && (type === "refused" || type === "failed"))
      return context.next(`show ${shellWord(subject)}`);
    if (type === "failed" || problems?.length)
      return `Next: fix that, then run ${colors.bold(["asplanned", ...this.words.map(shellWord)].join(" "))}`;
    return `Next: ${colors.bold(["asplanned", ...this.#path, "--help"].join(" "))}`;
  }
}
