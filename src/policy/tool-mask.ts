import type { Divergence, Mismatch } from "../divergence/divergence.js";
import type { Json } from "../util/json.js";
import { differences, parseArgumentPath } from "../util/pointer.js";
import { MASKED, maskFields } from "./mask.js";
import type { Rule } from "./rule.js";
import { compileSelector } from "./selector.js";

/** Shorter values would match ordinary words and numbers. */
const SHORTEST_ECHO = 4;

function leavesOf(value: Json | undefined): string[] {
  if (value === undefined || value === null) return [];
  return typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [String(value)];
}

/** Hides one tool's masked fields in what is told about its calls. */
export class ToolMask {
  readonly #fields: ReadonlySet<string>;

  /** It needs no loaded tool. A rule counts whatever its class or condition, and whatever its capability if the tool's is not known. */
  constructor(rules: readonly Rule[], name: string, pin: { capability?: string | undefined } | undefined) {
    const covering = rules.filter(
      ({ fields, tool, capability }) =>
        fields &&
        compileSelector({ tool, capability: pin && capability }).coversTool({
          name,
          capability: pin?.capability,
        }),
    );
    this.#fields = new Set(covering.flatMap(({ fields }) => fields!.map((field) => field.toLowerCase())));
  }

  value<T extends Json | undefined>(value: T): T {
    return (value === undefined ? value : maskFields(value, this.#fields)) as T;
  }

  /** A message, without the masked arguments that it may quote. */
  text<T extends string | undefined>(text: T, args: Json | undefined): T {
    if (text === undefined) return text;
    const hidden = [...differences(args, this.value(args))]
      .flatMap(({ before }) => leavesOf(before))
      .filter((leaf) => leaf.length >= SHORTEST_ECHO);
    return hidden.reduce<string>((shown, leaf) => shown.replaceAll(leaf, MASKED), text) as T;
  }

  get isEmpty(): boolean {
    return this.#fields.size === 0;
  }

  isNamedIn(text: string): boolean {
    return [...this.#fields].some((field) => text.toLowerCase().includes(field));
  }

  divergence({ mismatches, ...divergence }: Divergence): Divergence {
    const { args, message, note, path = "" } = divergence;
    const places = [{ ...divergence, path }, ...(mismatches ?? [])];
    const isQuoted = places.some((place) => this.#hides(place));
    return {
      ...divergence,
      ...this.#values(places[0]!),
      message: isQuoted ? "a value that is masked is outside the plan" : this.text(message, args),
      note: this.text(note, args),
      args: this.value(args),
      mismatches: mismatches?.map((mismatch) => ({ path: mismatch.path, ...this.#values(mismatch) })),
    };
  }

  #isMasked(path: string): boolean {
    return parseArgumentPath(path).some((key) => this.#fields.has(key.toLowerCase()));
  }

  #hides({ path, approved, proposed }: Mismatch): boolean {
    return this.#isMasked(path) || this.value(approved) !== approved || this.value(proposed) !== proposed;
  }

  #values(mismatch: Mismatch): Omit<Mismatch, "path"> {
    const { path, approved, allowed, proposed } = mismatch;
    const hide = (value: Json | undefined): Json | undefined =>
      value !== undefined && this.#isMasked(path) ? MASKED : this.value(value);
    return {
      approved: hide(approved),
      allowed: allowed !== undefined && this.#hides(mismatch) ? MASKED : allowed,
      proposed: hide(proposed),
    };
  }
}
