import { quoteNumbers } from "../../util/exact-json.js";
import { isObject, jsonEqual, keyOf, textOf, type Json } from "../../util/json.js";
import { childOf } from "../../util/pointer.js";
import { count } from "../../util/words.js";
import type { Paging } from "./config.js";
import { isIncomplete, isSet, isTotal, saysLast, signOfMore, totalIn } from "./list-end.js";
import { fieldAt, fieldsOf, nextLink, type Field } from "./page-fields.js";
import { onSameOrigin, type HttpResponse } from "./send.js";

/** Parameters that count from the start of a list. */
const POSITION = /^\W*(?:page|page\W?number\W?|offset|skip|start(?:at|index)?)$/i;

export interface Page {
  /** The address that was asked for, before any redirect. */
  url: URL;
  response: HttpResponse;
  body: Json;
  elements: Json[];
}

/** The other pairs stay as they are written. `searchParams` would decode them as UTF-8, and encode them anew. */
function withParameter(url: URL, name: string, value: Json): URL {
  const next = new URL(url);
  const pairs = url.search.slice(1).split("&").filter(Boolean);
  const isOwn = (pair: string): boolean => new URLSearchParams(pair).has(name);
  const own = new URLSearchParams([[name, textOf(value)]]).toString();
  const at = pairs.findIndex(isOwn);
  next.search = pairs
    .filter((pair) => !isOwn(pair))
    .toSpliced(at < 0 ? pairs.length : at, 0, own)
    .join("&");
  return next;
}

export function elementsIn(body: Json, items: string | undefined): Json | undefined {
  return items === undefined ? body : fieldAt(body, items);
}

/** A `count` is the whole list's only if it is neither the page's own nor the echo of the request's. */
function signsOn({ url, response, body, elements }: Page): Field[] {
  return fieldsOf(body, elements, response.headers).map((field) => {
    const { path, value } = field;
    const isWhole =
      path === "count" && Number(value) > elements.length && url.searchParams.get(path) !== textOf(value);
    return isWhole ? { ...field, name: "total" } : field;
  });
}

/** Without its number, some services give the whole list. */
export function firstPage(url: URL, { page }: Paging): URL {
  return page && !url.searchParams.has(page.param) ? withParameter(url, page.param, page.first) : url;
}

/** Whether the page starts with a record that an earlier one had, as when counting is off by one or the list has moved. */
function overlaps({ elements: [first] }: Page, earlier: readonly Page[]): boolean {
  const seen = earlier.flatMap(({ elements }) => elements);
  if (!(isObject(first) || typeof first === "string") || !seen.some((each) => jsonEqual(each, first)))
    return false;
  // Records that have nothing to tell them apart may be equal by nature, and then others are too.
  return childOf(first, "id") !== undefined || new Set(seen.map(keyOf)).size === seen.length;
}

/** A fraction goes back as it was written, since reading it as a number may round it. */
function cursorIn({ response, body }: Page, pick: (body: Json) => Json | undefined): Json | undefined {
  const value = pick(body);
  const isFraction = typeof value === "number" && !Number.isInteger(value);
  return isFraction ? pick(JSON.parse(quoteNumbers(response.body.text, () => true)) as Json) : value;
}

function nextUrl(current: Page, paging: Paging, label: string): URL | undefined {
  const { url, response, body, elements } = current;
  const { items, next, cursor, page, offset } = paging;
  if (cursor?.from !== undefined) {
    const value = cursorIn(current, (whole) => fieldAt(whole, cursor.from!));
    return isSet(value) ? withParameter(url, cursor.param, value) : undefined;
  }
  if (!cursor && !page && !offset) {
    const address = next === undefined ? nextLink(response.headers) : fieldAt(body, next);
    if (!isSet(address)) return undefined;
    if (typeof address !== "string") throw new Error(`${label} has no address at ${next}`);
    return onSameOrigin(address, response.url, label);
  }
  // The other ways go on until a page is empty, since a service may give short pages.
  if (elements.length === 0) return undefined;
  const moved = (name: string, start: number, by: number): URL =>
    withParameter(url, name, Number(url.searchParams.get(name) ?? start) + by);
  if (!cursor) return page ? moved(page.param, page.first, 1) : moved(offset!, 0, elements.length);
  const last = cursorIn(current, (whole) =>
    fieldAt((elementsIn(whole, items) as Json[]).at(-1), cursor.last!),
  );
  if (!isSet(last)) throw new Error(`The last element of a page of ${label} has no ${cursor.last}`);
  return withParameter(url, cursor.param, last);
}

/** The address of the page after the last of `pages`. Nothing if the list is whole, and an error if that is not clear. */
export function nextPage(pages: readonly Page[], paging: Paging, label: string): URL | undefined {
  const page = pages.at(-1)!;
  const { more } = paging;
  const fetched = {
    pages: pages.length,
    elements: pages.reduce((sum, each) => sum + each.elements.length, 0),
  };
  const notWhole = (why: string): Error =>
    new Error(
      `${label} gave a list that may not be whole: after ${count(fetched.elements, "element")}, ${why}`,
    );
  if (page.elements.length > 0 && jsonEqual(page.elements, pages.at(-2)?.elements))
    throw notWhole("the same page came again. Check the parameter in paging");
  if (overlaps(page, pages.slice(0, -1)))
    throw notWhole(
      "an element came on two pages. The list has moved, or does not start where paging takes it to",
    );
  const fields = more === false ? [] : signsOn(page);
  if (isIncomplete(fields)) throw notWhole("the service says that its results are incomplete");

  const [before, now] = [pages[0]!, page].map((each) =>
    more === false ? undefined : totalIn(signsOn(each)),
  );
  const isByPosition =
    [...page.url.searchParams.keys()].some((name) => POSITION.test(name)) || paging.page || paging.offset;
  if (isByPosition && now! < before!)
    throw notWhole(
      `its count fell from ${before} to ${now}, so an element may have moved to a page that was read already`,
    );

  if (typeof more === "string") {
    const hasMore = fieldAt(page.body, more);
    if (typeof hasMore !== "boolean") throw notWhole(`${more} is neither true nor false`);
    const next = hasMore ? nextUrl(page, paging, label) : undefined;
    if (hasMore && !next) throw notWhole(`${more} is true, and paging finds no next page`);
    return next;
  }
  // A nested flag may be about another list. Some services give a cursor for ever, for what is added later.
  const own = page.elements.length === 0 ? fields : fields.filter(({ path }) => /^has_?more$/i.test(path));
  const next = saysLast(own) ? undefined : nextUrl(page, paging, label);
  // Some services give the count on the first page only.
  const counts = now === undefined && before !== undefined ? signsOn(pages[0]!).filter(isTotal) : [];
  const isPartial =
    more !== false && page.response.status === 206 && page.elements.length > 0 && now === undefined;
  const sign = next
    ? undefined
    : (signOfMore([...fields, ...counts], fetched) ?? (isPartial ? "the status is 206" : undefined));
  if (sign === undefined) return next;
  throw notWhole(
    `${sign}, and paging finds no next page. Correct paging, or set more: false if that is no sign of more`,
  );
}
