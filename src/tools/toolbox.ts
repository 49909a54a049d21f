import { setMaxListeners } from "node:events";
import type { Contracts, ToolContract } from "../plan/tool-contract.js";
import { InputError, messageOf } from "../util/errors.js";
import { allFinished } from "../util/promises.js";
import type { AnyTool } from "./define-tool.js";
import type { Secrets } from "./secrets.js";
import { SourceSlot } from "./source-slot.js";
import {
  ServerDownError,
  type LeftOut,
  type OfferedTools,
  type ServerContent,
  type SourceContext,
  type ToolSource,
} from "./tool-source.js";
import { contractsOf } from "./validate-tools.js";

/** A snapshot of the handlers, each bound to the user's own object. */
function handlersOf(tool: AnyTool): AnyTool {
  const { name, input, timeoutMs } = tool;
  return {
    name,
    input,
    timeoutMs,
    execute: tool.execute.bind(tool),
    undo: tool.undo?.bind(tool),
    reconcile: tool.reconcile?.bind(tool),
  };
}

/** How long a server may take to start where every tool is wanted, as for a model, and where none of its own is named. */
export const PATIENCE_MS = { wanted: 20_000, unnamed: 5000 };

/** A server whose tools are not known. */
export interface Unavailable {
  source: string;
  reason: string;
}

/** An MCP server that has been loaded. */
export interface LoadedServer {
  content: ServerContent;
  tools: ToolContract[];
  leftOut: LeftOut[];
}

const leftOutOf = ({ loaded }: SourceSlot): LeftOut[] => [
  ...(loaded?.leftOut ?? []),
  ...(loaded?.faulty ?? []),
];

/** Joins each tool's contract to its handlers. Only the gate may ask for the handlers. */
export class Toolbox {
  /** Replaced, never changed, when a source reports other tools. */
  contracts: Contracts = new Map();
  readonly #definitions = new WeakMap<ToolContract, AnyTool>();
  readonly #own: ToolContract[];
  readonly #context: Omit<SourceContext, "changed">;
  readonly #slots: SourceSlot[];
  readonly #closing = new AbortController();

  /** Throws InputError for a faulty tool. */
  constructor(
    tools: readonly AnyTool[],
    sources: readonly ToolSource[],
    context: Omit<SourceContext, "changed" | "secret">,
    private readonly secrets: Secrets,
    private readonly onChange: () => void,
  ) {
    const { signal } = this.#closing;
    setMaxListeners(0, signal);
    this.#context = { ...context, secret: (name) => secrets.get(name), signal };
    this.#slots = sources.map((source) => {
      const slot: SourceSlot = new SourceSlot(source.server, () => this.#loadSource(source, slot));
      return slot;
    });
    this.#own = this.#contractsOf(tools);
    this.#index();
  }

  get leftOut(): LeftOut[] {
    return this.#slots.flatMap(leftOutOf);
  }

  get servers(): LoadedServer[] {
    return this.#slots.flatMap((slot) => {
      const content = slot.loaded?.content;
      return content ? { content, tools: slot.contracts, leftOut: leftOutOf(slot) } : [];
    });
  }

  get unavailable(): Unavailable[] {
    return this.#slots.flatMap(({ server, loaded, reason }) =>
      server && !loaded ? { source: server.label, reason } : [],
    );
  }

  /** The error of the server that would have this tool, if it is not loaded. */
  outageOf(name: string): Error | undefined {
    if (this.contracts.has(name)) return undefined;
    const [slot] = this.#slots
      .filter((each) => !each.loaded && each.mayOffer(name))
      .sort((one, other) => other.server!.prefix.length - one.server!.prefix.length);
    return slot && (slot.fault instanceof Error ? slot.fault : new ServerDownError(slot.reason));
  }

  /** Why a tool that the configuration takes cannot be used now: its server defines it badly, or is down. */
  faultOf(name: string): Error | undefined {
    const isFaulty = this.#slots.some(({ loaded }) => loaded?.faulty?.some((each) => each.name === name));
    return isFaulty && !this.contracts.has(name)
      ? new InputError(this.whyMissing(name)!)
      : this.outageOf(name);
  }

  /** For a name that is not among the tools, the reason if there is one. */
  whyMissing(name: string): string | undefined {
    const left = this.leftOut.find((each) => each.name === name);
    if (left) return `${name} is left out: ${left.reason}`;
    const outage = this.outageOf(name);
    return outage && `${name} cannot be used now: ${outage.message}`;
  }

  /** Loads every source that is up, and warns of the others. Throws for a mistake in the configuration. */
  async load(patienceMs = PATIENCE_MS.wanted): Promise<Contracts> {
    await allFinished(this.#slots.map((slot) => slot.startWithin(patienceMs)));
    for (const slot of this.#slots.filter(({ loaded, isReported }) => !loaded && !isReported)) {
      slot.isReported = true;
      this.#context.warn(`Some tools are missing. ${slot.reason}`);
    }
    return this.contracts;
  }

  /** Loads every source, or throws. */
  async loadAll(): Promise<Contracts> {
    await allFinished(this.#slots.map((slot) => slot.start()));
    const down = this.#slots.find(({ loaded }) => !loaded);
    if (down) throw down.fault;
    return this.contracts;
  }

  /** Loads the sources that may have these tools, and starts no other server. Any of the tools may still be missing. */
  async loadFor(names: readonly string[], patienceMs = Infinity): Promise<void> {
    await allFinished(this.#slots.filter(({ server }) => !server).map((slot) => slot.start()));
    const isNeeded = (slot: SourceSlot): boolean =>
      names.some((name) => slot.mayOffer(name) && !this.contracts.has(name));
    const starts = new Map(
      this.#slots.filter(isNeeded).map((slot) => [slot, slot.startWithin(patienceMs).then(() => slot)]),
    );
    // Servers may share a prefix, and one that hangs is not waited for once another has the tools.
    while (starts.size > 0) {
      starts.delete(await Promise.race(starts.values()));
      for (const slot of starts.keys()) if (!isNeeded(slot)) starts.delete(slot);
    }
  }

  /** As `loadFor`, but it throws the fault of a tool that has one. */
  async require(names: readonly string[], patienceMs?: number): Promise<void> {
    await this.loadFor(names, patienceMs);
    const fault = names.map((name) => this.faultOf(name)).find(Boolean);
    if (fault) throw fault;
  }

  /** As `require`, and a server that was loaded earlier must still be up. */
  async requireUp(names: readonly string[]): Promise<void> {
    const earlier = this.#slots.filter(({ contracts }) => contracts.some(({ name }) => names.includes(name)));
    await allFinished(earlier.map(async ({ loaded }) => loaded?.check?.())).catch((error: unknown) => {
      throw this.#withoutSecrets(error);
    });
    await this.require(names);
  }

  definitionOf(contract: ToolContract): AnyTool {
    return this.#definitions.get(contract)!;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#slots.map(async ({ attempt }) => attempt));
    await Promise.allSettled(this.#slots.map(async ({ loaded }) => loaded?.close?.()));
  }

  #withoutSecrets(error: unknown): unknown {
    const hidden = this.secrets.hideIn(messageOf(error));
    if (error instanceof Error && hidden !== error.message) error.message = hidden;
    return error;
  }

  async #loadSource(source: ToolSource, slot: SourceSlot): Promise<void> {
    const loaded = await source({ ...this.#context, changed: (now) => this.#replace(slot, now) }).catch(
      (error: unknown) => Promise.reject(this.#withoutSecrets(error)),
    );
    try {
      this.#take(slot, loaded.tools);
    } catch (error) {
      await loaded.close?.();
      throw this.#withoutSecrets(error);
    }
    slot.loaded = loaded;
    if (slot.isReported) this.onChange();
  }

  #replace(slot: SourceSlot, { tools, leftOut, faulty }: OfferedTools): void {
    if (!slot.loaded) return;
    slot.loaded = { ...slot.loaded, tools, leftOut, faulty };
    try {
      this.#take(slot, tools);
    } catch (error) {
      this.#context.warn(messageOf(error));
      slot.loaded.faulty = tools.map(({ name }) => ({ name, reason: messageOf(error) }));
    }
    this.onChange();
  }

  /** Tools that cannot be read are withdrawn, so that nothing runs under their old definitions. */
  #take(slot: SourceSlot, tools: AnyTool[]): void {
    try {
      slot.contracts = this.#contractsOf(tools);
      this.#index();
    } catch (error) {
      slot.contracts = [];
      this.#index();
      throw error;
    }
  }

  #index(): void {
    const contracts = new Map<string, ToolContract>();
    for (const contract of [...this.#own, ...this.#slots.flatMap((slot) => slot.contracts)]) {
      if (contracts.has(contract.name))
        throw new InputError(
          `Two tools are named ${contract.name}. Rename one, or give its source a prefix.`,
        );
      contracts.set(contract.name, contract);
    }
    this.contracts = contracts;
  }

  #contractsOf(tools: readonly AnyTool[]): ToolContract[] {
    const contracts = contractsOf(tools);
    for (const [index, tool] of tools.entries()) {
      this.#definitions.set(contracts[index]!, handlersOf(tool));
      for (const name of Object.values(tool.sensitive ?? {}).flat()) this.secrets.find(name);
    }
    return contracts;
  }
}
