import { messageOf } from "../../util/errors.js";
import { textOf, type Json } from "../../util/json.js";
import { LIMITS } from "../../util/limits.js";
import { valueAt } from "../../util/pointer.js";
import { TOO_LARGE } from "../output.js";
import type { Paging } from "./config.js";
import type { HttpRequest } from "./request.js";
import { onSameOrigin, send, type HttpResponse, type SendOptions } from "./send.js";

const DEFAULT_MAX_PAGES = 100;

function nextLink(header: string): string | undefined {
  return [...header.matchAll(/<([^<>]*)>([^<]*)/g)].find(([, , parameters]) => {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(parameters!) ?? [];
    return (quoted ?? bare)?.toLowerCase().split(" ").includes("next");
  })?.[1];
}

function nextUrl(
  { url, label }: HttpRequest,
  response: HttpResponse,
  page: Json,
  { cursor }: Paging,
): URL | undefined {
  if (!cursor) {
    const link = nextLink(response.headers.get("link") ?? "");
    return link === undefined ? undefined : onSameOrigin(link, response.url, label);
  }
  const value = valueAt(page, cursor.from.split("."));
  if (value == null || value === "" || value === false) return undefined;
  const next = new URL(url);
  next.searchParams.set(cursor.param, textOf(value));
  return next;
}

/** The elements of every page. Reaching a limit is an error, so that a partial list is never taken for the whole. */
export async function fetchPages(
  request: HttpRequest,
  paging: Paging,
  options: SendOptions,
): Promise<Json[]> {
  const { items: path, maxPages = DEFAULT_MAX_PAGES } = paging;
  const pages: Json[][] = [];
  let bytes = 0;
  for (let url: URL | undefined = request.url; url;) {
    if (pages.length === maxPages) {
      throw new Error(
        `${request.label} has more than ${maxPages} pages; narrow the query, or raise maxPages`,
      );
    }
    const response = await send({ ...request, url }, options).catch((cause: unknown) => {
      // A write's earlier pages have been fetched, so a refusal of this one does not mean that nothing happened.
      throw pages.length > 0 && !options.isRead ? new Error(messageOf(cause), { cause }) : cause;
    });
    bytes += response.body.bytes;
    if (bytes > LIMITS.resultBytes) throw new Error(`${request.label} cannot be used: ${TOO_LARGE}`);
    const page = response.body.result("json", true) as Json;
    const elements = valueAt(page, path?.split(".") ?? []);
    if (!Array.isArray(elements)) {
      throw new Error(`Page ${pages.length + 1} of ${request.label} has no list at ${path ?? "its top"}`);
    }
    pages.push(elements);
    url = nextUrl(request, response, page, paging);
  }
  return pages.flat();
}
