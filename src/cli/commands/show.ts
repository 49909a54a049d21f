import { Option } from "commander";
import { InputError, reviewToHtml, reviewToMarkdown } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { ADMIT, ALL, NO_PREVIEW, PREVIEW, REPEATS } from "../options.js";
import { defaultPreview, reviewReply } from "../review-reply.js";
import type { SignFlags } from "../signing.js";

const FORMATS = { markdown: reviewToMarkdown, html: reviewToHtml };

interface ShowFlags extends Omit<SignFlags, "preview"> {
  preview?: boolean | "auto";
  format?: keyof typeof FORMATS;
}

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
    .addOption(
      new Option("--format <format>", "print only the review, in this format").choices(Object.keys(FORMATS)),
    )
    .action(
      async (
        id: string,
        { preview = defaultPreview(context), admit, repeats, skip, all, format }: ShowFlags,
      ) => {
        if (format && context.json) throw new InputError("Give either --format or --json.");
        const orchestrator = await context.open();
        const outcome = await orchestrator.show(id);
        const review = await orchestrator.review(id, { preview, admit, repeats, skip, allRows: all });
        if (outcome.request && review.requestDigest === outcome.request.digest)
          outcome.request.digest = review.digest!;
        const reply = reviewReply(context, outcome, review, all);
        await context.reply(format ? { ...reply, text: FORMATS[format](review).trimEnd() } : reply);
      },
    );
