import type { SignOptions, UndoOutcome } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { ExitCode } from "../exit-code.js";
import { DIGEST } from "../options.js";
import { withProgress } from "../progress.js";
import { isInteractive } from "../prompts.js";
import { runReply } from "../run-reply.js";
import { consent, unsignedReply } from "../signing.js";
import { RUN_EXIT_CODES } from "../status.js";

/** The plan's own status may be that of the run, which says nothing about the undo. */
function exitCodeOf({ request, failure, status }: UndoOutcome, wasInterrupted: boolean): ExitCode {
  if (request || failure) return RUN_EXIT_CODES[status];
  return wasInterrupted && status !== "undone" ? ExitCode.failed : ExitCode.done;
}

export const undo: DefineCommand = (command, context) =>
  command
    .summary("Reverse what a plan changed")
    .description(
      "Reverse a plan's undoable calls, newest first, and list what cannot be undone. It ends the run.",
    )
    .argument("<id>", "the plan")
    .option("--step <step>", "only the calls of this step or group")
    .addOption(DIGEST)
    .action(async (id: string, { step, digest }: { step?: string; digest?: string }) => {
      const orchestrator = await context.open();
      let wasInterrupted = false;
      const reverse = (signing: SignOptions | undefined): Promise<UndoOutcome> =>
        withProgress(context, (signal) =>
          orchestrator
            .undo(id, { ...signing, step, signal })
            .finally(() => (wasInterrupted = signal.aborted)),
        );
      const asking = { digest, action: "approve", question: "Undo these calls?" } as const;
      let outcome = await reverse(digest === undefined ? undefined : await consent(context, id, asking));
      if (outcome.request?.type === "undo" && digest === undefined && isInteractive() && !wasInterrupted) {
        const signing = await consent(context, id, asking);
        if (!signing) return context.reply(await unsignedReply(context, id));
        outcome = await reverse(signing);
      }
      await context.reply({ ...runReply(context, outcome), exitCode: exitCodeOf(outcome, wasInterrupted) });
    });
