import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { folder, serve } from "./support.js";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

async function secureService() {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(folder(), name));
  const words =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...words.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const server = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
    response.end("direct"),
  );
  return { url: `https://${await listening(server)}`, cert };
}

/** It answers plain requests itself, and tunnels to loopback unless it `refuses`. */
async function proxy(refuses = false) {
  const seen = [];
  const server = createServer((request, response) => response.end(`proxied ${seen.push(request.url)}`));
  server.on("connect", ({ url }, socket) => {
    seen.push(url);
    if (refuses) return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(Number(url.split(":")[1]), "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  return { address: await listening(server), seen };
}

/** Node reads these variables once, so each case has a process. */
async function inProcess(env, code) {
  const args = ["--input-type=module", "-e", code];
  return (await promisify(execFile)(process.execPath, args, { env })).stdout.trim();
}

const post = (url, env, before = "") =>
  inProcess(
    env,
    `${before}
     const { httpTool } = await import("./dist/tools/http/tool.js");
     const tool = httpTool({ name: "t", http: { method: "POST", url: "${url}" } }, {});
     const context = { idempotencyKey: "k", signal: new AbortController().signal };
     console.log(await tool.execute({}, context).catch((error) => error.name + ": " + error.message));`,
  );

test("a request goes through the proxy, unless NO_PROXY names its host", async () => {
  const [{ url }, { address, seen }] = [
    await serve((_, response) => void response.end("direct")),
    await proxy(),
  ];
  expect(await post(url, { http_proxy: address })).toBe("proxied 1");
  expect(await post(url, { HTTP_PROXY: `http://${address}`, NO_PROXY: "127.0.0.1" })).toBe("direct");
  expect(seen).toEqual([`${url}/`]);
});

test.each(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])("%s is trusted, through a tunnel too", async (name) => {
  const [{ url, cert }, { address, seen }] = [await secureService(), await proxy()];
  expect(await post(url, {})).toMatch(/^NothingHappenedError: .*self.signed/);
  expect(await post(url, { [name]: cert })).toBe("direct");
  expect(await post(url, { [name]: cert, HTTPS_PROXY: address })).toBe("direct");
  expect(seen).toEqual([new URL(url).host]);
});

test("a proxy that refuses, or cannot be used, means that nothing was sent", async () => {
  const [{ url }, { address }] = [await secureService(), await proxy(true)];
  expect(await post(url, { HTTPS_PROXY: address })).toMatch(/^NothingHappenedError: .*403/);
  expect(await post(url, { HTTPS_PROXY: `ftp://user:word@${address}` })).toMatch(
    /^NothingHappenedError: .*: HTTPS_PROXY is not the address/,
  );
});

// The client's own limits are 300 s. Here they are made short enough to meet.
const SHORT_LIMITS = `const undici = await import("undici");
  undici.setGlobalDispatcher(new undici.Agent({ headersTimeout: 1, bodyTimeout: 1 }));`;

test("a slow reply is not cut off by the client's own limits", async () => {
  const { url } = await serve((_, response) => {
    setTimeout(() => response.write("slow "), 1600);
    setTimeout(() => response.end("reply"), 3200);
  });
  const plain = `${SHORT_LIMITS} console.log(await fetch("${url}").catch((error) => error.cause.code));`;
  expect(await Promise.all([post(url, {}, SHORT_LIMITS), inProcess({}, plain)])).toEqual([
    "slow reply",
    "UND_ERR_HEADERS_TIMEOUT",
  ]);
});

const run = (config, action) => `const { createOrchestrator } = await import("./dist/index.js");
  const api = await createOrchestrator({ store: ":memory:", retryDelays: [], ...${JSON.stringify(config)} });
  await api.${action}.catch(() => {});
  await api.close();`;

test.each([
  ["an MCP server", (url) => run({ mcpServers: { desk: { url } } }, "inventory()")],
  ...["openai", "anthropic", "ollama"].map((provider) => [
    `a model of ${provider}`,
    (url) => run({ model: { name: `${provider}:m`, baseUrl: url, apiKeyEnv: "KEY" } }, 'plan("Go")'),
  ]),
])("%s is reached through the proxy too", async (_, code) => {
  const [{ url, requests }, { address, seen }] = [await serve(), await proxy()];
  await inProcess({ HTTP_PROXY: address, KEY: "k", ASPLANNED_HOME: folder() }, code(url));
  expect(seen[0]).toContain(url);
  expect(requests).toEqual([]);
});
