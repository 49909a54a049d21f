import { getOrCreate, InputError, sha256 } from "../../internal.js";
import type { FunctionSpec } from "../task/function-specs.js";

/** Claude Code gives its model `mcp__SERVER__TOOL`, of 64 characters at most. Cursor's 60 for both names leave more room. */
const ROOM_FOR_BOTH = 64 - "mcp____".length;
const HASH_LENGTH = 8;

/** The names under which a client sees the tools. Plans, reviews and the log have only the real ones. */
export class ToolNames {
  readonly #longest: number;
  /** What clients put before a tool's name, such as `mcp__asplanned__` or `asplanned.`. */
  readonly #clientPrefix: RegExp;

  /** `gateway` is the gateway's name in the client's configuration. */
  constructor(gateway: string) {
    if (!/^[\w-]{1,32}$/.test(gateway))
      throw new InputError("The gateway's name must be 1 to 32 letters, digits, _ and -.");
    this.#longest = ROOM_FOR_BOTH - gateway.length;
    this.#clientPrefix = new RegExp(`^(?:mcp[_-]{1,2})?${gateway}(?:__|[_.:/-])`);
  }

  /** It depends on no other tool, so it stays the same when servers come and go. */
  shown(name: string): string {
    const plain = name.replace(/[^\w-]/g, "_");
    if (plain === name && name.length <= this.#longest) return name;
    return `${plain.slice(0, this.#longest - HASH_LENGTH - 1)}_${sha256(name).slice(0, HASH_LENGTH)}`;
  }

  /** By the name that is shown. A tool is left out if it would take a name that another tool has, or would take too. */
  index(functions: readonly FunctionSpec[]): Map<string, FunctionSpec> {
    const claims = new Map<string, FunctionSpec[]>();
    for (const spec of functions) getOrCreate(claims, this.shown(spec.name), () => []).push(spec);
    const index = new Map<string, FunctionSpec>();
    for (const [shown, specs] of claims) {
      const owner = specs.length === 1 ? specs[0] : specs.find(({ name }) => name === shown);
      if (owner) index.set(shown, owner);
    }
    return index;
  }

  /** Gives the function that turns any name that an agent may have seen into the real one. */
  resolver(functions: readonly FunctionSpec[]): (name: string) => string {
    const index = this.index(functions);
    const real = new Set(functions.map(({ name }) => name));
    const find = (name: string): string | undefined => (real.has(name) ? name : index.get(name)?.name);
    return (name) => find(name) ?? find(name.replace(this.#clientPrefix, "")) ?? name;
  }
}
