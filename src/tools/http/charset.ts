/** The character set that a message's Content-Type declares. */
export function charsetOf(headers: Headers): string {
  const [, declared = "utf-8"] =
    /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(headers.get("content-type") ?? "") ?? [];
  // ASCII is a part of UTF-8. The standard would read its other bytes as windows-1252.
  return declared.toLowerCase().replace(/^(utf_?8(mb4)?|(us-)?ascii)$/, "utf-8");
}
