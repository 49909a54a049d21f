import { randomUUID } from "node:crypto";
import { Server, type CallToolResult, type Tool } from "@modelcontextprotocol/server";
import {
  InputError,
  isObject,
  RefusedError,
  version,
  type Orchestrator,
  type ToolProgress,
} from "../../internal.js";
import { PROPOSE, STATUS, type FunctionSpec } from "../task/function-specs.js";
import type { AgentReply } from "../task/reply.js";
import { isUnderWay } from "../task/agent-plans.js";
import { Task, type TaskOptions } from "../task/task.js";
import { Resends } from "./resends.js";

export interface GatewayOptions extends Pick<TaskOptions, "agent" | "plan"> {
  /** Receives warnings for the operator, which the agent must not see. Default: standard error. */
  warn?: ((message: string) => void) | undefined;
}

const NO_TRUSTED_KEY =
  "No signature counts in this gateway, because the local key is missing or has no passphrase, and an agent with a shell could use it. Reads and undoable work still run. Run `asplanned keys create` or `asplanned keys passphrase`, or configure approvers, and start the gateway again.";

function toolOf({ name, description, parameters, onlyReads }: FunctionSpec): Tool {
  return {
    name,
    description,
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

async function checkBoundPlan(orchestrator: Orchestrator, id: string): Promise<void> {
  const outcome = await orchestrator.show(id);
  if (outcome.kind !== "plan") throw new InputError(`${id} is a scope, not a plan.`);
  if (!isUnderWay(outcome))
    throw new RefusedError(
      "state",
      `Plan ${id} is ${outcome.status}. The gateway needs a plan that is approved.`,
    );
  await (await orchestrator.attach(id)).close();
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
  if (!orchestrator.requireProtectedKey()) warn(NO_TRUSTED_KEY);
  if (plan !== undefined) await checkBoundPlan(orchestrator, plan);
  const task = new Task(orchestrator, { agent, plan }, { takesId: true, debounceMs, warn });
  await task.functions();
  const resends = new Resends();
  const gatewayId = randomUUID();

  const serverFor = (connection: string): Server => {
    const server = new Server(
      { name: "asplanned", version },
      { capabilities: { tools: { listChanged: true } }, instructions: `${task.rules} Start with ${STATUS}.` },
    );
    server.setRequestHandler("tools/list", async () => ({ tools: (await task.functions()).map(toolOf) }));
    server.setRequestHandler("tools/call", async ({ params }, { mcpReq, http }) => {
      const { name, arguments: args = {} } = params;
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
          task.call(name, args, { key: name === PROPOSE ? undefined : key, onProgress, signal }),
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
