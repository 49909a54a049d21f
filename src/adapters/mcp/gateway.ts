import { randomUUID } from "node:crypto";
import { Server, type CallToolResult, type Tool } from "@modelcontextprotocol/server";
import {
  InputError,
  isObject,
  RefusedError,
  version,
  type JsonObject,
  type Orchestrator,
  type ToolProgress,
} from "../../internal.js";
import { LONGEST_WAIT_SECONDS, PROPOSE, type FunctionSpec } from "../task/function-specs.js";
import type { AgentReply } from "../task/reply.js";
import { isUnderWay } from "../task/agent-plans.js";
import { plansOf } from "../task/conversation.js";
import { startTask, Task, type AdapterOptions, type TaskOptions } from "../task/task.js";
import { instructionsOf } from "./instructions.js";
import { describeLeftOut } from "./left-out.js";
import { getPrompt, listPrompts } from "./prompts.js";
import { withRealNames } from "./real-names.js";
import { Resends } from "./resends.js";
import { Resources } from "./resources.js";
import type { Upstream } from "./server-lists.js";
import { ToolNames } from "./tool-names.js";

export interface GatewayOptions extends Omit<TaskOptions, "request" | "onRequest"> {
  /** The gateway's name in the client's configuration, which counts towards the length of a tool's. Default: asplanned. */
  name?: string | undefined;
  /** How long `run_plan` waits before it says that the run goes on. Default: 50 seconds. */
  patienceMs?: number | undefined;
  /** Receives warnings for the operator, which the agent must not see. Default: standard error. */
  warn?: ((message: string) => void) | undefined;
}

const NO_TRUSTED_KEY =
  "No signature counts in this gateway, because the local key is missing or has no passphrase, and an agent with a shell could use it. Reads and undoable work still run. Run `asplanned keys create` or `asplanned keys passphrase`, or configure approvers, and start the gateway again.";

const MOST_OFFERED = 5;
const MAY_CHANGE = { listChanged: true };

function toolOf([shown, { name, description, parameters, onlyReads }]: [string, FunctionSpec]): Tool {
  return {
    name: shown,
    description: shown === name ? description : `Plans and replies call this tool ${name}. ${description}`,
    inputSchema: parameters as Tool["inputSchema"],
    annotations: { readOnlyHint: onlyReads },
  };
}

function resultOf({ text, content, data, isError }: AgentReply): CallToolResult {
  return {
    content: (content as CallToolResult["content"] | undefined) ?? [{ type: "text", text }],
    ...(isObject(data) && { structuredContent: data }),
    ...(isError && { isError }),
  };
}

/** Gives the agent whose plan it is. */
async function checkBoundPlan(orchestrator: Orchestrator, id: string): Promise<string> {
  const outcome = await orchestrator.show(id);
  if (outcome.kind !== "plan") throw new InputError(`${id} is a scope, not a plan.`);
  if (!isUnderWay(outcome))
    throw new RefusedError(
      "state",
      `Plan ${id} is ${outcome.status}. The gateway needs a plan that is approved.`,
    );
  await (await orchestrator.attach(id)).close();
  return outcome.agent;
}

/**
 * Several gateways may share a store, so one with no name for its conversation cannot tell which open plan is its
 * client's. It offers them all, and takes up the one that the client goes on with.
 */
async function taskFor(
  orchestrator: Orchestrator,
  options: GatewayOptions,
  adapter: AdapterOptions,
): Promise<Task> {
  if (options.conversation !== undefined) return startTask(orchestrator, options, adapter);
  const unnamed = { ...options, conversation: "gateway" };
  const open = (await plansOf(orchestrator, unnamed)).filter(({ isOpen }) => isOpen).slice(0, MOST_OFFERED);
  return new Task(orchestrator, unnamed, { ...adapter, earlier: open.map(({ id }) => id) });
}

function serveContent(server: Server, upstream: Upstream, resources: Resources): void {
  server.setRequestHandler("resources/list", async () => ({ resources: await resources.list() }));
  server.setRequestHandler("resources/templates/list", async () => ({
    resourceTemplates: await resources.templates(),
  }));
  server.setRequestHandler("resources/read", ({ params }, { mcpReq }) =>
    resources.read(params.uri, mcpReq.signal),
  );
  server.setRequestHandler("prompts/list", async () => ({ prompts: await listPrompts(upstream) }));
  server.setRequestHandler("prompts/get", ({ params }, { mcpReq }) =>
    getPrompt(upstream, params, mcpReq.signal),
  );
}

/** A server that starts late, or changes its tools, may bring resources and prompts or lose them. */
export async function announceChanges(server: Server): Promise<void> {
  await Promise.allSettled([
    server.sendToolListChanged(),
    server.sendResourceListChanged(),
    server.sendPromptListChanged(),
  ]);
}

/** One agent's task, served to any number of connections. It holds no way to approve. */
export interface Gateway {
  warn(message: string): void;
  /** A server for one connection. `connection` names it, since request ids are unique only within a connection. */
  server(connection: string): Server;
  /** Waits for the calls that have been accepted. The plan stays open. */
  close(): Promise<void>;
}

/** Loads the tool sources first, so that a fault is reported to the operator and not only to a client. */
export async function openGateway(
  orchestrator: Orchestrator,
  options: GatewayOptions,
  debounceMs: number,
): Promise<Gateway> {
  const { agent, plan, warn = (message) => void process.stderr.write(`${message}\n`) } = options;
  const { patienceMs = LONGEST_WAIT_SECONDS * 1000 } = options;
  const names = new ToolNames(options.name ?? "asplanned");
  if (!orchestrator.requireProtectedKey()) warn(NO_TRUSTED_KEY);
  const isBound = plan !== undefined;
  const owner = isBound ? await checkBoundPlan(orchestrator, plan) : agent;
  const task = await taskFor(orchestrator, options, { takesId: true, givesLink: true, debounceMs, warn });
  const functions = await task.functions();
  // As the tools were last listed. Asking again for each call would wait for servers that are down.
  let realName = names.resolver(functions);
  const upstream: Upstream = {
    // A plan can name only tools as its reads.
    offering: (kind) =>
      isBound ? [] : orchestrator.serversFor(owner).servers.filter(({ offers }) => offers.includes(kind)),
    warn,
  };
  const instructions = (): string => instructionsOf(task.rules, orchestrator.serversFor(owner).servers);
  const named = new Set(names.index(functions).values());
  const unnamed = functions.filter((spec) => !named.has(spec)).map(({ name }) => name);
  const leftOut = describeLeftOut({
    ...orchestrator.serversFor(owner),
    isBound,
    instructions: instructions(),
    unnamed,
  });
  if (leftOut) warn(leftOut);
  const resources = new Resources(upstream);
  const resends = new Resends();
  const gatewayId = randomUUID();

  const serverFor = (connection: string): Server => {
    const server = new Server(
      { name: "asplanned", version },
      {
        capabilities: { tools: MAY_CHANGE, resources: MAY_CHANGE, prompts: MAY_CHANGE },
        instructions: instructions(),
      },
    );
    serveContent(server, upstream, resources);
    server.setRequestHandler("tools/list", async () => {
      const current = await task.functions();
      realName = names.resolver(current);
      return { tools: Array.from(names.index(current), toolOf) };
    });
    server.setRequestHandler("tools/call", async ({ params }, { mcpReq, http }) => {
      const name = realName(params.name);
      const args = await withRealNames(name, (params.arguments ?? {}) as JsonObject, realName);
      const { id, _meta } = mcpReq;
      const signal = http?.req ? AbortSignal.any([mcpReq.signal, http.req.signal]) : mcpReq.signal;
      const progressToken = _meta?.progressToken;
      const onProgress = (update: ToolProgress): void => {
        if (progressToken === undefined) return;
        // A client that has gone away must not stop the call.
        mcpReq
          .notify({ method: "notifications/progress", params: { ...update, progressToken } })
          .catch(() => {});
      };
      const request = `${gatewayId} ${connection} ${id}`;
      try {
        const reply = await resends.once([name, args], request, signal, (key) =>
          // A proposal needs no key: a repeat of the current plan is recognised by its content.
          task.call(name, args, { key: name === PROPOSE ? undefined : key, onProgress, signal, patienceMs }),
        );
        return server.projectCallToolResult(resultOf(reply), undefined);
      } catch (error) {
        if (!signal.aborted) warn(`${name} failed: ${String(error)}`);
        const text =
          "The gateway could not finish this call. Tell the person, who will find the cause in the log.";
        return resultOf({ text, isError: true });
      }
    });
    return server;
  };
  return { warn, server: serverFor, close: () => task.release() };
}
