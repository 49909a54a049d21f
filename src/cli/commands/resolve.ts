import type { DefineCommand } from "../context.js";
import { examples } from "../help.js";
import { DIGEST, RESULT, wholeNumber } from "../options.js";
import { CHOOSE_ONE, chosenAction, consent, signedReply, unsignedReply, type SignFlags } from "../signing.js";

export const resolve: DefineCommand = (command, context) =>
  command
    .summary("Say what became of a call that failed or was cut off")
    .description(
      "Sign what became of a write that failed or whose outcome is unknown. Look in the other system first.",
    )
    .argument("<id>", "the plan")
    .option("--done", "it took effect")
    .option("--retry", "it had no effect: send it again")
    .option("--skip", "go on without it")
    .addOption(RESULT)
    .option("--call <n>", "only the call with this number (default: every call in doubt)", wholeNumber(1))
    .addOption(DIGEST)
    .addHelpText(
      "after",
      examples(`resolve 7f3ak2 --done --result '{"id": "re_12"}'`, "resolve 7f3ak2 --retry --call 9"),
    )
    .action(async (id: string, flags: SignFlags) => {
      const { call, result, digest } = flags;
      const action = chosenAction(flags, command);
      if (action === "approve") return command.error(CHOOSE_ONE);
      const signing = await consent(context, id, { digest, action, call, result });
      if (!signing) return context.reply(await unsignedReply(context, id));
      const orchestrator = await context.open();
      const outcome = await orchestrator.resolve(id, { ...signing, action, call, result: result?.value });
      await context.reply(await signedReply(context, outcome, signing.digest));
    });
