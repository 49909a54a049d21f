import { posix } from "node:path";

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
      `${url.pathname}/`.startsWith(base.pathname.replace(/\/?$/, "/")),
  );
}

/** The lower-case domain of one bare address. `%` and `!` are refused, since relays route by them. */
export function emailDomain(text: string): string | undefined {
  return /^[\p{L}\p{N}#$&'*+/=?^_`{|}~.-]+@([A-Za-z\d.-]+|[^\s@,;<>]+)$/u
    .exec(text)?.[1]
    ?.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}
