import { Option, type Command } from "commander";
import { durationMs, RefusedError } from "../../internal.js";
import type { Context } from "../context.js";
import { editPlan } from "../edit-plan.js";
import { ExitCode } from "../exit-code.js";
import { examples } from "../help.js";
import { isInteractive } from "../prompts.js";
import { allRowsOption, reviewReply } from "../review-reply.js";
import { consent, digestOption, requireTerminal, signedReply, unsignedReply } from "../signing.js";

interface ApproveOptions {
  digest?: string;
  edit?: true;
  draft?: string;
  expires?: string;
  preview?: true;
  all?: true;
}

async function edit(context: Context, id: string, { digest, draft }: ApproveOptions): Promise<void> {
  if (digest === undefined) requireTerminal(context, id);
  const { request, status } = await (await context.open()).show(id);
  if (request?.type !== "plan" && request?.type !== "amendment")
    throw new RefusedError("state", `${id} is ${status}. Only a plan that waits for approval can be edited.`);
  await editPlan(context, { id, digest: digest ?? request.digest, draft });
}

export function registerApprove(program: Command, context: Context): void {
  program
    .command("approve")
    .summary("Review a plan, an amendment or a scope, and sign it")
    .description(
      "Show what waits for you (a plan, an amendment, an undo or a scope), ask, and sign what was shown.",
    )
    .argument("<id>", "the plan or scope")
    .addOption(digestOption())
    .option("--edit", "change the plan in $VISUAL or $EDITOR first")
    .addOption(new Option("--draft <file>", "go on with an edit that was kept").implies({ edit: true }))
    .option("--expires <duration>", "how long the signature lasts, such as 2h (default: 24h)")
    .addOption(
      new Option("--preview", "make the plan's reads, and show the writes that would follow").conflicts(
        "digest",
      ),
    )
    .addOption(allRowsOption())
    .addHelpText("after", examples("approve 7f3ak2", "approve 7f3ak2 --edit --expires 2h"))
    .action(async (id: string, options: ApproveOptions) => {
      const { expires: expiresIn, preview, all: allRows } = options;
      // A typing slip should not cost the person a reading.
      if (expiresIn !== undefined) durationMs(expiresIn);
      if (options.edit) await edit(context, id, options);
      // No digest that was given beforehand can be that of the edit.
      if (options.edit && !isInteractive()) {
        const edited = await (await context.open()).show(id);
        return context.reply({ ...reviewReply(context, edited), exitCode: ExitCode.waiting });
      }
      const digest = options.edit ? undefined : options.digest;
      const signing = await consent(context, id, {
        digest,
        preview,
        allRows,
        action: "approve",
        question: "Approve?",
      });
      if (!signing) return context.reply(await unsignedReply(context, id));
      const outcome = await (await context.open()).approve(id, { ...signing, expiresIn });
      await context.reply(await signedReply(context, outcome, signing));
    });
}
