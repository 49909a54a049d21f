import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { InfrastructureError } from "./errors.js";

const LOOPBACK = "127.0.0.1";

/** Answers requests from this machine only. Port 0 picks a free one. `name` starts the error's sentence. */
export async function serveOnLoopback(
  name: string,
  port: number,
  fetch: (request: Request) => Response | Promise<Response>,
): Promise<{ origin: string; close(this: void): Promise<unknown> }> {
  // Loaded here, since most commands serve nothing.
  const { createAdaptorServer } = await import("@hono/node-server");
  // Tools run in this process too, and must keep Node's own Request and Response.
  const server = createAdaptorServer({ fetch, overrideGlobalObjects: false }) as Server;
  await once(server.listen(port, LOOPBACK), "listening").catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "EADDRINUSE" ? "it is in use" : cause.message;
    throw new InfrastructureError(
      `${name} cannot listen on port ${port}: ${why}. Choose another with --port, or --port 0 for any.`,
      { cause },
    );
  });
  return {
    origin: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}
