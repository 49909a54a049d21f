import { randomBytes } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { timingSafeEqual } from "hono/utils/buffer";

/** Any port, so that an SSH tunnel works. A page that reaches this server by DNS rebinding has another name. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost)(:\d{1,5})?$/i;

const NONE = ["'none'"];
const SELF = ["'self'"];

export const strictHeaders: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
  },
  xFrameOptions: "DENY",
  // Under no-referrer, a browser may send this page's own posts with `Origin: null`.
  referrerPolicy: "same-origin",
  strictTransportSecurity: false,
});

const isRead = ({ req }: Context): boolean => req.method === "GET" || req.method === "HEAD";

/** Refuses a request that is addressed to another host, or that another site's page made. */
export const sameSiteOnly: MiddlewareHandler = async (context, next) => {
  context.header("cache-control", "no-store");
  const host = context.req.header("host") ?? "";
  if (!LOOPBACK_HOST.test(host))
    throw new HTTPException(403, { message: "The inbox answers only at 127.0.0.1 and localhost." });
  const origin = context.req.header("origin");
  if (origin === undefined ? !isRead(context) : origin !== `http://${host}`)
    throw new HTTPException(403, { message: "The request did not come from the inbox's own page." });
  await next();
};

const secret = (): string => randomBytes(32).toString("base64url");

/**
 * Who may read and who may decide, for as long as the process lives. A browser sends a cookie to every port
 * of a host, so the cookie only lets its holder read. A decision needs the sign-in link's own token.
 */
export function createAccess(): { token: string; signedInOnly: MiddlewareHandler } {
  const token = secret();
  const session = secret();
  const signedInOnly: MiddlewareHandler = async (context, next) => {
    const { req } = context;
    // By port, so that two inboxes do not sign each other out.
    const cookie = `asplanned-${new URL(req.url).port}`;
    const offered = req.query("token");
    let isAllowed: boolean;
    if (!isRead(context))
      isAllowed = await timingSafeEqual(req.header("authorization") ?? "", `Bearer ${token}`);
    else if (offered === undefined)
      isAllowed = await timingSafeEqual(getCookie(context, cookie) ?? "", session);
    else {
      isAllowed = await timingSafeEqual(offered, token);
      // Lax, so that the link in a notification opens signed in.
      if (isAllowed) setCookie(context, cookie, session, { httpOnly: true, sameSite: "Lax" });
    }
    if (!isAllowed) {
      throw new HTTPException(401, {
        message: "Open the link that asplanned serve printed when it started. Each start makes a new one.",
      });
    }
    await next();
  };
  return { token, signedInOnly };
}
