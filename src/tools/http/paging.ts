import QuickLRU from "quick-lru";
import { messageOf, OutcomeUnknownError } from "../../util/errors.js";
import type { Json } from "../../util/json.js";
import { LIMITS } from "../../util/limits.js";
import { TOO_LARGE } from "../output.js";
import type { Paging } from "./config.js";
import { elementsIn, firstPage, nextPage, type Page } from "./next-page.js";
import type { HttpRequest } from "./request.js";
import { send, type SendOptions } from "./send.js";
import { statusMeaning, throttleIn } from "./statuses.js";

const DEFAULT_MAX_PAGES = 100;
const LONGEST_KEPT_MS = 5 * 60_000;

/** Fetches every page of one tool's lists. A partial list is never taken for the whole. */
export class Pager {
  /** By call, the pages from before it was throttled. Starting again might never get past the same page. */
  readonly #begun = new QuickLRU<string, Page[]>({ maxSize: 64, maxAge: LONGEST_KEPT_MS });

  constructor(private readonly paging: Paging) {}

  async fetchAll(request: HttpRequest, options: SendOptions, call: string): Promise<Json[]> {
    const { label } = request;
    const { items, maxPages = DEFAULT_MAX_PAGES } = this.paging;
    const pages = this.#begun.get(call) ?? [];
    this.#begun.delete(call);
    const nextUrl = (): URL | undefined =>
      pages.length === 0 ? firstPage(request.url, this.paging) : nextPage(pages, this.paging, label);
    for (let url; (url = nextUrl());) {
      if (pages.length === maxPages)
        throw new Error(`${label} has more than ${maxPages} pages; narrow the query, or raise maxPages`);
      const response = await send({ ...request, url }, options).catch((cause: unknown) => {
        if (pages.length === 0) throw cause;
        // A write's earlier pages have been fetched, so a refusal of this one does not mean that nothing happened.
        const isUnknown =
          cause instanceof OutcomeUnknownError || statusMeaning(cause, undefined)?.list === "unknown";
        if (!options.isRead) throw new (isUnknown ? OutcomeUnknownError : Error)(messageOf(cause), { cause });
        const throttle = throttleIn(cause);
        if (throttle) this.#begun.set(call, pages, { maxAge: (throttle.afterMs ?? 0) + LONGEST_KEPT_MS });
        throw cause;
      });
      const bytes = pages.reduce((sum, page) => sum + page.response.body.bytes, response.body.bytes);
      if (bytes > LIMITS.resultBytes) throw new Error(`${label} cannot be used: ${TOO_LARGE}`);
      const body = response.body.result("json", true) as Json;
      const elements = elementsIn(body, items);
      if (!Array.isArray(elements))
        throw new Error(`Page ${pages.length + 1} of ${label} has no list at ${items ?? "its top"}`);
      pages.push({ url, response, body, elements });
    }
    return pages.flatMap(({ elements }) => elements);
  }
}
