/** The character set that a message's Content-Type declares. */
export function charsetOf(headers: Headers): string {
  const [, declared = "utf-8"] =
    /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(headers.get("content-type") ?? "") ?? [];
  return declared.toLowerCase().replace(/^utf_?8(mb4)?$/, "utf-8");
}
