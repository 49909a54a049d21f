import { schemasAt } from "../plan/json-schema.js";
import { InputError, messageOf, NothingHappenedError } from "../util/errors.js";
import { isObject, own, stringsIn, textOf, type Json, type JsonObject } from "../util/json.js";
import { valueAt } from "../util/pointer.js";
import type { Settings } from "./declared-facts.js";
import { mapValues, settingText } from "./source-support.js";
import type { SourceContext } from "./tool-source.js";

/** What placeholders can see. `result` is there for an undo. */
export type Values = { args: JsonObject; result?: Json };

// `{{.State}}`, `{}` and `{a: .b}` belong to other languages and are left alone. `\{name}` is literal.
const PLACEHOLDER = /(?<!\{)(\\?)\{([A-Za-z_][\w-]*(?:\.[\w-]+)*)\}/g;

export function placeholdersIn(template: Json | undefined): string[] {
  return [...stringsIn(template)].flatMap((text) =>
    [...text.matchAll(PLACEHOLDER)].filter(([, escape]) => !escape).map(([, , name]) => name!),
  );
}

/** The placeholder's name, when the text is nothing else. */
function solePlaceholder(text: string): string | undefined {
  return placeholdersIn(text).find((name) => text === `{${name}}`);
}

function pathOf(name: string): string[] {
  const path = name.split(".");
  return path[0] === "result" || (path[0] === "args" && path.length > 1) ? path : ["args", ...path];
}

export function usesResult(template: Json): boolean {
  return placeholdersIn(template).some((name) => pathOf(name)[0] === "result");
}

export function valueOf(name: string, values: Values): Json | undefined {
  return valueAt(values as JsonObject, pathOf(name));
}

/** Fills placeholders in one pass, so that a value is never read as a template. */
export function fillText(
  text: string,
  values: Values,
  encode: (value: Json, name: string) => string = textOf,
): string {
  return text.replace(PLACEHOLDER, (whole, escape: string, name: string) => {
    if (escape) return whole.slice(1);
    const value = valueOf(name, values);
    if (value == null) throw new NothingHappenedError(`{${name}} has no value, so nothing was sent`);
    return encode(value, name);
  });
}

/**
 * Fills a JSON template. A placeholder on its own keeps its value's type. An absent argument is left out;
 * an absent part of the result is an error, since an undo without it would act on something else.
 */
export function fillJson(template: Json, values: Values): Json | undefined {
  if (Array.isArray(template)) return fillList(template, values);
  if (isObject(template)) {
    const members = Object.entries(mapValues(template, (part) => fillJson(part, values)));
    return Object.fromEntries(members.filter(([, part]) => part !== undefined)) as JsonObject;
  }
  if (typeof template !== "string") return template;
  const name = solePlaceholder(template);
  if (name !== undefined && pathOf(name)[0] === "args") return valueOf(name, values);
  const part = name === undefined ? undefined : valueOf(name, values);
  if (part != null) return part;
  return lacksArgument(template, values) ? undefined : fillText(template, values);
}

/** A service may read a list by position, so no argument may move up into the place of an absent one. */
function fillList(template: Json[], values: Values): Json[] {
  const parts = template.map((part) => fillJson(part, values));
  const gap = parts.indexOf(undefined);
  const isMoved = (part: Json, at: number): boolean =>
    at > gap && parts[at] !== undefined && placeholdersIn(part).length > 0;
  if (gap < 0 || !template.some(isMoved)) return parts.filter((part) => part !== undefined);
  const message = `{${placeholdersIn(template[gap])[0]}} has no value, and a later one would take its place in the list. Give it one, or a default`;
  throw new NothingHappenedError(message, { retry: false });
}

/** Whether the text is left out, for want of the optional arguments that it names. A value that was signed never goes with it. */
export function lacksArgument(text: string, values: Values): boolean {
  const names = placeholdersIn(text);
  const absent = names.filter((name) => pathOf(name)[0] === "args" && valueOf(name, values) == null);
  if (absent.length === 0 || absent.length === names.length) return absent.length > 0;
  const message = `{${absent[0]}} has no value, and stands in one text with a value that must be sent. Give it one, or a default`;
  throw new NothingHappenedError(message, { retry: false });
}

/** Fills variables, headers or query parameters, without those whose argument is absent. */
export function fillSettings(
  settings: Settings | undefined,
  values: Values,
  source: SourceContext,
): [name: string, value: Json][] {
  return Object.entries(settings ?? {}).flatMap(([name, setting]): [string, Json][] => {
    try {
      const value = typeof setting === "object" ? settingText(setting, source) : fillJson(setting, values);
      return value == null ? [] : [[name, value]];
    } catch (cause) {
      throw cause instanceof NothingHappenedError
        ? cause
        : new NothingHappenedError(messageOf(cause), { cause });
    }
  });
}

/** The placeholders that one tool's templates may use. */
export class Placeholders {
  readonly #isUndo: boolean;

  constructor(
    private readonly tool: string,
    private readonly input: JsonObject,
    isUndo = false,
  ) {
    this.#isUndo = isUndo;
  }

  fault(message: string): InputError {
    return new InputError(`Tool ${this.tool}${this.#isUndo ? ", undo" : ""}: ${message}`);
  }

  check(template: Json | undefined): void {
    for (const name of placeholdersIn(template)) {
      const [root, argument] = pathOf(name);
      if (root === "result" ? this.#isUndo : schemasAt(this.input, [argument!]).length > 0) continue;
      throw this.fault(
        root === "result"
          ? `only an undo can use {${name}}; an argument of that name is {args.${name}}`
          : `{${name}} is not an argument. Add it to input, or write \\{${name}} for the text itself`,
      );
    }
  }

  /** Whether a call may come without this value. */
  isOptional(name: string): boolean {
    const [root, argument] = pathOf(name);
    if (root === "result") return false;
    return !schemasAt(this.input, []).some(
      ({ required, properties }) =>
        (Array.isArray(required) && required.includes(argument!)) ||
        valueAt(properties, [argument!, "default"]) !== undefined,
    );
  }

  /** Whether the schema itself limits the value to a list, a pattern or a number. */
  isConfined(name: string): boolean {
    const [root, ...path] = pathOf(name);
    const [schema] = root === "args" ? schemasAt(this.input, path) : [];
    const { type, pattern } = schema ?? {};
    return (
      own(schema, "enum") !== undefined ||
      (typeof pattern === "string" && /^\^.*\$$/.test(pattern)) ||
      type === "integer" ||
      type === "number"
    );
  }
}
