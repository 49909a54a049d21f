export { serveHttpGateway, type HttpGateway } from "./mcp/http.js";
export { serveStdioGateway, type StdioGateway } from "./mcp/stdio.js";
