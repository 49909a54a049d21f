import type { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import type { Options } from "execa";
import { settlesWithin } from "../util/promises.js";

const INHERITED =
  process.platform === "win32"
    ? ["APPDATA", "COMSPEC", "LOCALAPPDATA", "PATH", "PATHEXT", "SYSTEMROOT", "TEMP", "USERPROFILE"]
    : ["HOME", "LANG", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"];
/** How this machine reaches the network. Programs differ in which case of a proxy's name they read. */
const NETWORK = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [
    name,
    name.toLowerCase(),
  ]),
  "NODE_USE_ENV_PROXY",
  "NODE_USE_SYSTEM_CA",
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "AWS_CA_BUNDLE",
  "CARGO_HTTP_CAINFO",
  "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
  "DENO_CERT",
  "GIT_SSL_CAINFO",
  "GIT_SSL_CAPATH",
  "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
  "NIX_SSL_CERT_FILE",
  "NPM_CONFIG_CAFILE",
  "npm_config_cafile",
  "PIP_CERT",
];
const TAIL_LENGTH = 2000;
const GRACE_MS = 2000;

/** A child gets a minimal environment, and a process group of its own, which Ctrl-C does not reach. */
export function childOptions(cwd: string, env: Record<string, string>): Options & { reject: false } {
  // A tool's own HTTPS_PROXY must not lose to an inherited https_proxy.
  const own = new Set(Object.keys(env).map((name) => name.toUpperCase()));
  const names = [...INHERITED, ...NETWORK.filter((name) => !own.has(name.toUpperCase()))];
  const inherited = Object.fromEntries(names.map((name) => [name, process.env[name]]));
  return {
    cwd,
    env: { ...inherited, ...env },
    extendEnv: false,
    detached: process.platform !== "win32",
    cleanup: false,
    buffer: false,
    reject: false,
  };
}

/** Sends SIGTERM to a child's process group, and SIGKILL once `ended` settles or the grace period is over. */
export async function stopGroup(pid: number, ended: Promise<unknown>): Promise<void> {
  const signal = (name: NodeJS.Signals): void => {
    try {
      process.kill(process.platform === "win32" ? pid : -pid, name);
    } catch {
      // The group has ended already.
    }
  };
  signal("SIGTERM");
  await settlesWithin(ended, GRACE_MS);
  signal("SIGKILL");
}

/** What a child wrote, ready to be appended to a message. */
export function asDetail(text: string): string {
  return text.trim() ? `\n${stripVTControlCharacters(text).trim()}` : "";
}

/** Drains the stream of a child that outlives its calls. The function gives its last lines. */
export function tailOf(stream: Readable): () => string {
  let tail = "";
  stream.setEncoding("utf8").on("data", (text: string) => {
    tail += text;
    // Cut between words: half of a secret would not be recognised and hidden.
    if (tail.length > TAIL_LENGTH) tail = tail.slice(-TAIL_LENGTH).replace(/^\S*/, "…");
  });
  return () => asDetail(tail);
}
