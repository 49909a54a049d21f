import { serveOnLoopback, type Orchestrator } from "../internal.js";
import { createAccess } from "./access.js";
import { createApp } from "./app.js";

export interface Inbox {
  /** The sign-in link. Whoever has it can approve with the local key. */
  url: string;
  close(): Promise<unknown>;
}

/** Serves the review inbox on loopback. Port 0 picks a free one. */
export async function startInbox(orchestrator: Orchestrator, port: number): Promise<Inbox> {
  const { token, signedInOnly } = createAccess();
  const { fetch } = createApp(orchestrator, signedInOnly);
  const { origin, close } = await serveOnLoopback("The inbox", port, fetch);
  return { url: `${origin}/?token=${token}`, close };
}
