import type { DefineCommand } from "../context.js";
import { examples } from "../help.js";
import { DIGEST } from "../options.js";
import { COMMENT, consent, signedReply, unsignedReply, type SignFlags } from "../signing.js";
import { statusReply } from "../status.js";

export const reject: DefineCommand = (command, context) =>
  command
    .summary("Say no, or drop only the calls that diverge")
    .description(
      "Reject a plan or scope, which ends it. With --skip, sign an amendment that drops only the diverging calls.",
    )
    .argument("<id>", "the plan or scope")
    .requiredOption("--reason <text>", "why; the agent is told")
    .option("--skip", "drop the diverging calls, and let the rest run")
    .addOption(DIGEST)
    .addOption(COMMENT)
    .addHelpText(
      "after",
      examples('reject 7f3ak2 --reason "Wrong account"', 'reject 7f3ak2 --skip --reason "Too large"'),
    )
    .action(async (id: string, { reason, skip, digest, comment }: SignFlags & { reason: string }) => {
      if (reason.trim() === "") command.error("--reason must say why.");
      if (comment && !skip) command.error("--comment needs --skip, since a plain rejection is not signed.");
      const orchestrator = await context.open();
      if (!skip) {
        // The plan's clean-up runs now.
        const outcome = await context.interruptible(() => orchestrator.reject(id, { reason, digest }));
        return context.reply(statusReply(context, outcome));
      }
      const signing = await consent(context, id, { digest, comment, action: "skip", dropsCalls: true });
      if (!signing) return context.reply(await unsignedReply(context, id));
      const outcome = await orchestrator.reject(id, { ...signing, reason, skip });
      await context.reply(await signedReply(context, outcome, signing.digest, skip));
    });
