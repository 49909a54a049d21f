import { isObject, jsonOf, limiter, mediaTypeOf } from "./server.js";

const HEADERS = { "content-type": "application/json; charset=utf-8" };
const success = (body) => ({ status: 200, headers: HEADERS, body: { ok: true, ...body } });
// Only a rate limit has a status of its own.
const failure = (error, more = {}) => success({ ok: false, error, ...more });
const limited = (seconds) => ({
  ...failure("ratelimited"),
  status: 429,
  headers: { ...HEADERS, "retry-after": seconds },
});
const cursorAt = (channel) => (channel ? btoa(`team:${channel.id}`) : "");

/** A Slack workspace, as a bot sees it. It has no idempotency keys. */
export function slack() {
  const workspace = {
    token: "xoxb-loopback",
    scopes: ["channels:read", "chat:write"],
    channels: [],
    messages: [],
    listLimit: limiter(20, 60_000),
    /** A channel's id to its limit of one message a second. */
    postLimits: {},
    /** How many messages will be posted and yet answer with an error. */
    faults: 0,
    answer,
  };

  function list({ cursor, limit = "100", exclude_archived }) {
    const seconds = workspace.listLimit();
    if (seconds) return limited(seconds);
    if (!/^[1-9]\d{0,2}$/.test(limit)) return failure("invalid_limit");
    const start = cursor ? workspace.channels.findIndex((channel) => cursorAt(channel) === cursor) : 0;
    if (start < 0) return failure("invalid_cursor");
    const end = start + Number(limit);
    // The filter comes after the cut, so a page may be short or empty.
    const channels = workspace.channels
      .slice(start, end)
      .filter(({ is_archived }) => !is_archived || !["true", "1"].includes(exclude_archived));
    return success({ channels, response_metadata: { next_cursor: cursorAt(workspace.channels[end]) } });
  }

  function post({ channel: id, text }) {
    if (!id) return failure("invalid_arguments");
    const channel = workspace.channels.find((each) => each.id === id);
    if (!channel) return failure("channel_not_found");
    if (channel.is_archived) return failure("is_archived");
    if (!channel.is_member) return failure("not_in_channel");
    if (!text) return failure("no_text");
    const seconds = (workspace.postLimits[id] ??= limiter(1, 1000))();
    if (seconds) return limited(seconds);
    const ts = `1767225600.${String(workspace.messages.push({ channel: id, text })).padStart(6, "0")}`;
    if (workspace.faults-- > 0) return failure("internal_error");
    return success({ channel: id, ts, message: { type: "message", text, ts } });
  }

  const methods = {
    "/api/conversations.list": { scope: "channels:read", call: list },
    "/api/chat.postMessage": { scope: "chat:write", call: post },
  };

  function answer(request) {
    const { url, headers, body } = request;
    const method = methods[url.pathname];
    if (!method) return failure("unknown_method");
    const type = mediaTypeOf(request);
    const isJson = type === "application/json";
    if (body && !type) return failure("missing_post_type");
    if (body && !isJson && type !== "application/x-www-form-urlencoded") return failure("invalid_post_type");
    const fields = isJson ? jsonOf(request) : Object.fromEntries(new URLSearchParams(body));
    if (fields === undefined) return failure("invalid_json");
    if (!isObject(fields)) return failure("json_not_object");
    if (headers.authorization === undefined) return failure("not_authed");
    if (headers.authorization !== `Bearer ${workspace.token}`) return failure("invalid_auth");
    if (!workspace.scopes.includes(method.scope)) {
      return failure("missing_scope", { needed: method.scope, provided: workspace.scopes.join() });
    }
    return method.call({ ...Object.fromEntries(url.searchParams), ...fields });
  }

  return workspace;
}
