import { NothingHappenedError } from "../../util/errors.js";
import { excerpt, isObject, own, textOf, type Json } from "../../util/json.js";
import type { ToolContext } from "../define-tool.js";
import {
  fillJson,
  fillSettings,
  fillText,
  placeholdersIn,
  type Placeholders,
  type Values,
} from "../template.js";
import type { SourceContext } from "../tool-source.js";
import { charsetOf } from "./charset.js";
import type { RequestConfig } from "./config.js";
import { pairsOf } from "./form.js";

export interface HttpRequest {
  method: string;
  url: URL;
  headers: Headers;
  body: string | undefined;
  /** Names the request in messages. It holds no argument values, so it cannot leak a URL-encoded secret. */
  label: string;
}

const CONTENT_TYPES = {
  json: "application/json",
  form: "application/x-www-form-urlencoded",
  text: "text/plain; charset=utf-8",
};

export function isSafeMethod(method = "GET"): boolean {
  return method === "GET" || method === "HEAD";
}

/** Refuses a request in which a value could choose the host, or that could never be sent. */
export function checkRequest(config: RequestConfig, placeholders: Placeholders): void {
  const { method, url, query = {}, headers = {}, body } = config;
  placeholders.check([url, query, headers, body ?? null] as Json);
  const origin = /^https?:\/\/[^/?#]*/i.exec(url)![0];
  if (placeholdersIn(origin).length > 0) throw placeholders.fault("no argument may choose the host of url");
  if (!URL.canParse(origin) || url.includes("#"))
    throw placeholders.fault(`${excerpt(url)} is not an address`);
  if (origin.includes("@"))
    throw placeholders.fault("credentials go in headers as { secret: NAME }, not in url");
  const optional = placeholdersIn(url).find((name) => placeholders.isOptional(name));
  if (optional)
    throw placeholders.fault(`{${optional}} may be absent. Require it, or move it from url to query`);
  if (body !== undefined && isSafeMethod(method))
    throw placeholders.fault("a body needs a method such as POST");
  const badName = Object.keys(headers).find((name) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name));
  if (badName !== undefined) throw placeholders.fault(`${excerpt(badName)} is not the name of a header`);
}

function pathValue(value: Json, name: string): string {
  const text = textOf(value);
  // Some servers decode a slash before they resolve dots, so the parts are checked as well as the whole.
  if (text === "" || text.split(/[/\\]/).some((part) => part === "." || part === "..")) {
    throw new NothingHappenedError(`${excerpt(text)} for {${name}} would change which path is requested`);
  }
  return encodeURIComponent(text);
}

/** A list that repeats its parameter no times reads as no filter. A read may mean that, and a write must not. */
function queryPairs(name: string, value: Json, config: RequestConfig, isWrite: boolean): string[] {
  const isRepeated = !own(config.separators, name) && !own(config.styles, name);
  if (!isRepeated || !Array.isArray(value) || value.length > 0) return pairsOf(name, value, config);
  if (!isWrite) return [];
  throw new NothingHappenedError(`${name} is an empty list, which a query cannot tell from no list at all`, {
    retry: false,
  });
}

function urlOf(config: RequestConfig, values: Values, source: SourceContext, isWrite: boolean): URL {
  const [path, search = ""] = config.url.split(/\?(.*)/s);
  const pairs = fillSettings(config.query, values, source).flatMap(([name, value]) =>
    queryPairs(name, value, config, isWrite),
  );
  const written = fillText(search, values, (value) => encodeURIComponent(textOf(value)));
  const url = new URL(fillText(path!, values, pathValue));
  url.search = [written, ...pairs].filter(Boolean).join("&");
  return url;
}

function headerValue(name: string, value: Json): string {
  const text = textOf(value);
  if (/\p{Cc}|^ | $/u.test(text)) {
    throw new NothingHappenedError(
      `Header ${name} cannot hold a line break, a control character or outer spaces`,
    );
  }
  // fetch sends each character as one byte.
  return Buffer.from(text).toString("latin1");
}

function bodyOf(config: RequestConfig, values: Values): string | undefined {
  const { body, encoding = "json" } = config;
  const value = body === undefined ? undefined : fillJson(body, values);
  if (value === undefined) return undefined;
  if (encoding === "json") return JSON.stringify(value);
  if (encoding === "text") return textOf(value);
  if (!isObject(value)) throw new NothingHappenedError("A form's body must be an object");
  return Object.entries(value)
    .flatMap(([name, member]) => pairsOf(name, member, config))
    .join("&");
}

/** One call's request, with each value encoded for where it goes. */
export function buildRequest(
  config: RequestConfig,
  values: Values,
  { idempotencyKey, isWrite }: Pick<ToolContext, "idempotencyKey" | "isWrite">,
  source: SourceContext,
): HttpRequest {
  const { method = "GET", encoding = "json" } = config;
  const { idempotencyHeader = !isSafeMethod(method) && "Idempotency-Key" } = config;
  const body = bodyOf(config, values);
  // fetch takes a compressed reply that is cut off for a whole one.
  const headers = new Headers({
    accept: "application/json, */*;q=0.5",
    "accept-encoding": "identity",
    "user-agent": "asplanned",
  });
  if (body !== undefined) headers.set("content-type", CONTENT_TYPES[encoding]);
  if (idempotencyHeader) headers.set(idempotencyHeader, idempotencyKey);
  for (const [name, value] of fillSettings(config.headers, values, source)) {
    headers.set(name, headerValue(name, value));
  }
  const charset = charsetOf(headers);
  if (charset !== "utf-8" && (encoding === "form" ? /%[89A-F]/ : /\P{ASCII}/u).test(body ?? ""))
    throw new NothingHappenedError(`The body is sent as UTF-8, and Content-Type says ${charset}`, {
      retry: false,
    });
  const label = `${method} ${config.url.split("?")[0]!.replaceAll("{args.", "{")}`;
  return { method, url: urlOf(config, values, source, isWrite), headers, body, label };
}
