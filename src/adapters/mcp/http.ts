import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  originValidationResponse,
} from "@modelcontextprotocol/server";
import { InputError, serveOnLoopback, type Orchestrator } from "../../internal.js";
import { openGateway, type GatewayOptions } from "./gateway.js";
import { Sessions } from "./sessions.js";

/** Longer than on stdio: parallel calls each open a connection, so they arrive further apart. */
const DEBOUNCE_MS = 50;

export interface HttpGatewayOptions extends GatewayOptions {
  /** Default: any free port. */
  port?: number | undefined;
  /** What clients must send as `Authorization: Bearer`. Default: a random one. */
  token?: string | undefined;
}

export interface HttpGateway {
  url: string;
  token: string;
  close(this: void): Promise<void>;
}

const hashOf = (text: string): Buffer => createHash("sha256").update(text).digest();

/**
 * The error response for a request that is not served. The Host and Origin checks stop web pages, and the token
 * stops other local programs.
 */
function refusalOf(request: Request, token: string): Response | undefined {
  const foreign =
    hostHeaderValidationResponse(request, localhostAllowedHostnames()) ??
    originValidationResponse(request, localhostAllowedOrigins());
  if (foreign) return foreign;
  const given = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1] ?? "";
  if (!timingSafeEqual(hashOf(given), hashOf(token)))
    return new Response("The gateway needs its token, as Authorization: Bearer.", {
      status: 401,
      headers: { "www-authenticate": "Bearer" },
    });
  if (new URL(request.url).pathname !== "/mcp")
    return new Response("The gateway is at /mcp.", { status: 404 });
  return undefined;
}

/** Serves the gateway over Streamable HTTP, on loopback only. */
export async function serveHttpGateway(
  orchestrator: Orchestrator,
  options: HttpGatewayOptions = {},
): Promise<HttpGateway> {
  const { port = 0, token = randomBytes(24).toString("base64url") } = options;
  if (!/^[!-~]{16,}$/.test(token))
    throw new InputError("The gateway's token must be at least 16 ASCII characters, with no spaces.");
  const gateway = await openGateway(orchestrator, options, DEBOUNCE_MS);
  const sessions = new Sessions(gateway);
  const stateless = createMcpHandler(() => gateway.server("http"), { legacy: "reject" });
  const answer = async (request: Request): Promise<Response> =>
    refusalOf(request, token) ?? ((await isLegacyRequest(request)) ? sessions : stateless).fetch(request);

  const server = await serveOnLoopback("The gateway", port, answer);
  const stopListening = orchestrator.on(async (event) => {
    if (event.type !== "tools-changed") return;
    stateless.notify.toolsChanged();
    stateless.notify.resourcesChanged();
    stateless.notify.promptsChanged();
    await sessions.toolsChanged();
  });
  return {
    url: `${server.origin}/mcp`,
    token,
    async close() {
      stopListening();
      await Promise.all([stateless.close(), sessions.close()]);
      await server.close();
      await gateway.close();
    },
  };
}
