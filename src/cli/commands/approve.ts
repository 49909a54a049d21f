import { Option } from "commander";
import { durationMs } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { editPlan } from "../edit-plan.js";
import { ExitCode } from "../exit-code.js";
import { examples } from "../help.js";
import { ADMIT, ALL, DIGEST, NO_PREVIEW, PREVIEW, REPEATS } from "../options.js";
import { isInteractive } from "../prompts.js";
import { reviewReply } from "../review-reply.js";
import { COMMENT, consent, signedReply, unsignedReply, type SignFlags } from "../signing.js";

export const approve: DefineCommand = (command, context) => {
  command
    .summary("Review a plan, an amendment or a scope, and sign it")
    .description(
      "Show what waits for you (a plan, an amendment, an undo or a scope), ask, and sign what was shown.",
    )
    .argument("<id>", "the plan or scope")
    .addOption(DIGEST)
    .addOption(COMMENT)
    .option("--edit", "change the plan in $VISUAL or $EDITOR first")
    .addOption(new Option("--draft <file>", "go on with an edit that was kept").implies({ edit: true }))
    .option("--expires <duration>", "how long the signature lasts, such as 2h (default: 24h)")
    .addOption(REPEATS)
    .addOption(ADMIT)
    .addOption(PREVIEW)
    .addOption(NO_PREVIEW)
    .addOption(ALL)
    .addHelpText("after", examples("approve 7f3ak2", "approve 7f3ak2 --edit --expires 2h"))
    .action(async (id: string, flags: SignFlags & { edit?: true; draft?: string }) => {
      if (flags.digest !== undefined && !flags.edit && (flags.preview || flags.admit))
        command.error(
          "--preview and --admit cannot be used with --digest. Give them to show, and sign the digest that it prints.",
        );
      // Checked first, so that a typing error is not found only after the review has been read.
      if (flags.expires !== undefined) durationMs(flags.expires);
      if (flags.edit) await editPlan(context, id, flags);
      if (flags.edit && !isInteractive()) {
        const edited = await (await context.open()).show(id);
        return context.reply({ ...reviewReply(context, edited), exitCode: ExitCode.waiting });
      }
      // An edit has a new digest, so the one that was given cannot sign it.
      const digest = flags.edit ? undefined : flags.digest;
      const signing = await consent(context, id, { ...flags, digest, action: "approve" });
      if (!signing) return context.reply(await unsignedReply(context, id));
      const outcome = await (await context.open()).approve(id, signing);
      await context.reply(await signedReply(context, outcome, signing.digest));
    });
};
