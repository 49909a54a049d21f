import { InputError, readSource } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { reviewReply } from "../review-reply.js";
import { statusReply } from "../status.js";
import { list } from "./list.js";

export const scope: DefineCommand = (command, context) => {
  command
    .summary("Approve a kind of call once, for many runs")
    .description(
      "A scope is a standing approval. Once it is signed with approve, plans that fit it run without asking.",
    );
  command
    .command("request")
    .description("Store a scope, for approve to sign")
    .argument("<file>", "the scope, in YAML or JSON")
    .action(async (file: string) => {
      const source = await readSource(file);
      const outcome = await (await context.open()).requestScope(source, { agent: context.agent });
      await context.reply(reviewReply(context, outcome));
    });
  list(command.command("list"), context, "scope");
  command
    .command("show")
    .description("Show what a scope allows, what is used and what is left")
    .argument("<id>", "the scope")
    .action(async (id: string) => {
      const outcome = await (await context.open()).show(id);
      if (outcome.kind !== "scope")
        throw new InputError(`${id} is a plan, not a scope. \`${context.command(`show ${id}`)}\` shows it.`);
      await context.reply(reviewReply(context, outcome));
    });
  command
    .command("revoke")
    .description("End a scope. A plan that runs under it halts at its next write")
    .argument("<id>", "the scope")
    .option("--reason <text>", "why, for the log")
    .action(async (id: string, options: { reason?: string }) => {
      await context.reply(statusReply(context, await (await context.open()).revokeScope(id, options)));
    });
};
