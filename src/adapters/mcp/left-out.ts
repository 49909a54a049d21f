import { figure, listed, type AgentServers } from "../../internal.js";

/** Claude Code cuts a server's instructions at this length, and tells nobody. */
const LONGEST_INSTRUCTIONS = 2048;

export interface Offer extends AgentServers {
  isBound: boolean;
  instructions: string;
  /** The tools for which no short name was free. */
  unnamed: string[];
}

/** Tells the operator what a client does not get through the gateway. Undefined if it gets everything. */
export function describeLeftOut({
  servers,
  leftOut,
  isBound,
  instructions,
  unnamed,
}: Offer): string | undefined {
  const lines = [...leftOut, ...unnamed.map((name) => `the tool ${name}: another tool has its short name`)];
  for (const { name, offers, otherFeatures } of servers) {
    if (isBound && offers.length > 0)
      lines.push(`the ${listed(offers)} of MCP server ${name}: the client's reads are held to its plan`);
    if (otherFeatures.length > 0) lines.push(`the ${listed(otherFeatures)} of MCP server ${name}`);
  }
  if (servers.length > 0) lines.push("what a server asks of the client: sampling, elicitation and roots");
  if (instructions.length > LONGEST_INSTRUCTIONS)
    lines.push(
      `in Claude Code, all but the first ${figure(LONGEST_INSTRUCTIONS)} of the instructions' ${figure(instructions.length)} characters`,
    );
  return lines.length > 0 ? ["The gateway leaves out:", ...lines].join("\n- ") : undefined;
}
