import { isObject, type Json } from "../../util/json.js";
import { childOf } from "../../util/pointer.js";

// What a page of a list says about the pages after it.

/** The value at a path such as `meta.next`. A key may have dots of its own, as `@odata.nextLink` does. */
export function fieldAt(value: Json | undefined, path: string): Json | undefined {
  for (let end = path.length; end > 0; end = path.lastIndexOf(".", end - 1)) {
    const child = childOf(value, path.slice(0, end));
    const found = end === path.length || child === undefined ? child : fieldAt(child, path.slice(end + 1));
    if (found !== undefined) return found;
  }
  return undefined;
}

const LINK = /<([^<>]*)>((?:"(?:\\.|[^"\\])*"|[^<"])*)/g;
const PARAMETER = /;\s*([\w*-]+)\s*=\s*("(?:\\.|[^"\\])*"|[^\s;,]+)/g;

export function nextLink(headers: Headers): string | undefined {
  const isNext = ([, name, value]: RegExpExecArray): boolean =>
    /^rel$/i.test(name!) && /(?:^|["' ])next(?:["' ]|$)/i.test(value!);
  const links = [...(headers.get("link") ?? "").matchAll(LINK)];
  return links.find(([, , parameters]) => [...parameters!.matchAll(PARAMETER)].some(isNext))?.[1];
}

export interface Field {
  path: string;
  /** Its key in lower case, with letters only. */
  name: string;
  value: Json;
}

const DEEPEST = 32;

const nameOf = (key: string): string =>
  key.toLowerCase().replace(/^x-(?:wp-)?|^@odata\.(?!count)|[^a-z]/g, "");

const holds = (value: Json, list: Json[]): boolean =>
  value === list ||
  (typeof value === "object" && Object.values(value ?? {}).some((each) => holds(each, list)));

/** Records have fields of their own. So of an array, only what wraps the list or stands beside it is about the page. */
function entriesOf(value: Json, list: Json[]): [string, Json][] {
  if (!Array.isArray(value)) return isObject(value) ? Object.entries(value) : [];
  if (value === list) return [];
  const isWrapper = value.includes(list) || (value.length === 1 && childOf(value[0], "id") === undefined);
  return Object.entries(value).filter(([, each]) => isWrapper || holds(each, list));
}

function* membersOf(value: Json, list: Json[], parents: readonly string[]): Generator<Field> {
  if (parents.length === DEEPEST) return;
  for (const [key, member] of entriesOf(value, list)) {
    const path = [...parents, key];
    yield { path: path.join("."), name: nameOf(key), value: member };
    yield* membersOf(member, list, path);
    if (!Array.isArray(member) || !/^links?$/.test(nameOf(key))) continue;
    const index = member.findIndex((link) => (childOf(link, "rel") ?? childOf(link, "relation")) === "next");
    if (index >= 0) yield { path: [...path, index].join("."), name: "next", value: member[index]! };
  }
}

/** A page's headers, and all of its body that is not one of its records. */
export function fieldsOf(body: Json, list: Json[], headers: Headers): Field[] {
  const inHeaders = [...headers].map(([key, text]) => ({
    path: `the ${key} header`,
    name: nameOf(key),
    value: text,
  }));
  const [link] = /rel\s*=\s*["']?next\b/i.exec(headers.get("link") ?? "") ?? [];
  const [total] = /(?<=\/)\d+$/.exec(headers.get("content-range") ?? "") ?? [];
  const read = [
    { path: "the Link header", name: "next", value: link ?? null },
    { path: "the total in the Content-Range header", name: "totalcount", value: total ?? null },
  ];
  return [...membersOf(body, list, []), ...inHeaders, ...read];
}
