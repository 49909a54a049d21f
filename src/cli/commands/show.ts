import type { DefineCommand } from "../context.js";
import { ALL } from "../options.js";
import { reviewReply } from "../review-reply.js";

export const show: DefineCommand = (command, context) =>
  command
    .description("Show a plan or scope, and where it stands")
    .argument("<id>", "the plan or scope")
    .addOption(ALL)
    .option("--preview", "make the plan's reads, and show the writes that would follow")
    .option("--skip", "show what reject --skip would sign")
    .action(async (id: string, { preview, skip, all }: { preview?: true; skip?: true; all?: true }) => {
      const orchestrator = await context.open();
      const outcome = await orchestrator.show(id);
      const review = await orchestrator.review(id, { preview, skip, allRows: all });
      await context.reply(reviewReply(context, outcome, review, all));
    });
