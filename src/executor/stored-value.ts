import { types } from "node:util";
import { unstored } from "../plan/unstored-text.js";
import { Lines } from "../tools/lines.js";
import { mapValues } from "../tools/source-support.js";
import { isObject, type Json, type JsonObject } from "../util/json.js";
import { LIMITS } from "../util/limits.js";

const DEEPEST_RESULT = 500;
/** The most characters of JSON for one that is counted: an escape takes 6, and a number with its comma 26. */
const MOST_GROWTH = 32;
const TOO_LARGE = `it is larger than ${LIMITS.resultBytes >> 20} MB`;

/** Hides what a mask could no longer find by its key once it is stored. */
export interface Concealer {
  errorText(text: string): string;
  pairValue(key: Json, value: Json): Json;
  /** The text with its hidden parts taken out. */
  text(text: string): string;
}

function nameOf(value: object): string {
  const { constructor, [Symbol.toStringTag]: tag } = value as { [Symbol.toStringTag]?: unknown };
  return typeof tag === "string" ? tag : constructor?.name || "object";
}

/** Its content comes later, or can be read only once. */
function isPending(value: object): boolean {
  const { then, next } = value as { then?: unknown; next?: unknown };
  return (
    typeof then === "function" ||
    Symbol.asyncIterator in value ||
    (typeof next === "function" && Symbol.iterator in value)
  );
}

/** Whether an object that came out empty has content that JSON does not see. */
function hidesContent(value: object): boolean {
  const isCollection = types.isMap(value) || types.isSet(value) || value instanceof Headers;
  const prototype: unknown = Object.getPrototypeOf(value);
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  const isData = (key: string): boolean =>
    !["function", "undefined"].includes(typeof Reflect.get(value, key));
  return (
    Object.getOwnPropertyNames(value).some(isData) ||
    (!isCollection && (Symbol.iterator in value || !isPlain))
  );
}

/** The names under which a program would find data in it, with those that it inherits or does not list. */
function* fieldNamesOf(value: object): Generator<string> {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === null) return;
  for (const [name, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(value)))
    if (descriptor.get || !["function", "undefined"].includes(typeof descriptor.value)) yield name;
  yield* fieldNamesOf(prototype);
}

function withTexts(value: Json, change: (text: string) => string): Json {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((each) => withTexts(each, change));
  return isObject(value) ? mapValues(value, (each) => withTexts(each, change)) : value;
}

/** Copies a value as JSON would, except that nothing with content becomes `null` or `{}`. */
export class JsonCopier {
  /** Whether a concealer would have been asked. */
  needsConcealer = false;
  readonly #parents: object[] = [];
  /** Never more than the length of the JSON so far. */
  #size = 0;

  constructor(private readonly concealer?: Concealer) {}

  /** Throws if the value is circular, too deep or too large. */
  copy(value: unknown): Json {
    const stored = this.#copy(value) ?? null;
    if (this.#size * MOST_GROWTH > LIMITS.resultBytes && JSON.stringify(stored).length > LIMITS.resultBytes)
      throw new Error(TOO_LARGE);
    return stored;
  }

  #copy(value: unknown, mayConvert = true): Json | undefined {
    this.#size += typeof value === "string" ? value.length + 1 : 1;
    if (this.#size > LIMITS.resultBytes) this.#fail(TOO_LARGE);
    switch (typeof value) {
      case "string":
      case "boolean":
      case "undefined":
        return value;
      case "number":
        return Number.isFinite(value) ? value + 0 : String(value);
      case "object":
        return value && this.#copyObject(value, mayConvert);
      case "function":
        return unstored("Function");
      default:
        return this.#copy((value as bigint | symbol).toString());
    }
  }

  #copyObject(value: object, mayConvert: boolean): Json | undefined {
    if (value instanceof Lines) {
      this.needsConcealer = true;
      return this.#copy(new Lines(this.concealer?.text(value.text) ?? value.text).toJSON());
    }
    if (types.isUint8Array(value)) {
      this.needsConcealer = true;
      const text = this.concealer && new TextDecoder().decode(value);
      const shown = text && this.concealer!.text(text);
      if (shown !== text) return this.#copy(shown);
    }
    const { toJSON } = value as { toJSON?: unknown };
    if (mayConvert && typeof toJSON === "function") {
      const converted: unknown = toJSON.call(value, "");
      return this.#copy(converted === null && types.isDate(value) ? "Invalid Date" : converted, false);
    }
    if (this.#parents.push(value) > DEEPEST_RESULT)
      this.#fail(`it is nested more than ${DEEPEST_RESULT} levels deep`);
    let copy: Json | undefined;
    if (Array.isArray(value)) copy = this.#list(value);
    else if (Object.getPrototypeOf(value) === Object.prototype && !isPending(value))
      copy = this.#members(value);
    else copy = this.#instance(value);
    this.#parents.pop();
    const isEmpty =
      typeof copy === "object" && copy !== null && !Array.isArray(value) && Object.keys(copy).length === 0;
    return isEmpty && hidesContent(value) ? this.#copy(unstored(nameOf(value))) : copy;
  }

  #list(elements: readonly unknown[]): Json[] {
    const list: Json[] = [];
    for (const element of elements) list.push(this.#copy(element) ?? null);
    return list;
  }

  #members(value: object): JsonObject {
    const copy: JsonObject = {};
    for (const key of Object.keys(value)) {
      const given = (value as Record<string, unknown>)[key];
      // A method is not data.
      const member = given === undefined || typeof given === "function" ? undefined : this.#copy(given);
      if (member === undefined) continue;
      this.#size += key.length;
      if (key !== "__proto__") copy[key] = member;
      else
        Object.defineProperty(copy, key, {
          value: member,
          enumerable: true,
          writable: true,
          configurable: true,
        });
    }
    return copy;
  }

  #instance(value: object): Json | undefined {
    const withFields = (key: string, content: Json): Json =>
      Object.keys(value).length > 0 ? { ...this.#members(value), [key]: content } : content;
    if (types.isSet(value)) return withFields("entries", this.#list([...value]));
    if (types.isMap(value)) return withFields("entries", this.#map(value));
    if (value instanceof Headers) return this.#map(new Map(value));
    if (types.isBoxedPrimitive(value)) return this.#copy(value.valueOf());
    if (types.isRegExp(value)) return this.#copy(String(value));
    if (value instanceof Error || types.isNativeError(value)) {
      this.needsConcealer = true;
      const text = `${value.name}: ${value.message}`;
      const copy = withFields("message", this.#copy(text)!);
      // Its other fields, such as Postgres's `detail`, are written as its message is.
      return this.concealer ? withTexts(copy, (each) => this.concealer!.errorText(each)) : copy;
    }
    return isPending(value) ? this.#copy(unstored(nameOf(value))) : this.#fields(value);
  }

  /** A getter is not called, since it may load something or give away what its class keeps private. */
  #fields(value: object): JsonObject {
    const fields = this.#members(value);
    if (Object.keys(fields).length === 0 || ArrayBuffer.isView(value)) return fields;
    for (const name of fieldNamesOf(value))
      if (!Object.prototype.propertyIsEnumerable.call(value, name)) fields[name] = unstored("hidden field");
    return fields;
  }

  #map(map: ReadonlyMap<unknown, unknown>): Json {
    const keys = [...map.keys()];
    const areNames = keys.every((key) => ["string", "number", "bigint"].includes(typeof key));
    // An object would lose a member that is a function.
    const hasFunctions = [...map.values()].some((value) => typeof value === "function");
    if (areNames && !hasFunctions && new Set(keys.map(String)).size === keys.length)
      return this.#members(
        Object.fromEntries(Array.from(map, ([key, value]) => [String(key), value ?? null])),
      );
    this.needsConcealer = true;
    const pairs = this.#list([...map]) as [Json, Json][];
    return pairs.map(([key, value]) => [key, this.concealer ? this.concealer.pairValue(key, value) : value]);
  }

  /** A cycle shows itself by passing a limit, so that other values need no check for one. */
  #fail(reason: string): never {
    throw new Error(new Set(this.#parents).size < this.#parents.length ? "it is circular" : reason);
  }
}
