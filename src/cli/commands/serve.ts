import { once } from "node:events";
import { INBOX_PORT } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { lines } from "../layout.js";
import { wholeNumber } from "../options.js";
import { colors } from "../output.js";

export const serve: DefineCommand = (command, context) =>
  command
    .description("Serve the review inbox to a browser on this machine")
    .option("--port <n>", "the port; 0 picks a free one", wholeNumber(0, 65_535), INBOX_PORT)
    .action(({ port }: { port: number }) =>
      context.interruptible(async (signal) => {
        const stopped = once(signal, "abort");
        const { startInbox } = await import("../../web/server.js");
        const orchestrator = await context.open();
        const inbox = await startInbox(orchestrator, port);
        await context.reply({
          json: { url: inbox.url },
          text: lines(
            `Open the inbox: ${colors.bold(inbox.url)}`,
            "Keep this link to yourself: it approves with your key, until you stop the server with Ctrl-C.",
          ),
        });
        await stopped;
        await inbox.close();
        // While the signals are still handled, so that a second Ctrl-C need not wait for a slow call.
        await orchestrator.close();
      }),
    );
