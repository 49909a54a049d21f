import { isDeepStrictEqual } from "node:util";
import { isObject, limiter, mediaTypeOf } from "./server.js";

const failure = (status, message, more = {}, headers = {}) => ({
  status,
  headers,
  body: { error: { type: "invalid_request_error", message, ...more } },
});

/** Brackets make objects and lists. Of two values under one plain name, the last wins. */
function decode(pairs) {
  const root = {};
  for (const [name, value] of pairs) {
    const keys = name.replaceAll("]", "").split("[");
    const last = keys.pop();
    let parent = root;
    for (const [index, key] of keys.entries()) {
      parent = parent[key] ??= key === "expand" && /^\d*$/.test(keys[index + 1] ?? last) ? [] : {};
    }
    parent[last === "" ? parent.length : last] = value;
  }
  return root;
}

const isText = (value) => typeof value === "string";
const isInteger = (value) => isText(value) && /^-?\d+$/.test(value);
const BOUNDS = { gt: (a, b) => a > b, gte: (a, b) => a >= b, lt: (a, b) => a < b, lte: (a, b) => a <= b };

const LIST_PARAMETERS = {
  created: (value) =>
    isInteger(value) ||
    (isObject(value) && Object.entries(value).every(([key, time]) => key in BOUNDS && isInteger(time))),
  expand: Array.isArray,
  limit: (value) => isInteger(value) && value >= 1 && value <= 100,
  starting_after: isText,
};
const REFUND_PARAMETERS = {
  amount: (value) => isInteger(value) && value >= 1,
  charge: isText,
  expand: Array.isArray,
  metadata: (value) =>
    value === "" ||
    (isObject(value) &&
      Object.entries(value).every(([key, text]) => key.length <= 40 && isText(text) && text.length <= 500)),
  reason: (value) => ["duplicate", "fraudulent", "requested_by_customer"].includes(value),
};

function invalid(params, checks) {
  for (const [param, value] of Object.entries(params)) {
    if (!checks[param]) return failure(400, `Unknown: ${param}`, { code: "parameter_unknown", param });
    if (!checks[param](value)) return failure(400, `Invalid: ${param}`, { param });
  }
  return undefined;
}

/** Stripe's charges and refunds. `charges` has the newest first. */
export function stripe() {
  const account = {
    token: "sk_test_loopback",
    charges: [],
    refunds: [],
    /** Key to the first request's parameters and reply. */
    keys: new Map(),
    /** How many requests will find their object locked by another. */
    lockTimeouts: 0,
    /** How many refunds will be made and yet answer 500. */
    faults: 0,
    answer,
  };
  const limiters = { GET: limiter(25, 1000), POST: limiter(25, 1000) };

  function list({ created, limit = 10, starting_after: after }) {
    const start = account.charges.findIndex(({ id }) => id === after) + 1;
    if (after !== undefined && start === 0) {
      return failure(400, `No charge ${after}`, { code: "resource_missing", param: "starting_after" });
    }
    const range = Object.entries(isText(created) ? { gte: created, lte: created } : (created ?? {}));
    const rest = account.charges
      .slice(start)
      .filter((charge) => range.every(([key, time]) => BOUNDS[key](charge.created, Number(time))));
    const data = rest.slice(0, Number(limit));
    const body = { object: "list", data, has_more: rest.length > data.length, url: "/v1/charges" };
    return { status: 200, body };
  }

  function refund({ charge: id, amount: asked, reason = null, metadata }) {
    const charge = account.charges.find((each) => each.id === id);
    if (!charge) return failure(404, `No charge ${id}`, { code: "resource_missing", param: "id" });
    if (charge.refunded) return failure(400, `${id} is refunded`, { code: "charge_already_refunded" });
    if (charge.disputed) return failure(400, `${id} is charged back`, { code: "charge_disputed" });
    const left = charge.amount - charge.amount_refunded;
    const amount = Number(asked ?? left);
    if (amount > left) return failure(400, `Only ${left} is left of ${id}`, { param: "amount" });
    charge.amount_refunded += amount;
    charge.refunded = amount === left;
    const made = { id: `re_${account.refunds.length + 1}`, object: "refund", status: "succeeded" };
    const body = { ...made, charge: id, amount, currency: charge.currency, reason, metadata: metadata || {} };
    account.refunds.push(body);
    if (account.faults-- <= 0) return { status: 200, body };
    return failure(500, "Something went wrong", { type: "api_error" }, { "stripe-should-retry": "false" });
  }

  /** Once the work has begun, its reply is kept under the key, even if it is an error. */
  function idempotently(key, params, work) {
    if (key === undefined) return work(params);
    if (key.length > 255) return failure(400, "The idempotency key is too long");
    const first = account.keys.get(key);
    if (!first) return account.keys.set(key, { params, reply: work(params) }).get(key).reply;
    if (!isDeepStrictEqual(first.params, params)) {
      return failure(400, "This key was used with other parameters", { type: "idempotency_error" });
    }
    return { ...first.reply, headers: { ...first.reply.headers, "idempotent-replayed": "true" } };
  }

  function answer(request) {
    const { method, url, headers, body } = request;
    if (headers.authorization !== `Bearer ${account.token}`) return failure(401, "Invalid API key");
    if (!/^\d{4}-\d\d-\d\d(\.[a-z]+)?$/.test(headers["stripe-version"] ?? "2023-08-16")) {
      return failure(400, "Invalid API version");
    }
    const route = `${method} ${url.pathname}`;
    if (route !== "GET /v1/charges" && route !== "POST /v1/refunds") return failure(404, `No ${route}`);
    // Neither kind of 429 says how long to wait.
    if (limiters[method]()) {
      const reason = { "stripe-rate-limited-reason": "endpoint-rate" };
      return failure(429, "Too many requests", { code: "rate_limit" }, reason);
    }
    if (body && mediaTypeOf(request) !== "application/x-www-form-urlencoded") {
      return failure(400, "The body must be a form");
    }
    const params = decode([...url.searchParams, ...new URLSearchParams(body)]);
    if (method === "GET") return invalid(params, LIST_PARAMETERS) ?? list(params);
    if (account.lockTimeouts-- > 0) {
      return failure(
        429,
        "The object is in use",
        { code: "lock_timeout" },
        { "stripe-should-retry": "true" },
      );
    }
    return invalid(params, REFUND_PARAMETERS) ?? idempotently(headers["idempotency-key"], params, refund);
  }

  return account;
}
