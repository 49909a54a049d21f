import { resolve } from "node:path";
import { OutcomeUnknownError } from "../../util/errors.js";
import { textOf, type Json, type JsonObject } from "../../util/json.js";
import type { AnyTool, ToolContext } from "../define-tool.js";
import { onlyReads } from "../output.js";
import { portableFolder, withPortableTarget } from "../portable-target.js";
import { declaredInput, pinnedSettings, toolFacts } from "../source-support.js";
import {
  fillJson,
  fillSettings,
  Placeholders,
  placeholdersIn,
  usesResult,
  type Values,
} from "../template.js";
import type { SourceContext } from "../tool-source.js";
import type { CommandToolConfig, Words } from "./config.js";
import { runCommand, type Exit } from "./run.js";
import { checkWords, fillWords } from "./words.js";

/** Variables that decide which code a process runs. */
const CHOOSES_CODE = /^(?:PATH|ENV|BASH_ENV|NODE_OPTIONS|PYTHONPATH|PERL5OPT|RUBYOPT|(?:LD|DYLD)_\w+)$/i;

/** How `timeout`, and a shell, report a program that was killed. */
const CUT_SHORT = new Set([124, 137, 143]);

export function commandTool(config: CommandToolConfig, source: SourceContext): AnyTool {
  const { name, command, undo, env, stdin, output, okExitCodes } = config;
  const { input, described } = declaredInput(config);
  const cwd = resolve(source.baseDir, config.cwd ?? ".");

  const placeholders = new Placeholders(name, described);
  checkWords(command, placeholders);
  if (undo) checkWords(undo, new Placeholders(name, described, true));
  placeholders.check([env ?? null, stdin ?? null] as Json);
  for (const [variable, setting] of Object.entries(env ?? {})) {
    if (CHOOSES_CODE.test(variable) && placeholdersIn(setting as Json).length > 0) {
      throw placeholders.fault(`${variable} chooses the code that runs, so no argument may set it`);
    }
  }

  async function run(words: Words, values: Values, context: ToolContext): Promise<Exit> {
    const isUndo = words === undo;
    const variables = fillSettings(env, values, source).map(([key, value]) => [key, textOf(value)] as const);
    const invocation = {
      words: fillWords(words, values),
      cwd,
      timeoutMs: config.timeoutMs,
      env: { ...Object.fromEntries(variables), ASPLANNED_IDEMPOTENCY_KEY: context.idempotencyKey },
      stdin: isUndo ? "" : textOf(fillJson(stdin ?? "", values) ?? ""),
    };
    const exit = await runCommand(invocation, context.signal, context.progress);
    if (exit.code === 0 || (!isUndo && okExitCodes?.includes(exit.code))) return exit;
    const message = `${invocation.words[0]} exited with code ${exit.code}${exit.stderr}`;
    throw CUT_SHORT.has(exit.code) ? new OutcomeUnknownError(message) : new Error(message);
  }

  const target = { command, undo, cwd, env: pinnedSettings(env), stdin, output, okExitCodes };
  const folders = { cwd: portableFolder(config.cwd ?? ".", source) };
  return {
    ...withPortableTarget(toolFacts(name, config, target), folders, source),
    input,
    async execute(args: JsonObject, context) {
      // Build the undo first, so that a call is not made if its undo could not be run.
      if (undo && !usesResult(undo)) fillWords(undo, { args });
      const { stdout } = await run(command, { args }, context);
      return stdout.result(output, onlyReads(config), { dropsLineBreak: true });
    },
    undo: undo && ((call, context) => run(undo, call, context).then(() => null)),
  };
}
