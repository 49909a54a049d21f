import { domainToASCII } from "node:url";

// This finder is a security check, so it errs towards finding too much: anything that a mail or chat client might make
// clickable, including text split by invisible characters.

/** Endings that make a bare host a link. File extensions and short words (md, sh, py, it, to) are left out. */
const COMMON_DOMAINS = new Set(
  `com org net edu gov mil int info biz io co ai app dev me us uk eu de fr es nl ch se dk fi ie pt cz ru su ua cn
  jp kr hk tw sg au nz ca br mx ar za tv ly gg xyz top site online shop store club tech cloud live link click tk ga
  cf gq ws icu vip onion example`.split(/\s+/),
);
const REST = String.raw`[^\s<>"'\x60()\[\]{}|,;]`;
const LABEL = String.raw`[\p{L}\p{N}\p{M}_\-]+`;
const CANDIDATE = new RegExp(
  [
    // A client reads all that stands before an @ as a user's name, and goes to the host after it.
    String.raw`(?<![a-z])[a-z]+:[\/\\]{2}[^\s\/?#<>@]{0,2048}@${REST}*`,
    String.raw`(?<![a-z])(?:[a-z]+:[\/\\]{2}|(?:https?|mailto|tel|sms|data|javascript|file):(?=[^\s*_]))${REST}+`,
    String.raw`(?<![\p{L}\p{N}\p{M}_.%+\-])(?<user>[\p{L}\p{N}\p{M}_.%+\-]+@)${LABEL}(?:\.${LABEL})+`,
    String.raw`(?<![\p{L}\p{N}\p{M}_\-])(?<host>${LABEL}(?:\.${LABEL})+)(?<tail>\.?(?::\d+)?(?:[\/?#]${REST}*)?)`,
  ].join("|"),
  "giu",
);

export interface Link {
  text: string;
  /** Empty when the link has no plain host, which no host on a list can match. */
  host: string;
  /** The whole address, in a form that ignores scheme, `www.` and letter case of the host. */
  address: string;
}

function bareHost(host: string): string {
  return domainToASCII(host)
    .replace(/^www\./, "")
    .replace(/\.$/, "");
}

function linkOf(found: string): Link {
  const text = found.replace(/^[_-]+|[.:!?*_~-]{1,16}$/g, "");
  const mailbox = /^(?:mailto:)?([^@/:\\?#]+)@([^@/:\\?#]+)$/i.exec(text);
  if (mailbox) {
    const host = bareHost(mailbox[2]!);
    return { text, host, address: `${mailbox[1]!.toLowerCase()}@${host}` };
  }
  const web = /^(?:https?:\/\/)?([^@/:\\?#]+)(:\d+)?([/?#].*)?$/i.exec(text);
  const host = web ? bareHost(web[1]!) : "";
  return {
    text,
    host,
    address: web && host ? `${host}${web[2] ?? ""}${(web[3] ?? "").replace(/\/$/, "")}` : text,
  };
}

function isHostLink(host: string, tail: string): boolean {
  const labels = host
    .toLowerCase()
    .split(/[.]/)
    .map((label) => label.replace(/^[_-]+|[_-].*$/g, ""));
  if (
    labels[0] === "www" ||
    labels.slice(1).some((label, index) => isCommonEnding(label, index + 2 === labels.length))
  ) {
    return true;
  }
  return tail.includes("/") && (/\.\p{L}[^.]+$/u.test(host) || /^\d+(\.\d+){3}$/.test(host));
}

/** `site.com.Thanks` still holds a link, while `index.dev.ts` does not. */
function isCommonEnding(label: string, isLast: boolean): boolean {
  return isLast ? COMMON_DOMAINS.has(label) : ["com", "org", "net"].includes(label);
}

/** The links and e-mail addresses in a text. */
export function findLinks(text: string): Link[] {
  const plain = text
    .normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .replace(/(?<=[a-z\d])。(?=[a-z])/gi, ".");
  const links: Link[] = [];
  CANDIDATE.lastIndex = 0;
  for (let match = CANDIDATE.exec(plain); match; match = CANDIDATE.exec(plain)) {
    const { host, tail = "" } = match.groups!;
    if (host === undefined || isHostLink(host, tail)) links.push(linkOf(match[0]));
    else CANDIDATE.lastIndex -= tail.length;
  }
  return links;
}

/** Whether a link is one that `shown` holds, or that an entry of `allowed` covers. */
export function linkFilter(allowed: readonly string[], shown: Iterable<string>): (link: Link) => boolean {
  const addresses = new Set([...shown].flatMap((text) => findLinks(text).map((link) => link.address)));
  const hosts = new Set<string>();
  const parents: string[] = [];
  for (const entry of allowed) {
    if (entry.startsWith("*.")) parents.push(`.${domainToASCII(entry.slice(2))}`);
    else if (/[/@:]/.test(entry)) addresses.add(linkOf(entry).address);
    else hosts.add(bareHost(entry));
  }
  return ({ host, address, text }) =>
    addresses.has(address) ||
    (host !== "" &&
      (hosts.has(host) ||
        parents.some(
          (parent) => host.endsWith(parent) || (`.${host}` === parent && /^(\w+:\/\/)?www\./i.test(text)),
        )));
}
