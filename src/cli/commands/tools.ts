import { relative } from "node:path";
import { Option } from "commander";
import { InputError, visibleText, type LockCheck } from "../../internal.js";
import type { Context, DefineCommand, Reply } from "../context.js";
import { ExitCode } from "../exit-code.js";
import { inventoryText } from "../inventory-text.js";
import { lines } from "../layout.js";
import { colors } from "../output.js";

const nameOf = (file: string): string => visibleText(relative(".", file));

function changeLines({ changes }: LockCheck): string[] {
  return changes.map(
    ({ kind, message }) => `  ${kind === "narrower" ? "-" : colors.red("!")} ${visibleText(message)}`,
  );
}

async function checkLock(context: Context, file: string | undefined): Promise<Reply> {
  const result = await (await context.openWithoutStore()).checkLock({ file });
  const { ok, changes } = result;
  const verb = ok ? "allows nothing that" : colors.red("allows what");
  return {
    json: result,
    text: lines(
      `The configuration ${verb} ${nameOf(result.file)} does not show.`,
      ...changeLines(result),
      changes.length > 0 && context.next("tools --update"),
    ),
    exitCode: ok ? ExitCode.done : ExitCode.refused,
  };
}

async function updateLock(context: Context, file: string | undefined): Promise<Reply> {
  const result = await (await context.openWithoutStore()).updateLock({ file });
  const name = nameOf(result.file);
  return {
    json: result,
    text: result.ok
      ? lines(`Wrote ${name}. Review it, and commit it.`, ...changeLines(result))
      : lines(`${name} was not written:`, ...result.refusals.map((refusal) => `  ${visibleText(refusal)}`)),
    exitCode: result.ok ? ExitCode.done : ExitCode.refused,
  };
}

async function list(context: Context): Promise<Reply> {
  const inventory = await (await context.open()).inventory({ agent: context.agent });
  return {
    json: inventory,
    text: () => inventoryText(inventory),
    exitCode: inventory.unavailable.length > 0 ? ExitCode.failed : ExitCode.done,
  };
}

export const tools: DefineCommand = (command, context) =>
  command
    .description("List the tools, and what each agent can do with nobody watching")
    .addOption(
      new Option("--check", "fail if the lock file does not show all that is allowed").conflicts("update"),
    )
    .option("--update", "write the lock file; more autonomy needs passing cases")
    .option("--lock <file>", "the lock file (default: asplanned.lock.json beside the configuration)")
    .action(async (options: { check?: true; update?: true; lock?: string }) => {
      const withLock = options.check ? checkLock : options.update ? updateLock : undefined;
      if (withLock && context.agent !== undefined)
        throw new InputError("The lock file covers every agent. Leave out --agent.");
      if (!withLock && options.lock !== undefined)
        throw new InputError("--lock goes with --check or --update.");
      await context.reply(await (withLock ? withLock(context, options.lock) : list(context)));
    });
