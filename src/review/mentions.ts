import { readingsOf } from "../plan/written-numbers.js";
import { findLinks, type Link } from "../plan/links.js";

const WORD = /[\p{L}\p{N}]/u;
const NUMBER = /(?<![\p{L}\p{N}]|\d[.,:/-])\d+(?:[.,]\d+)*(?![\p{N}]|[:/-]\d)/gu;

export function normalizeText(text: string): string {
  return text.toLowerCase().replace(/\s+/g, " ").trim();
}

/** Whether the characters next to a match continue the same word, address or number. */
function continuesToken(near: string | undefined, far: string | undefined, joiners: string): boolean {
  return near !== undefined && (WORD.test(near) || (joiners.includes(near) && WORD.test(far ?? "")));
}

/** Text that can be searched for whole values and links. */
export class SearchableText {
  readonly #raw: string;
  readonly #text: string;
  #numbers: Set<number> | undefined;
  #links: Link[] | undefined;

  constructor(text: string) {
    this.#raw = text;
    this.#text = normalizeText(text);
  }

  /** Whether it holds the whole value. A part of a longer word, address or number does not count. */
  holds(value: string | number): boolean {
    if (typeof value === "number") {
      this.#numbers ??= new Set(
        Array.from(this.#text.matchAll(NUMBER), ([written]) => readingsOf(written)).flat(),
      );
      return this.#numbers.has(Math.abs(value));
    }
    const needle = normalizeText(value);
    // People write an account number in groups of four.
    const grouped = /^[a-z\d]{12,34}$/.test(needle) ? needle.replace(/.{4}(?=.)/g, "$& ") : undefined;
    return this.#holdsWhole(needle) || (grouped !== undefined && this.#holdsWhole(grouped));
  }

  /** Whether it has these very letters, in the same case. */
  spells(text: string): boolean {
    return this.#raw.includes(text);
  }

  /** Whether it links to this address, or for a bare host, to anything on it. */
  linksTo({ address, host }: Link): boolean {
    this.#links ??= findLinks(this.#raw);
    return this.#links.some((link) => link.address === address || (address === host && link.host === host));
  }

  #holdsWhole(needle: string): boolean {
    const text = this.#text;
    for (let at = needle ? text.indexOf(needle) : -1; at >= 0; at = text.indexOf(needle, at + 1)) {
      const end = at + needle.length;
      if (
        !continuesToken(text[at - 1], text[at - 2], "._+-") &&
        !continuesToken(text[end], text[end + 1], "._-@")
      )
        return true;
    }
    return false;
  }
}
