import { excerpt, isObject, type Json } from "../../util/json.js";
import type { Field } from "./page-fields.js";

// Services leave the cursor out of the last page, so a wrong path looks like the end of a list. These are the
// usual ways in which a page says that it is not the last.

const MORE =
  /^(?:(?:has|is)?more(?:data|items|pages|records|results)?(?:available|incollection)?|hasnext(?:page)?|(?:is)?truncated)$/;
const LAST = /^(?:islast(?:page)?|last|done)$/;
const POINTER =
  /^(?:(?:opc)?next(?!sync)(?:\w*(?:page|cursor|token|link|ur[il]|href|id|key|marker|offset|start|range))?|(?:ms)?continu(?:e|ation)(?:token)?|(?:end|after|page|pagination)?(?:cursor|token)|after|marker|bookmark|scrollid|lastevaluatedkey)$/;
const TOTAL = /^(?:total(?:count|size|results|items|entries|elements|records|rows)|odatacount|numfound)$/;
const PAGES = /^(?:totalpages|pagecount|pages|lastpage)$/;

const FLAGS = new Map<Json, boolean>(
  [true, false].flatMap((flag) => [flag, String(flag), Number(flag)].map((form) => [form, flag] as const)),
);

export interface Fetched {
  pages: number;
  elements: number;
}

function flagOf({ name, value }: Field): boolean | undefined {
  if (MORE.test(name)) return FLAGS.get(value);
  return LAST.test(name) && typeof value === "boolean" ? !value : undefined;
}

export function saysLast(fields: readonly Field[]): boolean {
  const flags = fields.map(flagOf);
  return flags.includes(false) && !flags.includes(true);
}

export function isSet(value: Json | undefined): value is NonNullable<Json> {
  return value != null && value !== "" && value !== false;
}

/** Facebook gives `cursors` on the last page too, and Airtable calls its cursor `offset`. */
function pointsOn({ path, name, value }: Field): boolean {
  if (name === "offset") return typeof value === "string" && Number.isNaN(Number(value));
  const hasValue = isObject(value) ? Object.values(value).some(isSet) : isSet(value) && Number(value) !== 0;
  return hasValue && POINTER.test(name) && !path.includes("cursors.");
}

/** Elasticsearch writes its total as `{ value }`. */
function numberIn({ value }: Field): number {
  const count = isObject(value) ? value.value : value;
  return typeof count === "number" || typeof count === "string" ? Number(count) : NaN;
}

const exceeds = (field: Field, count: number): boolean => numberIn(field) > count;

export const isTotal = ({ name }: Field): boolean => TOTAL.test(name);

/** How many elements a page says that the whole list has. */
export function totalIn(fields: readonly Field[]): number | undefined {
  return fields
    .filter((field) => isTotal(field) || field.name === "total")
    .map(numberIn)
    .find(Number.isInteger);
}

/** Says which field shows that the list goes on after its apparent last page, if one does. */
export function signOfMore(fields: readonly Field[], { pages, elements }: Fetched): string | undefined {
  // Once a page has led to another, paging is known to work, and a cursor may be the echo of the request's.
  const isUnproven = pages === 1 && !saysLast(fields);
  const sign = fields.find(
    (field) =>
      flagOf(field) ||
      (/^next(?:page)?$/.test(field.name) && pointsOn(field) && !saysLast(fields)) ||
      (PAGES.test(field.name) && exceeds(field, pages)) ||
      (isTotal(field) && exceeds(field, elements)) ||
      (isUnproven && (pointsOn(field) || (field.name === "total" && exceeds(field, elements)))),
  );
  // A cursor or an address may hold a credential.
  return sign && `${sign.path} is ${pointsOn(sign) ? "set" : excerpt(sign.value)}`;
}

/** A search that ran out of time says so, on any of its pages. */
export function isIncomplete(fields: readonly Field[]): boolean {
  return fields.some(
    ({ name, value }) => /^(?:incomplete(?:results|search)|timedout)$/.test(name) && value === true,
  );
}
