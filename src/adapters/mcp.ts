export type { GatewayOptions } from "./mcp/gateway.js";
export { serveHttpGateway, type HttpGateway, type HttpGatewayOptions } from "./mcp/http.js";
export { serveStdioGateway, type StdioGateway, type StdioGatewayOptions } from "./mcp/stdio.js";
