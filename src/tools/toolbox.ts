import { setMaxListeners } from "node:events";
import { z } from "zod";
import { problemsOf } from "../plan/schema-problems.js";
import { propertiesOf, schemasAt } from "../plan/json-schema.js";
import { ToolContract, type Contracts } from "../plan/tool-contract.js";
import { InputError, messageOf, type Problem } from "../util/errors.js";
import { isObject } from "../util/json.js";
import { parseArgumentPath } from "../util/pointer.js";
import { allFinished } from "../util/promises.js";
import { didYouMean } from "../util/suggest.js";
import { factsShape } from "./declared-facts.js";
import type { AnyTool } from "./define-tool.js";
import type { Secrets } from "./secrets.js";
import { SourceSlot } from "./source-slot.js";
import {
  ServerDownError,
  type LeftOut,
  type OfferedTools,
  type SourceContext,
  type ToolSource,
} from "./tool-source.js";
import { fromZod3, isZod3 } from "./zod3-schema.js";

const LISTING_KEYS = ["title", "inputSchema", "outputSchema", "annotations", "execution", "icons", "_meta"];
const handler = z.custom((value) => typeof value === "function", "must be a function");

// Strict, because a misspelt `externallyVisible` would otherwise silently lower a tool's class.
const toolSchema = z
  .strictObject({
    name: z.string().regex(/^[^\s\p{C}]{1,128}$/u, "must be 1 to 128 characters, with no spaces"),
    input: z.unknown(),
    output: z.custom(isObject, "must be a zod schema or a JSON Schema").optional(),
    ...factsShape,
    escalate: handler.optional(),
    timeoutMs: z
      .number()
      .positive()
      .max(2 ** 31 - 1)
      .optional(),
    target: z.record(z.string(), z.unknown()).optional(),
    absoluteTarget: z.record(z.string(), z.unknown()).optional(),
    // A tool that is spread from an MCP listing brings these. They decide nothing.
    ...Object.fromEntries(LISTING_KEYS.map((key) => [key, z.unknown().optional()])),
    execute: handler,
    undo: handler.optional(),
    reconcile: handler.optional(),
  })
  .refine((tool) => tool.reversibility !== "undoable" || tool.undo !== undefined, {
    path: ["undo"],
    error: "is required for an undoable tool",
  });

/**
 * The part of a tool to validate. A class instance may have other fields, so only those that look misspelt are
 * included.
 */
function declaredPart(tool: AnyTool): unknown {
  if (
    !isObject(tool as unknown) ||
    Object.getPrototypeOf(Object.getPrototypeOf(tool) ?? Object.prototype) === null
  )
    return tool;
  const known = Object.keys(toolSchema.shape);
  const keys = [...known, ...Object.keys(tool).filter((key) => didYouMean(key, known))];
  return Object.fromEntries(keys.map((key) => [key, tool[key as keyof AnyTool]]));
}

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
    return this.#slots.flatMap(({ loaded }) => [...(loaded?.leftOut ?? []), ...(loaded?.faulty ?? [])]);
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
    const problems: Problem[] = [];
    const contracts = tools.flatMap((tool, index) => {
      const report = (key: string, message: string): number =>
        problems.push({
          field: `tool ${typeof tool?.name === "string" ? tool.name : index + 1}${key && `, ${key}`}`,
          message,
        });
      const { error } = toolSchema.safeParse(declaredPart(tool));
      for (const { path = [], message } of error ? problemsOf(error, tool) : [])
        report(path.join("."), message);
      if (error) return [];
      try {
        const input = isZod3(tool.input) ? fromZod3(tool.input) : tool.input;
        const output = isZod3(tool.output) ? fromZod3(tool.output) : tool.output;
        const contract = new ToolContract(tool, input, tool.undo !== undefined, output);
        // A misspelt name would leave the real argument open.
        const { code = [], once = [], pinContent = [], fetches = [] } = contract;
        const roots = once.map((name) => parseArgumentPath(name)[0]!);
        const named = { code, once: roots, pinContent, fetches: [fetches].flat() };
        for (const [key, given] of Object.entries(named)) {
          const names = given.length > 0 ? propertiesOf(schemasAt(contract.input.jsonSchema, [])) : [];
          for (const name of names.length > 0 ? given : [])
            if (!names.includes(name)) report(key, `there is no argument "${name}"`);
        }
        this.#definitions.set(contract, handlersOf(tool));
        for (const name of Object.values(tool.sensitive ?? {}).flat()) this.secrets.find(name);
        return [contract];
      } catch (cause) {
        report("input", messageOf(cause));
        return [];
      }
    });
    if (problems.length > 0) throw new InputError("The tools are not valid", problems);
    return contracts;
  }
}
