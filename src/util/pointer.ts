import { isObject, own, type Json, type JsonObject, type Path } from "./json.js";

/** The keys behind an argument's name, or behind a JSON Pointer to a nested value. */
export function parseArgumentPath(text: string): string[] {
  if (!text.startsWith("/")) return [text];
  return text
    .slice(1)
    .split("/")
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

export function toPointer(path: Path): string {
  return path.map((key) => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

export function childOf(value: Json | undefined, key: string | number): Json | undefined {
  if (Array.isArray(value)) return /^(0|[1-9]\d*)$/.test(String(key)) ? value[Number(key)] : undefined;
  return isObject(value) ? own(value, String(key)) : undefined;
}

export function valueAt(root: Json | undefined, path: Path): Json | undefined {
  let value = root;
  for (const key of path) value = childOf(value, key);
  return value;
}

/** Sets a value in `root`. Containers on the way are copied, since they may be shared with the plan. */
export function setAt(root: JsonObject, path: readonly string[], value: Json): void {
  const key = path[0]!;
  if (path.length === 1) return void (root[key] = value);
  const child = own(root, key);
  const copy = Array.isArray(child) ? [...child] : isObject(child) ? { ...child } : {};
  setAt(copy as JsonObject, path.slice(1), value);
  root[key] = copy;
}

export interface Difference {
  path: Path;
  before: Json | undefined;
  after: Json | undefined;
}

/** The deepest places where two values differ. Lists of different lengths differ as a whole. */
export function* differences(
  before: Json | undefined,
  after: Json | undefined,
  path: Path = [],
): Generator<Difference> {
  if (before === after) return;
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    for (const [index, element] of before.entries())
      yield* differences(element, after[index], [...path, index]);
  } else if (isObject(before) && isObject(after)) {
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      yield* differences(own(before, key), own(after, key), [...path, key]);
    }
  } else yield { path, before, after };
}
