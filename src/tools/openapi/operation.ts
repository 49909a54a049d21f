import { isObject, own, type Json, type JsonObject } from "../../util/json.js";
import type { RequestConfig } from "../http/config.js";
import { isSafeMethod } from "../http/request.js";
import type { OpenApiConfig } from "./config.js";
import { listAt, UnsupportedError, type ApiDocument, type Operation } from "./document.js";
import { SchemaConverter } from "./schema.js";

const SEPARATORS: Record<string, string> = { form: ",", spaceDelimited: " ", pipeDelimited: "|" };
/** These are the operator's and the executor's to set, never a caller's. */
const RESERVED_HEADERS = ["accept", "content-type", "authorization", "cookie", "host", "idempotency-key"];
const ENCODINGS = [
  [/^application\/([\w.-]+\+)?json\b/, "json"],
  [/^application\/x-www-form-urlencoded\b/, "form"],
  [/^text\//, "text"],
] as const;
const ARGUMENT_NAME = /^[A-Za-z_][\w-]*$/;
/** What an object's schema may say if its properties are to be arguments in their own right. */
const PLAIN_OBJECT = /^(?:type|properties|required|title|description|additionalProperties)$/;

/** An operation as an HTTP tool's schema and request. Throws UnsupportedError. */
export class ImportedOperation {
  readonly input: JsonObject;
  readonly request: RequestConfig;
  readonly #properties: JsonObject = {};
  readonly #required: string[] = [];
  readonly #document: ApiDocument;
  readonly #converter: SchemaConverter;

  constructor(document: ApiDocument, operation: Operation, config: OpenApiConfig) {
    this.#document = document;
    this.#converter = new SchemaConverter(document);
    const baseUrl = (config.baseUrl ?? serverOf(operation)).replace(/\/+$/, "");
    const { headers, query } = config;
    this.request = { method: operation.method, url: baseUrl, headers: { ...headers }, query: { ...query } };

    const parameters = new Map(
      operation.parameters
        .map((entry) => document.follow(entry))
        .map((parameter) => [JSON.stringify([parameter.in, parameter.name]), parameter]),
    );
    // Documents add a fragment to describe one path twice. It is never sent.
    this.request.url += operation.path.split("#")[0]!.replace(/\{([^{}]*)\}/g, (_, name: string) => {
      const parameter = parameters.get(JSON.stringify(["path", name]));
      if (!parameter || (parameter.style ?? "simple") !== "simple" || this.#shapeOf(parameter) !== "value") {
        throw new UnsupportedError(`its path parameter ${name} is not declared as one plain value`);
      }
      return this.#addArgument({ ...parameter, required: true });
    });
    for (const parameter of parameters.values()) if (parameter.in !== "path") this.#addParameter(parameter);
    if (!isSafeMethod(operation.method)) this.#addBody(document.follow(operation.definition.requestBody));

    const { definitions } = this.#converter;
    this.input = {
      type: "object",
      properties: this.#properties,
      required: this.#required,
      additionalProperties: false,
      ...(Object.keys(definitions).length > 0 && { $defs: definitions }),
    };
  }

  #shapeOf(parameter: JsonObject): "value" | "list" | "object" {
    const types = [this.#document.follow(parameter.schema).type].flat();
    return parameter.content || types.includes("object")
      ? "object"
      : types.includes("array")
        ? "list"
        : "value";
  }

  /** Gives the argument's placeholder. */
  #addArgument({ name, schema = {}, description, required }: JsonObject): string {
    let argument = (name as string)
      .replace(/\]/g, "")
      .replace(/[^\w-]+/g, "_")
      .replace(/^(?=[\d-])/, "_");
    while (argument in this.#properties) argument += "_";
    const converted = this.#converter.convert(schema);
    this.#properties[argument] =
      description && isObject(converted) ? { ...converted, description } : converted;
    if (required === true) this.#required.push(argument);
    return `{args.${argument}}`;
  }

  #addParameter(parameter: JsonObject): void {
    const { in: place, style = "form", explode = style === "form" } = parameter;
    const name = parameter.name as string;
    const { headers, query } = this.request;
    const shape = this.#shapeOf(parameter);
    const taken = place === "query" ? Object.keys(query!) : [...RESERVED_HEADERS, ...Object.keys(headers!)];
    if (taken.some((each) => each.toLowerCase() === name.toLowerCase())) return;
    if (place === "header" && shape === "value") headers![name] = this.#addArgument(parameter);
    else if (place === "query" && (shape !== "object" || style === "deepObject")) {
      query![name] = this.#addArgument(parameter);
      const separator = shape === "list" && !explode ? own(SEPARATORS, style as string) : undefined;
      if (separator) (this.request.separators ??= {})[name] = separator;
    } else if (parameter.required === true) {
      throw new UnsupportedError(`its ${place as string} parameter ${name} has a form that cannot be sent`);
    }
  }

  #addBody({ content, required = false }: JsonObject): void {
    const types = isObject(content) ? Object.keys(content) : [];
    if (types.length === 0) return;
    const [match] = ENCODINGS.flatMap(([pattern, encoding]) =>
      types.filter((type) => pattern.test(type)).map((type) => ({ type, encoding })),
    );
    if (!match) throw new UnsupportedError(`its body is ${types.join(" or ")}, not JSON, a form or text`);
    this.request.encoding = match.encoding;
    this.request.headers!["Content-Type"] = match.type;

    const { schema = {} } = this.#document.follow((content as JsonObject)[match.type]);
    const object = this.#converter.convert(this.#document.follow(schema)) as JsonObject;
    const fields = Object.entries(isObject(object.properties) ? object.properties : {});
    const isPlain =
      fields.length > 0 &&
      !object.additionalProperties &&
      Object.keys(object).every((key) => PLAIN_OBJECT.test(key)) &&
      fields.every(([name]) => ARGUMENT_NAME.test(name) && !(name in this.#properties));
    if (!isPlain) {
      this.request.body = this.#addArgument({ name: "body", schema, required });
      return;
    }
    // Fields become arguments, so that a plan can bound each one by name.
    const body: Record<string, Json> = {};
    for (const [name, field] of fields) {
      this.#properties[name] = field;
      if (listAt(object.required).includes(name)) this.#required.push(name);
      body[name] = `{args.${name}}`;
    }
    this.request.body = body;
  }
}

/** With several servers, such as a sandbox and production, the choice is the operator's. */
function serverOf({ definition }: Operation): string {
  const [server, ...others] = listAt(definition.servers);
  const url = isObject(server) ? server.url : undefined;
  if (others.length === 0 && typeof url === "string" && /^https?:\/\/[^{]+$/.test(url)) return url;
  throw new UnsupportedError("the document does not name exactly one server for it; set baseUrl");
}
