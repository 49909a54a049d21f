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

function* membersOf(value: Json, parents: readonly string[]): Generator<Field> {
  if (!isObject(value) || parents.length === DEEPEST) return;
  for (const [key, member] of Object.entries(value)) {
    const path = [...parents, key];
    yield { path: path.join("."), name: nameOf(key), value: member };
    yield* membersOf(member, path);
    if (!Array.isArray(member) || !/^links?$/.test(nameOf(key))) continue;
    const index = member.findIndex((link) => (childOf(link, "rel") ?? childOf(link, "relation")) === "next");
    if (index >= 0) yield { path: [...path, index].join("."), name: "next", value: member[index]! };
  }
}

/** A page's headers, and all of its body that is not in a list. */
export function fieldsOf(body: Json, headers: Headers): Field[] {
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
  return [...membersOf(body, []), ...inHeaders, ...read];
}
