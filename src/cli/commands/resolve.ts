import { InvalidArgumentError, Option, type Command } from "commander";
import { parseExactJson, type Json } from "../../index.js";
import type { Context } from "../context.js";
import { examples } from "../help.js";
import { wholeNumber } from "../option-values.js";
import { consent, digestOption, signedReply, unsignedReply } from "../signing.js";
import { terminalJson } from "../terminal-text.js";

const ACTIONS = ["done", "retry", "skip"] as const;

type ResolveFlags = Partial<Record<(typeof ACTIONS)[number], true>> & {
  result?: { value: Json };
  call?: number;
  digest?: string;
};

/** Wrapped, since commander takes a bare null for a missing value. */
function parseResult(text: string): { value: Json } {
  try {
    return { value: parseExactJson(text) };
  } catch {
    throw new InvalidArgumentError(`It must be JSON, such as '{"id": "re_12"}'.`);
  }
}

export function registerResolve(program: Command, context: Context): void {
  program
    .command("resolve")
    .summary("Say what became of a call that failed or was cut off")
    .description(
      "Sign what became of a write that failed or whose outcome is unknown. Look in the other system first.",
    )
    .argument("<id>", "the plan")
    .option("--done", "it took effect")
    .option("--retry", "it had no effect: send it again")
    .option("--skip", "go on without it")
    .addOption(
      new Option("--result <json>", "with --done: the result for later steps to use")
        .argParser(parseResult)
        .conflicts(["retry", "skip"]),
    )
    .option("--call <n>", "only the call with this number (default: every call in doubt)", wholeNumber(1))
    .addOption(digestOption())
    .addHelpText(
      "after",
      examples(`resolve 7f3ak2 --done --result '{"id": "re_12"}'`, "resolve 7f3ak2 --retry --call 9"),
    )
    .action(async (id: string, options: ResolveFlags, command: Command) => {
      const { call, result, digest } = options;
      const [action, another] = ACTIONS.filter((each) => options[each]);
      if (!action || another) command.error("Choose one of --done, --retry and --skip.");
      const calls = call === undefined ? "every call above" : `call ${call}`;
      const question = {
        done: `Record ${calls} as done${result ? `, with the result ${terminalJson(result.value)}` : ""}?`,
        retry: `Send ${calls} again? If it did take effect, it will happen twice.`,
        skip: `Go on without ${calls}?`,
      }[action];
      const signing = await consent(context, id, { digest, action, question });
      if (!signing) return context.reply(await unsignedReply(context, id));
      const outcome = await (
        await context.open()
      ).resolve(id, { ...signing, action, call, result: result?.value });
      await context.reply(await signedReply(context, outcome, signing));
    });
}
