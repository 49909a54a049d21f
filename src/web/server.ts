import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import { InfrastructureError, type Orchestrator } from "../internal.js";
import { createAccess } from "./access.js";
import { createApp } from "./app.js";

const LOOPBACK = "127.0.0.1";

export interface Inbox {
  /** The sign-in link. Whoever has it can approve with the local key. */
  url: string;
  close(): Promise<void>;
}

/** Serves the review inbox on loopback. Port 0 picks a free one. */
export async function startInbox(orchestrator: Orchestrator, port: number): Promise<Inbox> {
  const { token, signedInOnly } = createAccess();
  const { fetch } = createApp(orchestrator, signedInOnly);
  // Tools run in this process too, and must keep Node's own Request and Response.
  const server = createAdaptorServer({ fetch, overrideGlobalObjects: false }) as Server;
  await once(server.listen(port, LOOPBACK), "listening").catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "EADDRINUSE" ? "it is in use" : cause.message;
    throw new InfrastructureError(
      `Cannot listen on port ${port}: ${why}. Choose another with --port, or --port 0 for any.`,
      { cause },
    );
  });
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
