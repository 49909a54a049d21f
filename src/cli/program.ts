import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { registerList } from "./commands/list.js";
import { Context, type GlobalOptions } from "./context.js";
import { failureOf } from "./failure.js";
import { colors, note } from "./output.js";
import { terminalLines } from "./terminal-text.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

const GROUPS: Record<string, ((program: Command, context: Context) => void)[]> = {
  "Look:": [registerList],
};

export class Program {
  readonly context: Context;
  readonly #root = new Command("asplanned");
  #help = "";

  constructor() {
    const root = this.#root;
    this.context = new Context(() => root.opts<GlobalOptions>());
    root
      .option("--config <file>", "the configuration (default: asplanned.config.* in this folder)")
      .option("--agent <name>", "which of the configured agents acts")
      .option("--json", "print one JSON object on standard output")
      .version(version)
      .exitOverride()
      .configureOutput({ writeOut: (text) => (this.#help += text), outputError: () => {} });
    for (const [heading, commands] of Object.entries(GROUPS)) {
      root.commandsGroup(heading);
      for (const register of commands) register(root, this.context);
    }
  }

  async run(): Promise<void> {
    try {
      await this.#root.parseAsync();
    } catch (error) {
      if (error instanceof CommanderError && error.exitCode === 0)
        await this.context.reply({ json: { help: this.#help }, text: this.#help.trimEnd() });
      else await this.fail(error);
    }
    await this.context.close();
  }

  async fail(error: unknown): Promise<void> {
    const { context } = this;
    const failure = failureOf(error);
    if (context.json && !context.hasReplied) await context.reply({ json: { error: failure }, text: "" });
    else note(`${colors.red("Error:")} ${terminalLines(failure.message)}`);
    context.exitCode = failure.exitCode;
  }
}
