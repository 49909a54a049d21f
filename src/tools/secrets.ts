import { secretPlaceholder } from "../plan/secret-reference.js";
import { InputError } from "../util/errors.js";
import { own, type Json } from "../util/json.js";

/** Hiding anything shorter would mangle ordinary text, and such a value protects nothing. */
const SHORTEST_HIDDEN = 4;

/** The forms in which a tool is likely to echo a value. */
function formsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  // Inside longer base64 text, such as a Basic credential, the value may start at any of three offsets.
  const embedded = [0, 1, 2].map((skip) =>
    bytes.subarray(skip, skip + Math.floor((bytes.length - skip) / 3) * 3).toString("base64"),
  );
  const encoded = [bytes.toString("base64"), bytes.toString("base64url"), bytes.toString("hex"), ...embedded];
  const escaped = [
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
    new URLSearchParams({ "": value }).toString().slice(1),
  ];
  return [value, value.trim(), ...escaped, ...encoded.filter((form) => form.length >= 8)];
}

/** Looks secrets up, and keeps the value of each one it has seen out of everything else. */
export class Secrets {
  readonly #names = new Map<string, string>();
  #pattern: RegExp | undefined;

  constructor(private readonly given: Readonly<Record<string, string | undefined>> = {}) {
    for (const name of Object.keys(given)) this.find(name);
  }

  get areKnown(): boolean {
    return this.#pattern !== undefined;
  }

  /** From the configuration's `secrets`, else from the environment. */
  find(name: string): string | undefined {
    const value = own(this.given, name) ?? own(process.env, name);
    if (!value) return undefined;
    if (!this.#names.has(value) && value.length >= SHORTEST_HIDDEN) {
      for (const form of formsOf(value)) if (form.length >= SHORTEST_HIDDEN) this.#names.set(form, name);
      const forms = [...this.#names.keys()].sort((one, other) => other.length - one.length);
      this.#pattern = new RegExp(
        forms.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"),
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
    return this.#pattern
      ? text.replace(this.#pattern, (form) => secretPlaceholder(this.#names.get(form)!))
      : text;
  }

  /** Returns `value` itself if it holds no secret. */
  hide(value: Json): Json {
    if (!this.#pattern) return value;
    if (typeof value === "string") return this.hideIn(value);
    if (typeof value === "number") return this.#names.has(String(value)) ? this.hideIn(String(value)) : value;
    if (typeof value !== "object" || value === null) return value;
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
