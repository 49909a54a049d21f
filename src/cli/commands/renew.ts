import type { DefineCommand } from "../context.js";
import { reviewReply } from "../review-reply.js";

export const renew: DefineCommand = (command, context) =>
  command
    .summary("Ask again for a plan that has expired")
    .description(
      "Ask again for a plan that has expired. Once it is approved, it goes on from where it stands, under the same id.",
    )
    .argument("<id>", "the plan")
    .action(async (id: string) =>
      context.reply(reviewReply(context, await (await context.open()).renew(id))),
    );
