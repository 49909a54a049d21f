import { count, visibleText, type Outcome } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { wholeNumber } from "../options.js";
import { note } from "../output.js";

function noteOutcome({ id, status, reason }: Outcome): void {
  note(`${new Date().toISOString()}  ${id}  ${status}${reason ? `: ${visibleText(reason)}` : ""}`);
}

export const worker: DefineCommand = (command, context) =>
  command
    .description("Run queued plans from a Postgres store, until stopped")
    .option("--concurrency <n>", "how many plans run at once", wholeNumber(1), 4)
    .action(async ({ concurrency }: { concurrency: number }) => {
      const orchestrator = await context.open();
      const onReady = (): void =>
        void context.reply({
          json: { status: "ready", concurrency },
          text: `Ready to run ${count(concurrency, "plan")} at once. Hand one over with \`${context.command("run ID --queue")}\`.`,
        });
      await context.interruptible((signal) =>
        orchestrator.work({ concurrency, signal, onReady, onOutcome: noteOutcome }),
      );
    });
