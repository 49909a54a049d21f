import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { ToolContract } from "../../dist/plan/tool-contract.js";
import { declaredSchemaOf, sourcesOf, sourcesShape } from "../../dist/tools/sources.js";

export function folder() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "asplanned-tools-")));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export function toolContext(overrides = {}) {
  const context = {
    idempotencyKey: "key-1",
    signal: new AbortController().signal,
    planId: "plan-1",
    step: "step-1",
    saved: undefined,
    updates: [],
    presented: [],
    saveForUndo: async (data) => void (context.saved = JSON.parse(JSON.stringify(data))),
    progress: (update) => void context.updates.push(update),
    present: (content) => void context.presented.push(...content),
    ...overrides,
  };
  return context;
}

export const contractOf = (tool) => new ToolContract(tool, tool.input, tool.undo !== undefined);

/** Loads a configuration's sources, and calls their handlers with arguments parsed as the gate parses them. */
export async function load({ tools: declared = [], ...config }, options = {}) {
  const { baseDir = folder(), secrets = {}, protectedPaths = [] } = options;
  const changes = [];
  const context = {
    baseDir,
    protectedPaths,
    secret(name) {
      if (!(name in secrets)) throw new Error(`${name} is not set`);
      return secrets[name];
    },
    changed: ({ tools }) => changes.push(tools),
    warn: () => {},
  };
  const sources = sourcesOf({
    ...z.strictObject(sourcesShape).parse(config),
    declared: declared.map((tool) => declaredSchemaOf(tool).parse(tool)),
  });
  const tools = {};
  const leftOut = [];
  for (const source of sources) {
    const loaded = await source(context);
    onTestFinished(() => loaded.close?.());
    for (const tool of loaded.tools) tools[tool.name] = tool;
    leftOut.push(...(loaded.leftOut ?? []));
  }
  async function call(name, args = {}, callContext = toolContext()) {
    const parsed = contractOf(tools[name]).input.parse(args);
    if (parsed.problems) throw new Error(`invalid arguments: ${JSON.stringify(parsed.problems)}`);
    const result = await tools[name].execute(parsed.args, {
      ...callContext,
      isWrite: contractOf(tools[name]).classOf(parsed.args) !== "reversible",
    });
    return result?.toJSON?.() ?? result;
  }
  /** Makes a call, and gives the function that undoes it. */
  async function act(name, args) {
    const callContext = toolContext();
    const result = await call(name, args, callContext);
    return async () =>
      tools[name].undo({ args, result, saved: callContext.saved }, toolContext({ isWrite: true }));
  }
  return { tools, leftOut, changes, baseDir, call, act };
}

/** A loopback server that records each request. `reply` returns a JSON body, or ends the response itself. */
export async function serve(reply = () => ({ ok: true })) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const seen = { method: request.method, url: request.url, headers: request.headers, body };
    requests.push(seen);
    const value = reply(seen, response, request);
    if (value === undefined) return;
    response.setHeader("content-type", "application/json").end(JSON.stringify(value));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, stop };
}

export const strings = (...names) => ({
  type: "object",
  properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  required: names,
});

/** The error that a promise rejects with, as "Name: message". */
export const errorOf = (promise) =>
  promise.then(
    (value) => `no error, but ${JSON.stringify(value)}`,
    (error) => `${error.name}: ${error.message}`,
  );
