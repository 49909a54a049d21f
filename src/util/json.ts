import canonicalize from "canonicalize";
import { LIMITS } from "./limits.js";
import { truncate } from "./words.js";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}
export type Path = readonly (string | number)[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads an own property only, so that inherited names such as `constructor` count as absent. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}

export class NotJsonError extends Error {
  readonly path: (string | number)[] = [];
}

/** Copies plain JSON data, and throws for anything that would not survive being stored and read back. */
export function copyJson(value: unknown, depth = 0): Json {
  switch (typeof value) {
    case "boolean":
      return value;
    case "string":
      if (value.isWellFormed()) return value;
      throw new NotJsonError("holds half of a Unicode surrogate pair");
    case "number":
      if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value === 0 ? 0 : value;
      throw new NotJsonError(
        Number.isFinite(value)
          ? "is too large a number to be exact; write it as a string, in quotes"
          : `is ${value}, which is not a finite number`,
      );
    case "object":
      if (value === null) return null;
      if (depth >= LIMITS.nesting)
        throw new NotJsonError(`is nested more than ${LIMITS.nesting} levels deep`);
      return copyContainer(value, depth + 1);
    default:
      throw new NotJsonError(
        `is ${value === undefined ? "undefined" : `a ${typeof value}`}, which is not JSON`,
      );
  }
}

function copyContainer(value: object, depth: number): Json {
  let at: string | number | undefined;
  try {
    if (Array.isArray(value)) {
      const list: Json[] = [];
      for (at = 0; at < value.length; at++) list.push(copyJson(value[at], depth));
      return list;
    }
    const prototype: unknown = Object.getPrototypeOf(value);
    if (prototype !== null && prototype !== Object.prototype && Object.getPrototypeOf(prototype) !== null) {
      throw new NotJsonError(`is a ${value.constructor.name}, which is not JSON`);
    }
    const copy: JsonObject = {};
    for (at of Object.keys(value)) {
      if (at === "__proto__" || !at.isWellFormed()) throw new NotJsonError("is not allowed as a key");
      const member = (value as Record<string, unknown>)[at];
      if (member !== undefined) copy[at] = copyJson(member, depth);
    }
    return copy;
  } catch (error) {
    if (error instanceof NotJsonError && at !== undefined) error.path.unshift(at);
    throw error;
  }
}

export function jsonEqual(left: Json | undefined, right: Json | undefined): boolean {
  if (left === right) return true;
  if (Array.isArray(left)) {
    return (
      Array.isArray(right) &&
      left.length === right.length &&
      left.every((element, index) => jsonEqual(element, right[index]))
    );
  }
  if (!isObject(left) || !isObject(right)) return false;
  const keys = Object.keys(left);
  return (
    keys.length === Object.keys(right).length && keys.every((key) => jsonEqual(left[key], own(right, key)))
  );
}

/** Text that two values share exactly when they are equal, for use as a map key. */
export function keyOf(value: Json | undefined): string {
  if (typeof value === "string") return `${value.length}"${value}`;
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(keyOf).join()}]`;
  const names = Object.keys(value);
  if (names.some((name, index) => index > 0 && name < names[index - 1]!)) names.sort();
  const parts = ["{"];
  for (const name of names) parts.push(keyOf(name), keyOf(value[name]));
  return `${parts.join()}}`;
}

/** The RFC 8785 form. */
export function canonicalJson(value: object): string {
  return canonicalize(value) as string;
}

/** Every string and number in a value. With `keys`, the names of its members too. */
export function* scalarsIn(value: Json | undefined, keys = false): Generator<string | number> {
  if (typeof value === "string" || typeof value === "number") yield value;
  else if (typeof value === "object" && value !== null) {
    if (keys && isObject(value)) yield* Object.keys(value);
    for (const member of Object.values(value)) yield* scalarsIn(member, keys);
  }
}

export function stringsIn(value: Json | undefined): string[] {
  return [...scalarsIn(value)].filter((scalar) => typeof scalar === "string");
}

/** A value as it is quoted in a one-line message. */
export function excerpt(value: Json | undefined, length = 80): string {
  return value === undefined ? "absent" : truncate(JSON.stringify(value), length);
}

/** A string as it is, and any other value as JSON. */
export function textOf(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
