import { existsSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { checkServerIdentity, type ConnectionOptions, type PeerCertificate } from "node:tls";
import pg from "pg";

export type Tls = ConnectionOptions | false;

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
/** pg's own spellings, with the meaning that pg gives them. */
const PG_MODES: Record<string, string> = {
  true: "verify-full",
  1: "verify-full",
  0: "disable",
  false: "disable",
  "no-verify": "require",
};

/** psql also finds an IP address among a certificate's names, if it lists no addresses. Node does not. */
function checkHost(host: string, certificate: PeerCertificate): Error | undefined {
  const names = certificate.subjectaltname?.split(", ") ?? [];
  const isNamed = certificate.subject?.CN === host || names.includes(`DNS:${host}`);
  if (isIP(host) && isNamed && !names.some((name) => name.startsWith("IP Address:"))) return undefined;
  return checkServerIdentity(host, certificate);
}

/**
 * Reads the TLS settings of a URL and of the environment as psql does, and gives the ways to connect in the order to
 * try them. pg's own reading, even with `uselibpqcompat`, has no second try and leaves out the environment.
 */
export function tlsOf(url: string): { config: pg.ClientConfig; ways: Tls[] } {
  const [, base, query = ""] = /^([^?]*)(?:\?([^#]*))?/.exec(url)!;
  const given = Object.fromEntries(new URLSearchParams(query.replaceAll("+", "%2B")));
  const setting = (name: string): string | undefined =>
    given[name] || process.env[`PG${name.toUpperCase()}`] || undefined;
  // pg would let these override the `ssl` that it is given.
  const others = query.split("&").filter((part) => !part.startsWith("ssl"));
  const connectionString = `${base}?${others.join("&")}`;

  const isSystem = setting("sslrootcert") === "system";
  const isDirect = setting("sslnegotiation") === "direct";
  const written = given.sslmode || given.ssl || setting("sslmode");
  const mode = written ? (PG_MODES[written] ?? written) : isSystem || isDirect ? "verify-full" : "prefer";
  if (!MODES.includes(mode)) throw new Error(`sslmode must be one of ${MODES.join(", ")}`);
  if (isSystem && mode !== "verify-full") throw new Error("sslrootcert=system needs sslmode=verify-full");
  if (isDirect && MODES.indexOf(mode) < MODES.indexOf("require"))
    throw new Error("sslnegotiation=direct needs sslmode=require or a stricter one");
  if (mode === "disable" || new pg.Client({ connectionString, ssl: true }).host.startsWith("/"))
    return { config: { connectionString }, ways: [false] };

  const read = (name: string, usual: string): Buffer | undefined => {
    const path = setting(name) ?? join(homedir(), ".postgresql", usual);
    return existsSync(path) ? readFileSync(path) : undefined;
  };
  const ca = isSystem ? undefined : read("sslrootcert", "root.crt");
  // A public authority signs for anyone, so it is trusted only together with the host's name.
  const trustsPublic = mode === "verify-full" && (isSystem || !setting("sslrootcert"));
  if (!ca && mode.startsWith("verify") && !trustsPublic)
    throw new Error(`sslmode=${mode} needs sslrootcert to name a file that exists`);
  const cert = read("sslcert", "postgresql.crt");
  const tls: ConnectionOptions = {
    ca,
    crl: ca && read("sslcrl", "root.crl"),
    cert,
    key: cert && read("sslkey", "postgresql.key"),
    passphrase: given.sslpassword,
    rejectUnauthorized: ca !== undefined || trustsPublic,
    checkServerIdentity: mode === "verify-full" ? checkHost : () => undefined,
  };
  return {
    config: { connectionString, ...(isDirect && { sslnegotiation: "direct" }) },
    ways: mode === "prefer" ? [tls, false] : mode === "allow" ? [false, tls] : [tls],
  };
}

export const lacksTls = (error: Error): boolean => error.message.includes("does not support SSL");

/** Whether the other way to connect might work. An outage or a wrong password is no reason to give up TLS. */
export function refusesWay(error: NodeJS.ErrnoException): boolean {
  // pg_hba.conf has no line for it, or PgBouncer wants TLS.
  if (error instanceof pg.DatabaseError) return error.code === "28000" || /\bSSL\b/.test(error.message);
  // The network's codes are such as ECONNRESET, and those of TLS such as CERT_HAS_EXPIRED.
  return lacksTls(error) || /^(?!EAI_)\w+_/.test(error.code ?? "");
}
