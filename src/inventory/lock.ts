import { realpathSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { z } from "zod/v4";
import type { Deps } from "../deps.js";
import { CLASSES } from "../plan/tool-contract.js";
import { LEVELS } from "../policy/agent.js";
import { budgetSchema } from "../policy/budget.js";
import { ruleSchema } from "../policy/rule.js";
import { digestOf } from "../util/digest.js";
import type { JsonObject } from "../util/json.js";

const lockedToolSchema = z.looseObject({
  reversibility: z.enum(CLASSES),
  escalates: z.boolean(),
  undo: z.boolean(),
  capability: z.string().optional(),
  fetches: z.string().optional(),
});

export const lockSchema = z.strictObject({
  version: z.literal(1),
  agents: z.record(
    z.string(),
    z.strictObject({ level: z.enum(LEVELS), capabilities: z.array(z.string()), budget: budgetSchema }),
  ),
  policy: z.array(ruleSchema),
  tools: z.record(z.string(), lockedToolSchema),
});

/** The tools and the autonomy that somebody has reviewed. */
export type Lock = z.infer<typeof lockSchema>;

function sortedRecord<T>(entries: (readonly [string, T])[]): Record<string, T> {
  return Object.fromEntries(entries.sort(([one], [other]) => (one < other ? -1 : 1)));
}

/**
 * The folders whose absolute path differs between checkouts, each with its path relative to the configuration,
 * longest first.
 */
function movingFolders({ baseDir, config }: Deps): [folder: string, name: string][] {
  const runners = [...Object.values(config.mcpServers ?? {}), ...config.declared];
  const written = [".", config.files?.root, ...runners.map((each) => ("cwd" in each ? each.cwd : undefined))];
  return written
    .filter((path): path is string => path !== undefined && !isAbsolute(path))
    .flatMap((path): [string, string][] => {
      const folder = resolve(baseDir, path);
      const name = relative(baseDir, folder) || ".";
      const isResolved = path === config.files?.root || path === ".";
      return (isResolved ? [folder, realpathSync.native(folder)] : [folder]).map((each) => [each, name]);
    })
    .sort(([one], [other]) => other.length - one.length);
}

/** Only a digest is kept, because an address or an argument may hold a credential. */
function portableDigest(target: JsonObject, folders: readonly [string, string][]): string {
  const portable = (_key: string, value: unknown): unknown => {
    if (typeof value !== "string") return value;
    if (value === process.execPath) return "node";
    const [folder, name] = folders.find(([each]) => value === each || value.startsWith(each + sep)) ?? [];
    return folder === undefined ? value : (name + value.slice(folder.length)).replaceAll(sep, "/");
  };
  return digestOf(JSON.parse(JSON.stringify(target, portable)) as JsonObject);
}

/** The configuration as it would be locked. It reads the same in every checkout. */
export async function currentLock(deps: Deps): Promise<Lock> {
  const tools = [...(await deps.toolbox.loadAll()).values()];
  const folders = movingFolders(deps);
  const agents = deps.agents.map(({ name, level, budget }) => {
    const held = deps.policyOf(name).capabilitiesAmong(tools);
    return [name, { level, capabilities: [...new Set(held)].sort(), budget }] as const;
  });
  const lock: Lock = {
    version: 1,
    agents: sortedRecord(agents),
    policy: (deps.config.policy ?? []).toSorted((one, other) => (one.id < other.id ? -1 : 1)),
    tools: sortedRecord(
      tools.map(
        ({ name, absolutePin: pin }) =>
          [name, { ...pin, target: pin.target && portableDigest(pin.target, folders) }] as const,
      ),
    ),
  };
  return JSON.parse(JSON.stringify(lock)) as Lock;
}
