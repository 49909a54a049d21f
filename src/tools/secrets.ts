import { secretPlaceholder } from "../plan/secret-reference.js";
import { InputError } from "../util/errors.js";
import { dataOrText } from "../util/exact-json.js";
import { jsonEqual, own, type Json } from "../util/json.js";
import { formsOf } from "./secret-forms.js";

/** Hiding anything shorter would mangle ordinary text, and such a value protects nothing. */
const SHORTEST_HIDDEN = 4;

/** Looks secrets up, and keeps the value of each one it has seen out of everything else. */
export class Secrets {
  /** By value. */
  readonly #names = new Map<string, string>();
  /** It has one group for each of `#values`, which are longest first. */
  #pattern: RegExp | undefined;
  #values: string[] = [];
  /** The secrets that are JSON, such as a key file, since a tool's output is parsed. */
  readonly #documents: { name: string; document: Json }[] = [];

  constructor(private readonly given: Readonly<Record<string, string | undefined>> = {}) {
    // A command inherits a proxy's address, and may print it with its password.
    const proxies = Object.keys(process.env).filter(
      (name) => /^\w+_proxy$/i.test(name) && process.env[name]!.includes("@"),
    );
    for (const name of [...Object.keys(given), ...proxies]) this.find(name);
  }

  get areKnown(): boolean {
    return this.#pattern !== undefined;
  }

  /** Whether a tool may print one over several lines, as it would a key file. */
  get maySpanLines(): boolean {
    return this.#documents.length > 0 || this.#values.some((value) => /[\r\n]/.test(value.trim()));
  }

  /** From the configuration's `secrets`, else from the environment. */
  find(name: string): string | undefined {
    const value = own(this.given, name) ?? own(process.env, name);
    if (!value) return undefined;
    if (!this.#names.has(value) && value.length >= SHORTEST_HIDDEN) {
      this.#names.set(value, name);
      const document = dataOrText(value);
      if (typeof document !== "string") this.#documents.push({ name, document });
      this.#values = [...this.#names.keys()].sort((one, other) => other.length - one.length);
      this.#pattern = new RegExp(
        this.#values.map((each) => `(${formsOf(each, SHORTEST_HIDDEN)})`).join("|"),
        "g",
      );
    }
    return value;
  }

  get(name: string): string {
    const value = this.find(name);
    if (value === undefined)
      throw new InputError(`The secret ${name} is not set. Set it in the environment.`);
    return value;
  }

  hideIn(text: string): string {
    if (!this.#pattern) return text;
    return text.replace(this.#pattern, (_, ...groups: unknown[]) =>
      secretPlaceholder(this.#names.get(this.#values.find((_value, index) => groups[index])!)!),
    );
  }

  /** Returns `value` itself if it holds no secret. */
  hide(value: Json): Json {
    if (!this.#pattern) return value;
    if (typeof value === "string") return this.hideIn(value);
    if (typeof value === "number")
      return this.#values.some((each) => each.trim() === String(value)) ? this.hideIn(String(value)) : value;
    if (typeof value !== "object" || value === null) return value;
    const secret = this.#documents.find(({ document }) => jsonEqual(document, value));
    if (secret) return secretPlaceholder(secret.name);
    const entries = Object.entries(value);
    const hidden = entries.map(
      ([key, member]) => [Array.isArray(value) ? key : this.hideIn(key), this.hide(member)] as const,
    );
    if (hidden.every(([key, member], index) => key === entries[index]![0] && member === entries[index]![1]))
      return value;
    return Array.isArray(value) ? hidden.map(([, member]) => member) : Object.fromEntries(hidden);
  }

  appearIn(value: Json): boolean {
    return this.hide(value) !== value;
  }
}
