import { z } from "zod/v4";
import { approverSchema, quorumSchema } from "../approvals/trust.js";
import { problemsOf, withFields } from "../plan/schema-problems.js";
import { modelOptionsSchema } from "../planner/model-options.js";
import type { ModelSetting } from "../planner/model.js";
import { agentSchema, autonomyShape } from "../policy/agent.js";
import { priceSchema } from "../policy/meter.js";
import { ruleSchema } from "../policy/rule.js";
import type { Logger } from "../state/emitter.js";
import { isAiSdkToolSet, type AiSdkTool, type AiSdkToolSet } from "../tools/ai-sdk-tool.js";
import type { CommandToolConfig } from "../tools/command/config.js";
import type { AnyTool, TypedTool, UndoRule } from "../tools/define-tool.js";
import { foreignTools } from "../tools/foreign-tools.js";
import type { HttpToolConfig } from "../tools/http/config.js";
import {
  declaredSchemaOf,
  declaredToolSchema,
  isDeclaredTool,
  sourcesShape,
  type DeclaredTool,
} from "../tools/sources.js";
import { durationSchema } from "../util/duration.js";
import { InputError, type Problem } from "../util/errors.js";
import { isObject } from "../util/json.js";
import { notificationsSchema } from "./notify.js";

const modelSchema = z.union([
  z.string().min(1).describe("A model's name, or provider:model."),
  modelOptionsSchema,
]);

/** The configuration as far as it is data. */
export const configSchema = z
  .strictObject({
    $schema: z.string(),
    tools: z.array(declaredToolSchema),
    ...sourcesShape,
    model: modelSchema,
    prices: z.record(z.string(), priceSchema).describe("By model name. Needed for maxCostUsd."),
    store: z
      .string()
      .min(1)
      .describe('A SQLite file, ":memory:" or a postgres:// URL. Default: .asplanned/store.db.'),
    environment: z
      .string()
      .min(1)
      .describe("A name such as staging. An approval is good for one environment."),
    policy: z.array(ruleSchema),
    ...autonomyShape,
    agents: z.record(z.string().min(1), agentSchema),
    approvers: z.array(approverSchema).describe("Whose signatures count. Default: the local user's."),
    quorum: z.array(quorumSchema).describe("Calls that need more than one person."),
    approval: z
      .strictObject({
        expiresIn: durationSchema.describe("How long a signature lasts. Default 24h."),
        requestExpiresIn: durationSchema.describe("How long a request waits. Default 24h."),
        perHour: z.int().min(1).describe("The approval budget: requests an hour. Default 6."),
      })
      .partial(),
    notifications: notificationsSchema,
    gateway: z.strictObject({ allowUnprotectedKey: z.boolean() }).partial(),
    undoOnFailure: z.boolean().describe("Undoes a run that fails."),
    retryDelays: z
      .array(durationSchema)
      .max(10)
      .describe("The pause before each retry. Default 100ms and 400ms."),
    maxThrottleWait: durationSchema.describe("How long one call waits for a throttled service. Default 15m."),
    maxFailuresInARow: z
      .int()
      .min(1)
      .describe("With continueOnError: this many failed rows in a row stop a batch. Default 10."),
    lease: durationSchema.describe("How long a silent process keeps a run. Default 10s."),
    home: z.string().min(1).describe("The folder of the local keys. Default: ASPLANNED_HOME."),
  })
  .partial();

/** With one signature of `escalate` for every kind of tool, an inline function needs no annotation. */
type Declared<Tool> = Omit<Tool, "escalate"> & { escalate?: string | AnyTool["escalate"] };

type ToolEntry =
  | ((AnyTool | Declared<CommandToolConfig> | Declared<HttpToolConfig>) & UndoRule)
  | TypedTool
  | { name: string; invoke: unknown }
  | (AiSdkToolSet & { name?: AiSdkTool });

/** Looser than `AiSdkToolSet`, with which the compiler would explain each mistake in a list of tools as one in a set. */
type ToolsByName = Readonly<
  Record<string, ToolEntry | { inputSchema: unknown; name?: undefined; reversibility?: undefined }>
>;

interface Code {
  tools?: readonly ToolEntry[] | ToolsByName;
  model?: ModelSetting;
  /** Secrets by name. Any other is read from the environment. */
  secrets?: Readonly<Record<string, string | undefined>>;
  /** Default: pino, on standard error, at the level in ASPLANNED_LOG. */
  logger?: Logger;
  /** Milliseconds since 1970. */
  clock?: () => number;
  newId?: () => string;
  /** The file that this came from. Relative paths start from its folder. */
  file?: string;
}

type DeepReadonly<T> = T extends (...args: never[]) => unknown
  ? T
  : T extends object
    ? { readonly [Key in keyof T]: DeepReadonly<T[Key]> }
    : T;

export type Config = DeepReadonly<Omit<z.input<typeof configSchema>, keyof Code>> & Code;

export interface ParsedConfig extends Omit<z.output<typeof configSchema>, keyof Code>, Omit<Code, "tools"> {
  tools: AnyTool[];
  declared: DeclaredTool[];
}

/** Only adds types. */
export function defineConfig(config: Config): Config {
  return config;
}

/** Throws InputError with every fault. */
export function parseConfig(config: Config): ParsedConfig {
  if (!isObject(config as unknown))
    throw new InputError("The configuration must be an object of keys and values.");
  const { tools = [], model, secrets, logger, clock, newId, file, ...data } = config;
  const isChatModel = typeof model === "object" && model !== null && "invoke" in model;
  const given = { ...data, model: isChatModel ? undefined : model };
  const parsed = configSchema.safeParse(given);
  const problems: Problem[] = parsed.error ? problemsOf(parsed.error, given) : [];

  const own: AnyTool[] = [];
  const declared: DeclaredTool[] = [];
  const entries: unknown = isAiSdkToolSet(tools) ? [tools] : tools;
  if (!Array.isArray(entries)) problems.push({ path: ["tools"], message: "must be a list" });
  for (const [index, tool] of Array.isArray(entries) ? (entries as unknown[]).entries() : []) {
    const foreign = foreignTools(tool);
    if (foreign) own.push(...foreign);
    else if (isDeclaredTool(tool)) {
      const result = declaredSchemaOf(tool).safeParse(tool);
      if (result.success) declared.push(result.data);
      else problems.push(...problemsOf(result.error, tool, ["tools", index]));
    } else own.push(tool as AnyTool);
  }
  if (parsed.data?.quorum?.length && !parsed.data.approvers)
    problems.push({ path: ["quorum"], message: "needs approvers" });
  if (problems.length > 0) throw new InputError("The configuration is not valid", withFields(problems));
  return { ...parsed.data, tools: own, declared, model, secrets, logger, clock, newId, file };
}
