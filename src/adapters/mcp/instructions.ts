import type { ServerContent } from "../../internal.js";
import { STATUS } from "../task/function-specs.js";

/** The gateway's own rules come first, since a client may cut the rest. */
export function instructionsOf(rules: string, servers: readonly ServerContent[]): string {
  const theirs = servers.flatMap(({ name, prefix, instructions }) => {
    const naming = prefix && `, whose tools' names start with ${prefix} here`;
    return instructions
      ? `From MCP server ${name}${naming}. The rules above come first.\n${instructions}`
      : [];
  });
  return [`${rules} Start with ${STATUS}.`, ...theirs].join("\n\n");
}
