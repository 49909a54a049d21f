import { dirname, join, resolve } from "node:path";
import { customAlphabet } from "nanoid";
import { Keyring } from "./approvals/keys.js";
import { Trust } from "./approvals/trust.js";
import type { Facts } from "./authorizer/decision.js";
import { parseConfig, type Config, type ParsedConfig } from "./config/config.js";
import { loggerOf } from "./config/logger.js";
import { ToolInvoker } from "./executor/invoker.js";
import { Vault } from "./executor/vault.js";
import type { Setting } from "./plan/resolved-plan.js";
import type { Contracts } from "./plan/tool-contract.js";
import type { PlannerModel } from "./planner/model.js";
import { DEFAULT_AGENT, resolveAgent, type Agent } from "./policy/agent.js";
import { compileRules } from "./policy/compile-rules.js";
import { Meter, type Account } from "./policy/meter.js";
import { Policy } from "./policy/policy.js";
import { maskLookup, type MaskLookup } from "./policy/tool-mask.js";
import { Emitter, type Logger } from "./state/emitter.js";
import type { Driver } from "./store/driver.js";
import { Journal } from "./store/journal.js";
import { migrate } from "./store/migrations.js";
import { Witness } from "./store/witness.js";
import { fileReader } from "./tools/pinned-files.js";
import { Secrets } from "./tools/secrets.js";
import { sourcesOf } from "./tools/sources.js";
import { Toolbox } from "./tools/toolbox.js";
import { durationMs } from "./util/duration.js";
import { InputError } from "./util/errors.js";
import { own } from "./util/json.js";
import { didYouMean } from "./util/suggest.js";

/** The parts of one orchestrator, made from its configuration. */
export interface Deps {
  journal: Journal;
  witness: Witness;
  trust: Trust;
  invoker: ToolInvoker;
  secrets: Secrets;
  vault: Vault;
  /** How long a signature lasts by default, how long a request waits, and how long a lease holds. */
  approvalMs: number;
  requestMs: number;
  leaseMs: number;
  /** The pause before each further attempt at a call that is safe to repeat. */
  retryDelaysMs: readonly number[];
  /** How long one call waits, in all, for a service that throttles it. */
  maxThrottleWaitMs: number;
  /** How many failed rows in a row stop a batch that goes on past errors. */
  maxFailuresInARow: number;
  /** Requests an hour past which approvers are over their budget. */
  requestsPerHour: number;
  config: ParsedConfig;
  /** The folder that relative paths start from. */
  baseDir: string;
  toolbox: Toolbox;
  keyring: Keyring;
  logger: Logger;
  emitter: Emitter;
  /** Every agent that may act. */
  agents: Agent[];
  /** The waiting plans that this orchestrator has made a review of, where that stored nothing. */
  reviewed: Set<string>;
  clock(this: void): number;
  newId(this: void): string;
  /** What any call of this agent is decided by. */
  factsOf(this: void, agent: string, now?: number): Pick<Facts, "now" | "tools" | "policy" | "readFile">;
  /** The tools as they are now. They are loaded before any run starts. */
  tools(this: void): Contracts;
  policyOf(this: void, agent: string): Policy;
  maskOf: MaskLookup;
  settingOf(this: void, agent: string): Setting;
  /** The agent's name, or the only one there is. Throws InputError. */
  chooseAgent(this: void, name: string | undefined): string;
  /** Throws InputError if no model is configured. */
  model(this: void): Promise<PlannerModel>;
  meter(this: void, model: PlannerModel, account: Account): Meter;
}

/** No letter that is mistaken for a digit, and no dash that a command line would read as an option. */
const randomId = customAlphabet("23456789abcdefghjkmnpqrstuvwxyz", 10);

const isPostgres = (store: string): boolean => /^postgres(ql)?:\/\//.test(store);

async function openDriver(store: string): Promise<Driver> {
  if (isPostgres(store)) return (await import("./store/postgres.js")).openPostgres(store);
  return (await import("./store/sqlite.js")).openSqlite(store);
}

/** With named agents, an unnamed one acts only if the configuration gives it capabilities of its own. */
function agentsOf({ agents = {}, capabilities, level, budget }: ParsedConfig): Agent[] {
  const top = { capabilities, level, budget };
  const named = Object.entries(agents).map(([name, agent]) => resolveAgent(name, agent, top));
  const hasUnnamed = (named.length === 0 || capabilities !== undefined) && !own(agents, DEFAULT_AGENT);
  return hasUnnamed ? [resolveAgent(DEFAULT_AGENT, {}, top), ...named] : named;
}

export async function createDeps(given: Config): Promise<Deps> {
  const config = parseConfig(given);
  const { clock: configuredClock } = config;
  const clock = (): number => (configuredClock ? Math.floor(configuredClock()) : Date.now());
  const { newId = randomId, approval = {} } = config;
  const baseDir = config.file === undefined ? process.cwd() : dirname(config.file);
  const { store: place = ".asplanned/store.db" } = config;
  if (place.includes("://") && !isPostgres(place))
    throw new InputError('store must be a SQLite file, ":memory:" or a postgres:// URL.');
  const isFile = place !== ":memory:" && !isPostgres(place);
  const store = isFile ? resolve(baseDir, place) : place;

  const secrets = new Secrets(config.secrets);
  const logger = loggerOf(config.logger, secrets);
  const emitter = new Emitter(logger);
  const keyring = new Keyring(config.home === undefined ? undefined : resolve(baseDir, config.home));
  const vault = new Vault(keyring);
  const rules = compileRules(config.policy ?? []);
  const agents = agentsOf(config);
  const policies = new Map(agents.map((agent) => [agent.name, new Policy(agent, rules)]));
  const storeFiles = isFile ? ["", "-wal", "-shm", "-journal"].map((suffix) => store + suffix) : [];
  const protectedPaths = [keyring.home, ...storeFiles, ...(config.file === undefined ? [] : [config.file])];
  const warn = (message: string): void => logger.warn({}, message);
  const onToolsChanged = (): void => emitter.emit({ type: "tools-changed" });
  const sourceContext = { baseDir, hasConfigFile: config.file !== undefined, protectedPaths, warn };
  const toolbox = new Toolbox(config.tools, sourcesOf(config), sourceContext, secrets, onToolsChanged);

  const readFile = fileReader(baseDir, protectedPaths, secrets);

  const driver = await openDriver(store);
  const storeId = await migrate(driver, randomId()).catch(async (error: unknown) => {
    await driver.close();
    throw error;
  });

  const witness = new Witness(
    driver,
    place === ":memory:" ? undefined : join(keyring.home, "seen", storeId),
    warn,
  );

  const policyOf = (name: string): Policy => {
    const policy = policies.get(name);
    if (policy) return policy;
    throw new InputError(
      `There is no agent ${name} in the configuration${didYouMean(name, policies.keys()) || `. It has: ${[...policies.keys()].join(", ")}.`}`,
    );
  };

  return {
    config,
    baseDir,
    clock,
    newId,
    secrets,
    logger,
    emitter,
    keyring,
    toolbox,
    agents,
    policyOf,
    reviewed: new Set(),
    witness,
    journal: new Journal(driver, storeId, clock, (appended) => {
      witness.note(appended.at(-1)!.stream);
      emitter.stored(appended);
    }),
    trust: new Trust(config.approvers, config.quorum ?? [], keyring, clock),
    invoker: new ToolInvoker(toolbox, secrets, vault),
    vault,
    approvalMs: durationMs(approval.expiresIn ?? "24h"),
    requestMs: durationMs(approval.requestExpiresIn ?? "24h"),
    requestsPerHour: approval.perHour ?? 6,
    retryDelaysMs: (config.retryDelays ?? ["100ms", "400ms"]).map(durationMs),
    maxThrottleWaitMs: durationMs(config.maxThrottleWait ?? "15m"),
    maxFailuresInARow: config.maxFailuresInARow ?? 10,
    leaseMs: durationMs(config.lease ?? "10s"),
    tools: () => toolbox.contracts,
    factsOf: (agent, now = clock()) => ({ now, tools: toolbox.contracts, policy: policyOf(agent), readFile }),
    maskOf: maskLookup(config.policy ?? [], (tool) => toolbox.contracts.get(tool)),
    chooseAgent(name) {
      if (name !== undefined) return policyOf(name).agent.name;
      if (policies.has(DEFAULT_AGENT)) return DEFAULT_AGENT;
      if (agents.length === 1) return agents[0]!.name;
      throw new InputError(`Choose an agent with --agent: ${[...policies.keys()].join(", ")}.`);
    },
    settingOf: (name) => ({
      agent: { name, version: policyOf(name).agent.version },
      environment: config.environment ?? "default",
      store: storeId,
    }),
    async model() {
      const { resolveModel } = await import("./planner/model.js");
      return resolveModel(config.model, process.env, warn);
    },
    meter: ({ name }, account) => new Meter({ ...account, model: name, price: own(config.prices, name) }),
  };
}
