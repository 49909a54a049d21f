import type { DefineCommand } from "../context.js";
import { ADMIT, ALL, NO_PREVIEW, PREVIEW, REPEATS } from "../options.js";
import { defaultPreview, reviewReply } from "../review-reply.js";
import type { SignFlags } from "../signing.js";

export const show: DefineCommand = (command, context) =>
  command
    .description("Show a plan or scope, and where it stands")
    .argument("<id>", "the plan or scope")
    .addOption(ALL)
    .addOption(PREVIEW)
    .addOption(NO_PREVIEW)
    .addOption(ADMIT)
    .addOption(REPEATS)
    .option("--skip", "show what reject --skip would sign")
    .action(
      async (
        id: string,
        {
          preview = defaultPreview(context),
          admit,
          repeats,
          skip,
          all,
        }: Omit<SignFlags, "preview"> & { preview?: boolean | "auto" },
      ) => {
        const orchestrator = await context.open();
        const outcome = await orchestrator.show(id);
        const review = await orchestrator.review(id, { preview, admit, repeats, skip, allRows: all });
        if (outcome.request && review.requestDigest === outcome.request.digest)
          outcome.request.digest = review.digest!;
        await context.reply(reviewReply(context, outcome, review, all));
      },
    );
