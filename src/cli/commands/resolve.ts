import type { Command } from "commander";
import type { Json } from "../../internal.js";
import type { Context } from "../context.js";
import { examples } from "../help.js";
import { wholeNumber } from "../option-values.js";
import {
  consent,
  digestOption,
  resolveQuestion,
  resultOption,
  signedReply,
  unsignedReply,
} from "../signing.js";

const ACTIONS = ["done", "retry", "skip"] as const;

type ResolveFlags = Partial<Record<(typeof ACTIONS)[number], true>> & {
  result?: { value: Json };
  call?: number;
  digest?: string;
};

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
    .addOption(resultOption())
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
      const question = resolveQuestion(action, call, result);
      const signing = await consent(context, id, { digest, action, question });
      if (!signing) return context.reply(await unsignedReply(context, id));
      const outcome = await (
        await context.open()
      ).resolve(id, { ...signing, action, call, result: result?.value });
      await context.reply(await signedReply(context, outcome, signing));
    });
}
