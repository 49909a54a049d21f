import { isObject, own, textOf, type Json, type JsonObject } from "../../util/json.js";
import { childOf } from "../../util/pointer.js";
import type { RequestConfig } from "../http/config.js";
import { isSafeMethod } from "../http/request.js";
import type { OpenApiConfig } from "./config.js";
import { follow, listAt, UnsupportedError, type Operation } from "./document.js";
import { chooseMediaType } from "./media-type.js";
import { schemaConverter } from "./schema.js";

const SEPARATORS: Record<string, string> = { form: ",", spaceDelimited: " ", pipeDelimited: "|" };
/** These are the operator's and the executor's to set, never a caller's. */
const RESERVED_HEADERS = ["accept", "content-type", "authorization", "cookie", "host", "idempotency-key"];
/** A JSON Patch is a list, though a document may give one schema for all kinds of patch. */
const JSON_PATCH = { type: "array", items: { type: "object", required: ["op", "path"] } };
const SHAPED = ["properties", "additionalProperties", "items", "enum", "allOf", "anyOf", "oneOf"];
const DEEPEST = 4;
const ARGUMENT_NAME = /^[A-Za-z_][\w-]*$/;
/** What an object's schema may say if its properties are to be arguments in their own right. */
const PLAIN_OBJECT = /^(?:type|properties|required|title|description|additionalProperties)$/;

function plainName(name: string): string {
  return name
    .replace(/\]/g, "")
    .replace(/[^\w-]+/g, "_")
    .replace(/^(?=[\d-])/, "_");
}

/** Whether the schema, or one that it is combined from, is of this type. */
function mayBe(type: "array" | "object", document: JsonObject, given: Json | undefined, depth = 0): boolean {
  const schema = follow(document, given);
  const parts = depth < DEEPEST ? ["allOf", "anyOf", "oneOf"].flatMap((key) => listAt(schema[key])) : [];
  return (
    [schema.type ?? (schema.items && "array")].flat().includes(type) ||
    parts.some((part) => mayBe(type, document, part, depth + 1))
  );
}

function shapeOf(document: JsonObject, parameter: JsonObject): "value" | "list" | "object" {
  const types = [follow(document, parameter.schema).type].flat();
  if (parameter.content || types.includes("object")) return "object";
  if (mayBe("array", document, parameter.schema)) return "list";
  // A query can hold either form of a value that may be an object.
  return parameter.in !== "query" && mayBe("object", document, parameter.schema) ? "object" : "value";
}

function isFreeForm(field: JsonObject): boolean {
  return [undefined, "object"].includes(field.type as string) && !SHAPED.some((key) => field[key]);
}

/** An operation as an HTTP tool's schema and request. Throws UnsupportedError. */
export function importOperation(
  document: JsonObject,
  operation: Operation,
  config: OpenApiConfig,
  contentType: string | undefined,
): { input: JsonObject; request: RequestConfig } {
  const properties: JsonObject = {};
  const requiredNames: string[] = [];
  const definitions: JsonObject = {};
  const convert = schemaConverter(document, definitions);
  const [base, baseQuery] = (config.baseUrl ?? serverOf(operation)).split(/\?(.*)/s);
  const url = base!.replace(/\/+$/, "");
  const headers = { ...config.headers };
  const query = { ...config.query };
  const request: RequestConfig = { method: operation.method, url, headers, query };

  /** Gives the argument's placeholder. */
  function addArgument({ name, schema = {}, description: given, required }: JsonObject): string {
    let argument = plainName(name as string);
    const rivals = names.filter((other) => other !== name && plainName(other) === argument);
    // A parameter keeps its own name, whichever comes first.
    while (argument in properties || rivals.includes(argument)) argument += "_";
    const description =
      rivals.length > 0 ? `Sent as ${name as string}. ${textOf(given ?? "")}`.trim() : given;
    const converted = convert(schema);
    properties[argument] = description && isObject(converted) ? { ...converted, description } : converted;
    if (required === true) requiredNames.push(argument);
    return `{args.${argument}}`;
  }

  /** How a query parameter or a form field is written. */
  function addStyle(
    name: string,
    { style = "form", explode = style === "form" }: JsonObject,
    isList: boolean,
  ): void {
    const separator = isList && !explode ? own(SEPARATORS, style as string) : undefined;
    if (separator) (request.separators ??= {})[name] = separator;
    if (style === "deepObject") (request.styles ??= {})[name] = "brackets";
  }

  function addParameter(parameter: JsonObject): void {
    const { in: place, style } = parameter;
    const name = parameter.name as string;
    const shape = shapeOf(document, parameter);
    const taken = place === "query" ? Object.keys(query) : [...RESERVED_HEADERS, ...Object.keys(headers)];
    if (taken.some((each) => each.toLowerCase() === name.toLowerCase())) return;
    if (place === "header" && shape === "value") headers[name] = addArgument(parameter);
    else if (place === "query" && (shape !== "object" || style === "deepObject")) {
      query[name] = addArgument(parameter);
      addStyle(name, parameter, shape === "list");
    } else if (parameter.required === true) {
      throw new UnsupportedError(`its ${place as string} parameter ${name} has a form that cannot be sent`);
    }
  }

  function addFormStyles({ properties: fields }: JsonObject, encodings: JsonObject): void {
    for (const name of new Set([...Object.keys(encodings), ...Object.keys(isObject(fields) ? fields : {})])) {
      const given = follow(document, own(encodings, name));
      const field = follow(document, childOf(fields, name));
      const isStyled = given.style !== undefined || given.explode !== undefined;
      if (isStyled && given.style !== "deepObject" && field.type === "object")
        throw new UnsupportedError(`its form field ${name} is an object in a style that cannot be sent`);
      // With no style, the specification sends an object as JSON. One with named members is often meant as name[key].
      const isJson =
        typeof given.contentType === "string" ? /[/+]json\b/.test(given.contentType) : isFreeForm(field);
      if (!isStyled && isJson) (request.styles ??= {})[name] = "json";
      else if (!isStyled && field.type === "array" && isFreeForm(follow(document, field.items)))
        (request.styles ??= {})[name] = "jsonEach";
      else addStyle(name, given, mayBe("array", document, field));
    }
  }

  function addBody({ content, required = false }: JsonObject): void {
    const types = isObject(content) ? Object.keys(content) : [];
    if (types.length === 0) return;
    const { key, type, encoding } = chooseMediaType(types, contentType);
    request.encoding = encoding;
    headers["Content-Type"] = type;

    const media = follow(document, (content as JsonObject)[key]);
    const isPatch = /\/json-patch\b/i.test(type) && shapeOf(document, media) !== "list";
    const schema = isPatch ? JSON_PATCH : (media.schema ?? {});
    if (encoding === "form") addFormStyles(follow(document, schema), follow(document, media.encoding));
    const object = convert(follow(document, schema)) as JsonObject;
    const fields = Object.entries(isObject(object.properties) ? object.properties : {});
    const isPlain =
      fields.length > 0 &&
      !object.additionalProperties &&
      Object.keys(object).every((key) => PLAIN_OBJECT.test(key)) &&
      fields.every(([name]) => ARGUMENT_NAME.test(name) && !(name in properties));
    if (!isPlain) {
      request.body = addArgument({ name: "body", schema, required });
      return;
    }
    // Fields become arguments, so that a plan can bound each one by name.
    const body: Record<string, Json> = {};
    for (const [name, field] of fields) {
      properties[name] = field;
      if (listAt(object.required).includes(name)) requiredNames.push(name);
      body[name] = `{args.${name}}`;
    }
    request.body = body;
  }

  const parameters = new Map(
    operation.parameters
      .map((entry) => follow(document, entry))
      .map((parameter) => [JSON.stringify([parameter.in, parameter.name]), parameter]),
  );
  const names = Array.from(parameters.values(), ({ name }) => name as string);
  // Documents add a fragment to describe one path twice. It is never sent.
  request.url += operation.path.split("#")[0]!.replace(/\{([^{}]*)\}/g, (_, name: string) => {
    const parameter = parameters.get(JSON.stringify(["path", name]));
    if (
      !parameter ||
      (parameter.style ?? "simple") !== "simple" ||
      shapeOf(document, parameter) !== "value"
    ) {
      throw new UnsupportedError(`its path parameter ${name} is not declared as one plain value`);
    }
    return addArgument({ ...parameter, required: true });
  });
  if (baseQuery) request.url += `${request.url.includes("?") ? "&" : "?"}${baseQuery}`;
  for (const parameter of parameters.values()) if (parameter.in !== "path") addParameter(parameter);
  if (!isSafeMethod(operation.method)) addBody(follow(document, operation.definition.requestBody));
  if (contentType !== undefined && !request.encoding)
    throw new UnsupportedError("it has no body for contentType");

  const input = { type: "object", properties, required: requiredNames, additionalProperties: false };
  return { input: Object.keys(definitions).length > 0 ? { ...input, $defs: definitions } : input, request };
}

/** With several servers, such as a sandbox and production, the choice is the operator's. */
function serverOf({ definition }: Operation): string {
  const [server, ...others] = listAt(definition.servers);
  const url = isObject(server) ? server.url : undefined;
  if (others.length === 0 && typeof url === "string" && /^https?:\/\/[^{]+$/.test(url)) return url;
  throw new UnsupportedError("the document does not name exactly one server for it; set baseUrl");
}
