import { domainToASCII, domainToUnicode } from "node:url";

/** `%` and `!` are left out, since relays route by them. A mark must follow a letter. */
const ADDRESS = /^((?:\p{L}\p{M}*|[\p{N}#$&'*+/=?^_`{|}~.-])+)@([^\s@,;<>]+)$/u;
const LONGEST_ADDRESS = 1000;
const NOT_ASCII = /\P{ASCII}/gu;
const MIXED_ALPHABETS =
  /\p{sc=Latin}\p{M}*[\p{sc=Cyrillic}\p{sc=Greek}]|[\p{sc=Cyrillic}\p{sc=Greek}]\p{M}*\p{sc=Latin}/u;
/** Ordinary Thai and Lao vowels, which Unicode counts as compatibility forms. */
const SARA_AM = /[\u0E33\u0EB3]/;

/** Invisible, or another form of a character, such as a full-width letter or the Kelvin sign. */
function isDisguise(character: string): boolean {
  const plain = character.normalize("NFKC");
  return (
    /[\p{Default_Ignorable_Code_Point}\p{C}]/u.test(character) ||
    /^\p{ASCII}+$/u.test(plain) ||
    (plain !== character.normalize("NFC") && !SARA_AM.test(character))
  );
}

function holdsDisguise(text: string): boolean {
  return text.match(NOT_ASCII)?.some(isDisguise) ?? false;
}

/** A domain in lower-case ASCII. Undefined if that changes more than its case and encoding, as mail servers may not agree. */
export function asciiDomain(domain: string): string | undefined {
  if (holdsDisguise(domain)) return undefined;
  const labels = domain.split(".").map((label) => {
    const lower = label.toLowerCase().normalize("NFC");
    if (/^\p{ASCII}*$/u.test(label)) return lower;
    const ascii = domainToASCII(label);
    return ascii.startsWith("xn--") && domainToUnicode(ascii) === lower ? ascii : undefined;
  });
  return labels.includes(undefined) ? undefined : labels.join(".");
}

/** The domain of one bare address, as `asciiDomain` gives it. */
export function emailDomain(text: string): string | undefined {
  const [, local, domain] = (text.length <= LONGEST_ADDRESS && ADDRESS.exec(text)) || [];
  if (local === undefined || holdsDisguise(local) || MIXED_ALPHABETS.test(local)) return undefined;
  return asciiDomain(domain!);
}
