import { readFile } from "node:fs/promises";
import type { Dispatcher } from "undici";

type Route = Pick<Dispatcher, "dispatch">;

/** Where every copy of undici keeps the dispatcher that `fetch` uses, which an application may have replaced. */
const GLOBAL_DISPATCHER = Symbol.for("undici.globalDispatcher.1");

export const BAD_PROXY = "ERR_BAD_PROXY";

function proxyIn(...names: string[]): string {
  const name = names.find((each) => process.env[each]);
  if (name === undefined) return "";
  const address = process.env[name]!.replace(/^(?!\w+:\/\/)/, "http://");
  if (URL.canParse(address) && /^(https?|socks5?):/i.test(address)) return address;
  // The value may hold a password.
  throw Object.assign(new Error(`${name} is not the address of an HTTP or SOCKS5 proxy`), {
    code: BAD_PROXY,
  });
}

/** Nothing, if the environment asks for no more than Node does by itself. */
async function routeFromEnvironment(): Promise<Route | undefined> {
  const httpProxy = proxyIn("http_proxy", "HTTP_PROXY");
  const httpsProxy = proxyIn("https_proxy", "HTTPS_PROXY");
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = process.env;
  const hasBundle = Boolean(SSL_CERT_FILE) && SSL_CERT_FILE !== NODE_EXTRA_CA_CERTS;
  if (!httpProxy && !httpsProxy && !hasBundle) return undefined;
  const [{ EnvHttpProxyAgent }, tls] = await Promise.all([import("undici"), import("node:tls")]);
  // As in Node and OpenSSL, a file that is not there adds no trust.
  const files = [SSL_CERT_FILE, NODE_EXTRA_CA_CERTS].map((file = "") => readFile(file).catch(() => []));
  const trust = hasBundle
    ? {
        secureContext: tls.createSecureContext({
          ca: [tls.rootCertificates, await Promise.all(files)].flat(2),
        }),
      }
    : {};
  // Many proxies allow a tunnel only to port 443, so plain HTTP is sent to them as it is.
  return new EnvHttpProxyAgent({
    httpProxy,
    httpsProxy,
    proxyTunnel: false,
    connect: trust,
    proxyTls: trust,
  });
}

let route: Promise<Route | undefined> | undefined;

/** `fetch`, with the environment's proxy and certificates, and with no time limit but the caller's signal. */
export async function networkFetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  const chosen = await (route ??= routeFromEnvironment());
  const dispatcher: Route = {
    dispatch: (options, handler) =>
      (chosen ?? (Reflect.get(globalThis, GLOBAL_DISPATCHER) as Route)).dispatch(
        { ...options, headersTimeout: 0, bodyTimeout: 0 },
        handler,
      ),
  };
  return fetch(input, { ...init, dispatcher } as RequestInit);
}
