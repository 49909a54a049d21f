// An MCP server that its folder controls. `state` may say "down" or "hang", and `tools.json` lists further tools.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const read = (file, otherwise) => (existsSync(file) ? readFileSync(file, "utf8") : otherwise);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const plain = ["close", "find", "say"].map((name) => ({ name, inputSchema: { type: "object" } }));

writeFileSync("pid", String(process.pid));
const state = read("state", "up");
if (state === "down") {
  console.error("the desk's database is locked");
  process.exit(1);
}
if (state === "hang") setInterval(() => {}, 1000);

function call(id, { name, arguments: args }) {
  appendFileSync("calls.log", `${name}\n`);
  // Each character of `lines` is one byte.
  if (name === "say") return process.stdout.write(`${args.lines.replaceAll("ID", id)}\n`, "latin1");
  send({ id, result: { content: [], structuredContent: { args, argv: process.argv.slice(2) } } });
}

createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (state === "hang") return;
  if (method === "initialize") {
    const serverInfo = { name: "desk", version: "1" };
    send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list")
    send({ id, result: { tools: [...plain, ...JSON.parse(read("tools.json", "[]"))] } });
  else if (method === "tools/call") call(id, params);
});
