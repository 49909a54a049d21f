import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test, vi } from "vitest";
import { load } from "./support.js";

test("an MCP server inherits proxies and extra certificates, and no other variable", async () => {
  vi.stubEnv("https_proxy", "http://127.0.0.1:1");
  vi.stubEnv("SSL_CERT_DIR", "/certs");
  vi.stubEnv("UNRELATED", "x");
  const server = resolve("node_modules/@modelcontextprotocol/server-memory/dist/index.js");
  const args = ["-c", 'env > seen; exec "$0" "$1"', process.execPath, server];
  const { baseDir } = await load({ mcpServers: { memory: { command: "sh", args } } });
  const seen = readFileSync(join(baseDir, "seen"), "utf8").split("\n");
  expect(seen).toEqual(expect.arrayContaining(["https_proxy=http://127.0.0.1:1", "SSL_CERT_DIR=/certs"]));
  expect(seen).not.toContain("UNRELATED=x");
});
