import { createRequire } from "node:module";
import { Command } from "commander";
import { registerApprove } from "./commands/approve.js";
import { registerAudit } from "./commands/audit.js";
import { registerCancel } from "./commands/cancel.js";
import { registerCheck } from "./commands/check.js";
import { registerInit } from "./commands/init.js";
import { registerKeys } from "./commands/keys.js";
import { registerList } from "./commands/list.js";
import { registerLog } from "./commands/log.js";
import { registerMcp } from "./commands/mcp.js";
import { registerPlan } from "./commands/plan.js";
import { registerReject } from "./commands/reject.js";
import { registerReport } from "./commands/report.js";
import { registerRequest } from "./commands/request.js";
import { registerResolve } from "./commands/resolve.js";
import { registerRun } from "./commands/run.js";
import { registerScope } from "./commands/scope.js";
import { registerServe } from "./commands/serve.js";
import { registerShow } from "./commands/show.js";
import { registerTest } from "./commands/test.js";
import { registerTools } from "./commands/tools.js";
import { registerUndo } from "./commands/undo.js";
import { registerWorker } from "./commands/worker.js";
import type { Context } from "./context.js";
import { DESCRIPTION, EPILOGUE } from "./help.js";
import { colors } from "./output.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

/** The commands under their headings, in the order in which a newcomer needs them. */
const GROUPS: Record<string, ((program: Command, context: Context) => void)[]> = {
  "Plan, approve, run:": [
    registerInit,
    registerPlan,
    registerApprove,
    registerReject,
    registerRun,
    registerServe,
  ],
  "See what happened:": [registerShow, registerList, registerLog, registerReport, registerAudit],
  "When something goes wrong:": [registerCancel, registerResolve, registerUndo],
  "Decide what agents may do:": [
    registerTools,
    registerScope,
    registerKeys,
    registerRequest,
    registerTest,
    registerCheck,
  ],
  "Serve agents and teams:": [registerMcp, registerWorker],
};

/** The tree of commands. It throws where commander would exit, and hands help and the version to `writeOut`. */
export function createProgram(context: Context, writeOut: (text: string) => void): Command {
  const program = new Command("asplanned")
    .description(DESCRIPTION)
    .usage("<command> [options]")
    .option("--config <file>", "the configuration (default: asplanned.config.* in this folder)")
    .option("--agent <name>", "which of the configured agents acts")
    .option("--json", "print one JSON object on standard output")
    .version(version, "--version", "print the version")
    .helpOption("-h, --help", "explain this command")
    .addHelpText("after", EPILOGUE)
    .exitOverride()
    .configureOutput({ writeOut, outputError: () => {} })
    .configureHelp({
      showGlobalOptions: true,
      styleTitle: colors.bold,
      subcommandTerm: (command) => command.name(),
    });
  for (const [heading, commands] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const register of commands) register(program, context);
  }
  return program.helpCommand("help [command]", "Explain a command");
}
