import { readSource, readText } from "../../plan/source-file.js";
import { InputError } from "../../util/errors.js";
import { isObject, type Json, type JsonObject } from "../../util/json.js";
import { parseArgumentPath, valueAt } from "../../util/pointer.js";
import { METHODS } from "../http/config.js";

/** Why an operation cannot be a tool. */
export class UnsupportedError extends Error {}

export interface Operation {
  /** Its operationId, or else its route. */
  id: string;
  /** Such as `GET /orders/{id}`. */
  route: string;
  method: (typeof METHODS)[number];
  path: string;
  definition: JsonObject;
  /** The path's parameters, then the operation's own. */
  parameters: Json[];
}

export function listAt(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export async function readDocument(file: string): Promise<JsonObject> {
  // Published documents run to megabytes, which the YAML parser takes seconds over.
  const root = await readText(file)
    .then((text): unknown => JSON.parse(text))
    .catch(async () => (await readSource(file)).value);
  if (isObject(root) && /^"?3\b/.test(JSON.stringify(root.openapi) ?? "")) return root;
  const isSwagger = isObject(root) && "swagger" in root;
  throw new InputError(
    `${file} is ${isSwagger ? "Swagger 2; convert it to" : "not a document in"} OpenAPI 3`,
  );
}

export function targetOf(document: JsonObject, reference: string): Json {
  const found = reference.startsWith("#/")
    ? valueAt(document, parseArgumentPath(decodeURIComponent(reference.slice(1))))
    : undefined;
  if (found === undefined) throw new UnsupportedError(`${reference} is not in the document; bundle it first`);
  return found;
}

/** The object that a value is, or refers to. */
export function follow(document: JsonObject, value: Json | undefined): JsonObject {
  const seen = new Set<string>();
  while (isObject(value) && typeof value.$ref === "string") {
    if (seen.has(value.$ref)) throw new UnsupportedError(`${value.$ref} refers to itself`);
    seen.add(value.$ref);
    value = targetOf(document, value.$ref);
  }
  return isObject(value) ? value : {};
}

export function operationsOf(document: JsonObject): Operation[] {
  return Object.entries(follow(document, document.paths)).flatMap(([path, entry]) => {
    const isLocal = isObject(entry) && typeof entry.$ref === "string" && entry.$ref.startsWith("#/");
    const pathItem = isLocal ? follow(document, entry) : entry;
    if (!isObject(pathItem) || !path.startsWith("/")) return [];
    return METHODS.flatMap((method) => {
      const own = pathItem[method.toLowerCase()];
      if (!isObject(own)) return [];
      const route = `${method} ${path}`;
      const id = typeof own.operationId === "string" ? own.operationId : route;
      const parameters = [...listAt(pathItem.parameters), ...listAt(own.parameters)];
      const definition = { servers: pathItem.servers ?? document.servers ?? [], ...own };
      return { id, route, method, path, definition, parameters };
    });
  });
}
