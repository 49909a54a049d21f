import { posix } from "node:path";
import { jsonEqual } from "../util/json.js";

function staysIn(path: string, folder: string): boolean {
  const [inner, outer] = [path, folder].map((text) => posix.normalize(`${text}/`)) as [string, string];
  // A home folder or a drive makes a path absolute for many tools.
  if (outer === "./") return !/^(\/|\.\.\/|~|[a-z]:)/i.test(inner);
  return inner.startsWith(outer) && !inner.startsWith("../", outer.length);
}

/** A backslash separates on some systems and not on others, so the path must stay inside either way. */
export function isPathUnder(path: string, folder: string): boolean {
  if (path === "" || path.includes("\0")) return false;
  const slashed = (text: string): string => text.replaceAll("\\", "/");
  return staysIn(slashed(path), slashed(folder)) && (folder.includes("\\") || staysIn(path, folder));
}

/** Undefined for anything that two URL parsers might read differently. */
export function parsePlainUrl(text: string): URL | undefined {
  if (/[\s\\\p{Cc}]/u.test(text) || !/^[a-z][a-z\d+.-]*:\/\/[^/@?#]+([/?#]|$)/i.test(text)) return undefined;
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** Servers differ in whether they split at a semicolon, and in what they take for one name: `Id`, `id[]`, `a.b` and `a_b`. */
function timesNamed(search: string, name: string): number {
  const loose = (text: string): string =>
    text
      .trim()
      .toLowerCase()
      .replace(/[[\0].*/s, "")
      .replace(/[. ]/g, "_");
  const names = [...new URLSearchParams(search.replaceAll(";", "&")).keys()];
  return names.filter((each) => loose(each) === loose(name)).length;
}

/** Byte for byte, since all bytes that are not UTF-8 would read as the same character. */
function parametersOf({ search }: URL): URLSearchParams {
  const asCharacter = (escape: string): string => String.fromCharCode(Number.parseInt(escape.slice(1), 16));
  return new URLSearchParams(search.replace(/%[89a-f][\da-f]/gi, asCharacter));
}

/** Each parameter that the base shows has its values and no other. More parameters may be added. */
function keepsQuery(url: URL, base: URL): boolean {
  const [given, shown] = [parametersOf(url), parametersOf(base)];
  return (
    [...shown.keys()].every((name) => jsonEqual(given.getAll(name), shown.getAll(name))) &&
    [...base.searchParams.keys()].every(
      (name) => timesNamed(url.search, name) === timesNamed(base.search, name),
    )
  );
}

export function isUrlUnder(text: string, bases: readonly URL[]): boolean {
  const url = parsePlainUrl(text);
  if (!url) return false;
  // A server that decodes the path, or cuts it at a semicolon, would read these as `..` and leave the base.
  const decoded = url.pathname.replace(/%(25)*2e/gi, ".").replace(/%(25)*(2f|5c)/gi, "/");
  if (/\/\.\.([/;]|$)/.test(decoded)) return false;
  return bases.some(
    (base) =>
      url.protocol === base.protocol &&
      url.host === base.host &&
      `${url.pathname}/`.startsWith(base.pathname.replace(/\/?$/, "/")) &&
      keepsQuery(url, base) &&
      (base.hash === "" || url.hash === base.hash),
  );
}
