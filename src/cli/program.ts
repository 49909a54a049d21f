import { Command } from "commander";
import { version } from "../internal.js";
import { approve } from "./commands/approve.js";
import { audit } from "./commands/audit.js";
import { cancel } from "./commands/cancel.js";
import { check } from "./commands/check.js";
import { init } from "./commands/init.js";
import { keys } from "./commands/keys.js";
import { list } from "./commands/list.js";
import { log } from "./commands/log.js";
import { mcp } from "./commands/mcp.js";
import { plan } from "./commands/plan.js";
import { reject } from "./commands/reject.js";
import { renew } from "./commands/renew.js";
import { report } from "./commands/report.js";
import { request } from "./commands/request.js";
import { resolve } from "./commands/resolve.js";
import { restored } from "./commands/restored.js";
import { results } from "./commands/results.js";
import { run } from "./commands/run.js";
import { scope } from "./commands/scope.js";
import { serve } from "./commands/serve.js";
import { show } from "./commands/show.js";
import { test } from "./commands/test.js";
import { tools } from "./commands/tools.js";
import { undo } from "./commands/undo.js";
import { worker } from "./commands/worker.js";
import type { Context, DefineCommand } from "./context.js";
import { DESCRIPTION, EPILOGUE } from "./help.js";
import { colors } from "./output.js";

/** The commands under their headings, in the order in which a newcomer needs them. */
const GROUPS: Record<string, Record<string, DefineCommand>> = {
  "Plan, approve, run:": { init, plan, approve, reject, run, serve },
  "See what happened:": { show, list, log, results, report, audit },
  "When something goes wrong:": { cancel, resolve, undo, renew, restored },
  "Decide what agents may do:": { tools, scope, keys, request, test, check },
  "Serve agents and teams:": { mcp, worker },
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
    for (const [name, define] of Object.entries(commands)) define(program.command(name), context);
  }
  return program.helpCommand("help [command]", "Explain a command");
}
