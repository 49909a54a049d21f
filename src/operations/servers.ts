import type { Deps } from "../deps.js";
import type { ToolContract } from "../plan/tool-contract.js";
import type { Policy } from "../policy/policy.js";
import type { Secrets } from "../tools/secrets.js";
import { prefixedName } from "../tools/source-support.js";
import type { ServerContent } from "../tools/tool-source.js";
import type { LoadedServer } from "../tools/toolbox.js";
import { contractsOf } from "../tools/validate-tools.js";
import { messageOf } from "../util/errors.js";
import { isObject, type Json, type JsonObject } from "../util/json.js";
import { LIMITS } from "../util/limits.js";
import { memoFor } from "../util/maps.js";
import { listed } from "../util/words.js";

/** What one agent gets of the MCP servers that are up, beside their tools. */
export interface AgentServers {
  /** Each offers only what the agent may have, with known secrets hidden. */
  servers: ServerContent[];
  /** What the agent does not get and why, tools included. For the operator. */
  leftOut: string[];
}

/** Stands for a server's resources and prompts before the policy, which knows only tools. It is never called. */
const standInFor = memoFor(({ name, prefix }: ServerContent): ToolContract => {
  const tool = {
    name: prefixedName(prefix || name, "resources"),
    description: name,
    input: { type: "object" },
  };
  return contractsOf([{ ...tool, reversibility: "reversible", execute: () => null }])[0]!;
});

function ruleOver(tool: ToolContract, policy: Policy): string | undefined {
  const rule = policy
    .rulesFor(tool)
    .find(({ effect }) =>
      effect === "require_approval" ? tool.reversibility === "reversible" : effect !== "allow",
    );
  return rule && `rule ${rule.id} (${rule.effect}) covers ${tool.name}`;
}

/**
 * Nobody can tell which tool's data a resource or a prompt holds. So whatever keeps the agent from any part of a
 * server keeps it from all of them.
 */
function whyWithheld({ content, tools, leftOut }: LoadedServer, policy: Policy): string | undefined {
  const standIn = standInFor(content);
  const granted = tools.length > 0 ? tools : [standIn];
  const lacking = granted.find((tool) => policy.decideForTool(tool).rule === "capabilities");
  if (lacking) return `agent ${policy.agent.name} lacks the capability ${lacking.capability ?? lacking.name}`;
  if (leftOut[0]) return `its tool ${leftOut[0].name} is left out`;
  const fetching = tools.find(({ fetches }) => fetches);
  if (fetching) return `${fetching.name} fetches addresses, and a resource's address is not checked`;
  return (
    [...tools, standIn].map((tool) => ruleOver(tool, policy)).find(Boolean) ??
    (granted.some((tool) => policy.mayUse(tool)) ? undefined : "the agent may use none of its tools")
  );
}

/** A secret cannot be cut out of binary data, so data that holds one is refused. */
function checkBinary(value: Json | undefined, secrets: Secrets): void {
  if (Array.isArray(value)) for (const each of value) checkBinary(each, secrets);
  if (!isObject(value)) return;
  const base64 = value.blob ?? value.data;
  if (typeof base64 === "string" && secrets.appearIn([base64, Buffer.from(base64, "base64").toString()]))
    throw new Error("its binary data holds a secret");
  checkBinary(Object.values(value), secrets);
}

function withoutSecrets(content: ServerContent, secrets: Secrets): ServerContent {
  return {
    ...content,
    instructions: content.instructions && secrets.hideIn(content.instructions),
    async request(...request) {
      try {
        const reply = await content.request(...request);
        if (Buffer.byteLength(JSON.stringify(reply)) > LIMITS.resultBytes)
          throw new Error(`its reply is larger than ${LIMITS.resultBytes >> 20} MB`);
        if (secrets.areKnown) checkBinary(reply, secrets);
        return secrets.hide(reply) as JsonObject;
      } catch (error) {
        // An error's data and its cause may hold a secret too, so only its code and its words go on.
        const { code } = error as { code?: unknown };
        const message = secrets.hideIn(`MCP server ${content.name}: ${messageOf(error)}`);
        throw Object.assign(new Error(message), Number.isInteger(code) && { code });
      }
    },
  };
}

/** It starts no server, and waits for none. */
export function serversFor({ toolbox, secrets, policyOf }: Deps, agent: string): AgentServers {
  const policy = policyOf(agent);
  const denied = [...toolbox.contracts.values()]
    .filter((tool) => !policy.mayUse(tool))
    .map((tool) => ({ name: tool.name, reason: policy.decideForTool(tool).reason }));
  const leftOut = [...toolbox.leftOut, ...denied].map(({ name, reason }) => `the tool ${name}: ${reason}`);
  for (const { source } of toolbox.unavailable) leftOut.push(`all of ${source}, until it is up`);

  const servers = toolbox.servers.map((server): ServerContent => {
    const content = withoutSecrets(server.content, secrets);
    const reason = whyWithheld(server, policy);
    if (!reason) return content;
    const hasTools = server.tools.some((tool) => policy.mayUse(tool));
    const withheld = [...content.offers, ...(content.instructions && !hasTools ? ["instructions"] : [])];
    if (withheld.length > 0) leftOut.push(`the ${listed(withheld)} of MCP server ${content.name}: ${reason}`);
    return {
      ...content,
      instructions: hasTools ? content.instructions : undefined,
      offers: [],
      request: () => Promise.reject(new Error(`MCP server ${content.name} offers only tools here`)),
    };
  });
  return { servers, leftOut: leftOut.map((line) => secrets.hideIn(line)) };
}
