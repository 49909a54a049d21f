import { createServer } from "node:http";

/**
 * Serves `answer` on loopback. It takes `{ method, url, headers, body }` and gives `{ status, headers, body }`.
 * A test may set `between` to stand where a proxy or the network would: it can change the service's state around a request,
 * answer in its place, or give nothing to break the connection.
 */
export async function listen(answer) {
  const server = createServer(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray()).toString();
    const { method, headers } = incoming;
    const request = { method, url: new URL(incoming.url, wire.url), headers, body, at: Date.now() };
    const reply = wire.between(request, () => answer(request));
    wire.requests.push({ ...request, status: reply?.status ?? "lost" });
    if (!reply) return void response.destroy();
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const wire = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    between: (_request, pass) => pass(),
    /** Sets `between` for the nth request with this method only. */
    on(method, nth, between) {
      const others = wire.between;
      wire.between = (request, pass) =>
        request.method === method && wire.sent(method).length === nth - 1
          ? between(pass, request)
          : others(request, pass);
    },
    sent: (method) => wire.requests.filter((request) => request.method === method),
    statuses: (method) => wire.sent(method).map(({ status }) => status),
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
  return wire;
}

/** For `on`: the service does its work, and its reply never arrives. */
export const loseReply = (pass) => void pass();

export const mediaTypeOf = ({ headers }) => headers["content-type"]?.split(";")[0].trim();

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export function jsonOf({ body }) {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** Lets `count` requests through in any `ms`. Gives 0, or else the whole seconds until there is room. */
export function limiter(count, ms) {
  let times = [];
  return () => {
    const now = Date.now();
    times = times.filter((time) => time > now - ms);
    if (times.length >= count) return Math.ceil((times[0] + ms - now) / 1000);
    times.push(now);
    return 0;
  };
}
