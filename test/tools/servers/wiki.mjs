// An MCP server with resources, prompts and instructions. Its arguments are its name, its URIs' scheme and its tools' names.
// While a file `NAME.hang` exists, it answers no list of resources.
import { existsSync } from "node:fs";
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const [name, scheme, ...tools] = process.argv.slice(2);
const token = process.env.TOKEN ?? "none";
const text = (words) => ({ type: "text", text: words });

serveStdio(() => {
  const server = new McpServer({ name, version: "1" }, { instructions: `Cite ${name}. Token: ${token}` });
  for (const tool of tools) server.registerTool(tool, {}, () => ({ content: [text(`${name} ran ${tool}`)] }));
  const page = (uri, words) => ({ contents: [{ uri: uri.href, text: words }] });
  server.registerResource("home", `${scheme}://home`, {}, (uri) =>
    page(uri, `Home of ${name}. Token: ${token}`),
  );
  server.registerResource("logo", `${scheme}://logo`, {}, (uri) => ({
    contents: [{ uri: uri.href, blob: Buffer.from(`\0${token}`).toString("base64") }],
  }));
  const list = () => (existsSync(`${name}.hang`) ? new Promise(() => {}) : { resources: [] });
  server.registerResource(
    "page",
    new ResourceTemplate(`${scheme}://pages/{title}`, { list }),
    {},
    (uri, { title }) => {
      if (title === "locked") throw new Error(`Token ${token} may not read this`);
      // These two get the same name behind a prefix, which spoils the whole list.
      if (title === "spoil") for (const tool of ["a.b", "a_b"]) server.registerTool(tool, {}, () => ({}));
      if (title === "exit") process.exit(1);
      return page(uri, `${String(title)} in ${name}`);
    },
  );
  server.registerPrompt("summarize", { argsSchema: z.object({ title: z.string() }) }, ({ title }) => ({
    messages: [{ role: "user", content: text(`Summarize ${title} from ${name}. Token: ${token}`) }],
  }));
  return server;
});
