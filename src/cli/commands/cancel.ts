import type { DefineCommand } from "../context.js";
import { statusReply } from "../status.js";

export const cancel: DefineCommand = (command, context) =>
  command
    .summary("Stop a plan for good, wherever it runs")
    .description(
      "Stop a plan for good, in whichever process it runs. Calls in flight finish, and its clean-up runs.",
    )
    .argument("<id>", "the plan")
    .option("--reason <text>", "why, for the log")
    .action(async (id: string, options: { reason?: string }) => {
      const orchestrator = await context.open();
      const outcome = await context.interruptible(() => orchestrator.cancel(id, options));
      await context.reply(statusReply(context, outcome));
    });
