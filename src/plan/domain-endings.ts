import { domainToASCII } from "node:url";
import lazy from "../util/lazy-modules.cjs";

/** Most other generic endings are ordinary words, as in `user.name` or `archive.zip`. */
const GENERIC =
  `com org net edu gov mil int info biz app dev xyz top site online shop store club tech cloud live link
  click icu vip onion example`.split(/\s+/);
/** Countries' endings that nearly always name a file. */
const FILE_ENDINGS = new Set(["md", "py", "sh"]);
/** In these scripts the next word follows a host with no space. */
const UNSPACED = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}]/u;
const LONGEST_UNSPACED = 8;

let endings: ReadonlySet<string> | undefined;

/** Every country's ending and every internationalised one, the latter also as punycode. */
function loadEndings(): ReadonlySet<string> {
  const all = lazy.tlds();
  const international = all.filter((ending) => /[^a-z]/.test(ending));
  return new Set([
    ...GENERIC,
    ...all.filter((ending) => ending.length === 2),
    ...international.flatMap((ending) => [ending.normalize("NFKC"), domainToASCII(ending)]),
  ]);
}

/** Whether a lower-case last label makes a bare host a link. With a query, a file's ending does too. */
export function isDomainEnding(label: string, hasQuery: boolean): boolean {
  endings ??= loadEndings();
  const word = /^[_-]*(xn--[a-z\d]+(?:-[a-z\d]+)*|[^_-]*)/.exec(label)![1]!;
  for (let length = 2; length < Math.min(word.length, LONGEST_UNSPACED); length++) {
    if (UNSPACED.test(word[length]!) && isDomainEnding(word.slice(0, length), hasQuery)) return true;
  }
  return endings.has(word) && (hasQuery || !FILE_ENDINGS.has(word));
}
