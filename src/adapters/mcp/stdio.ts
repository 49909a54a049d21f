import type { Writable } from "node:stream";
import type { Server } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import type { Orchestrator } from "../../internal.js";
import { announceChanges, openGateway, type GatewayOptions } from "./gateway.js";

/** Parallel calls share one pipe, so they arrive close together. */
const DEBOUNCE_MS = 15;

export interface StdioGatewayOptions extends GatewayOptions {
  /** Default: standard output. */
  output?: Writable;
}

export interface StdioGateway {
  /** Resolves when the client has gone. The plan stays open. */
  disconnected: Promise<void>;
  close(this: void): Promise<void>;
}

/** Serves the gateway on this process's standard input and output. */
export async function serveStdioGateway(
  orchestrator: Orchestrator,
  options: StdioGatewayOptions = {},
): Promise<StdioGateway> {
  const gateway = await openGateway(orchestrator, options, DEBOUNCE_MS);
  let server: Server | undefined;
  const disconnected = new Promise<void>((resolve) =>
    process.stdin.once("end", resolve).once("close", resolve),
  );
  const handle = serveStdio(() => (server = gateway.server("stdio")), {
    transport: new StdioServerTransport(process.stdin, options.output),
    onerror: (error) => gateway.warn(error.message),
  });
  const stopListening = orchestrator.on(
    (event) => event.type === "tools-changed" && server && announceChanges(server),
  );
  return {
    disconnected,
    async close() {
      stopListening();
      await handle.close();
      await gateway.close();
    },
  };
}
