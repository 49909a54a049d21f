import { isObject, jsonOf, limiter } from "./server.js";

const REPOSITORY_ID = 4242;
const HOURLY_LIMIT = 5000;
const ROUTE = new RegExp(
  `^/(?:repos/acme/shop|repositories/${REPOSITORY_ID})/issues(?:/(\\d+)(/comments)?)?$`,
);

const failure = (status, message, more = {}, headers = {}) => ({
  status,
  headers,
  body: { message, ...more, documentation_url: "https://docs.github.com/rest", status: String(status) },
});
const invalid = (field, code = "invalid") =>
  failure(422, "Validation Failed", { errors: [{ resource: "Issue", field, code }] });

/** The issues of GitHub's private repository acme/shop. It has no idempotency keys. `issues` has the newest first. */
export function github() {
  const repository = {
    token: "github_pat_loopback",
    /** What the token may do with issues: none, read or write. */
    access: "write",
    issues: [],
    comments: [],
    /** What is left of the hourly limit, and the second at which it is renewed. */
    remaining: HOURLY_LIMIT,
    reset: Math.ceil(Date.now() / 1000) + 3600,
    /** The secondary limit, on making content. */
    contentLimit: limiter(80, 60_000),
    answer,
  };

  function list({ searchParams, origin }) {
    const { state = "open", labels = "", per_page, page: asked } = Object.fromEntries(searchParams);
    if (!["open", "closed", "all"].includes(state)) return invalid("state");
    const wanted = labels.split(",").filter(Boolean);
    const found = repository.issues
      .filter((issue) => state === "all" || issue.state === state)
      .filter((issue) => wanted.every((label) => issue.labels.some(({ name }) => name === label)));
    // Too large a page is cut down, not refused.
    const size = Math.min(Number(per_page) || 30, 100);
    const page = Number(asked) || 1;
    const last = Math.ceil(found.length / size);
    const pages = { ...(page > 1 && { prev: page - 1 }), ...(page < last && { next: page + 1, last }) };
    // Links name the repository by its id, so their path is not the request's.
    const links = Object.entries(pages).map(([rel, number]) => {
      const query = new URLSearchParams({ ...Object.fromEntries(searchParams), page: String(number) });
      return `<${origin}/repositories/${REPOSITORY_ID}/issues?${query.toString()}>; rel="${rel}"`;
    });
    const headers = links.length > 0 ? { link: links.join(", ") } : {};
    return { status: 200, headers, body: found.slice((page - 1) * size, page * size) };
  }

  function comment(issue, { body }) {
    if (typeof body !== "string" || body === "") return invalid("body", "missing_field");
    if (body.length > 65_536) return invalid("body");
    const seconds = repository.contentLimit();
    if (seconds)
      return failure(403, "You have exceeded a secondary rate limit", {}, { "retry-after": seconds });
    repository.comments.push({ issue: issue.number, body });
    return { status: 201, body: { id: repository.comments.length, body } };
  }

  function update(issue, { state = issue.state, state_reason = null }) {
    if (!["open", "closed"].includes(state)) return invalid("state");
    if (![null, "completed", "not_planned", "duplicate", "reopened"].includes(state_reason)) {
      return invalid("state_reason");
    }
    if (state !== issue.state) Object.assign(issue, { state, state_reason });
    return { status: 200, body: issue };
  }

  function route(request) {
    const { method, url } = request;
    const [path, number, comments] = ROUTE.exec(url.pathname) ?? [];
    const expected = number === undefined ? "GET" : comments ? "POST" : "PATCH";
    if (!path || method !== expected || repository.access === "none") return failure(404, "Not Found");
    if (method === "GET") return list(url);
    if (repository.access === "read") {
      const needed = { "x-accepted-github-permissions": "issues=write; pull_requests=write" };
      return failure(403, "Resource not accessible by personal access token", {}, needed);
    }
    const issue = repository.issues.find((each) => each.number === Number(number));
    if (!issue) return failure(404, "Not Found");
    if (issue.state === "deleted") return failure(410, "This issue was deleted");
    const fields = jsonOf(request);
    if (fields === undefined) return failure(400, "Problems parsing JSON");
    if (!isObject(fields)) return failure(400, "Body should be a JSON object");
    return comments ? comment(issue, fields) : update(issue, fields);
  }

  function answer(request) {
    const { "user-agent": agent, authorization, accept = "*/*" } = request.headers;
    if (!agent) return { status: 403, headers: { "content-type": "text/html" }, body: "Send a User-Agent" };
    if ((request.headers["x-github-api-version"] ?? "2022-11-28") !== "2022-11-28") {
      return failure(400, "That version is not supported");
    }
    if (!/json|\*\/\*/.test(accept)) return failure(415, "Unsupported Accept header");
    if (authorization === undefined) return failure(404, "Not Found");
    if (authorization.replace(/^(Bearer|token) /, "") !== repository.token) {
      return failure(401, "Bad credentials");
    }
    if (Date.now() >= repository.reset * 1000) {
      repository.remaining = HOURLY_LIMIT;
      repository.reset += 3600;
    }
    const reply = repository.remaining === 0 ? failure(403, "API rate limit exceeded") : route(request);
    repository.remaining = Math.max(repository.remaining - 1, 0);
    const headers = {
      "content-type": "application/json; charset=utf-8",
      "x-ratelimit-limit": HOURLY_LIMIT,
      "x-ratelimit-remaining": repository.remaining,
      "x-ratelimit-reset": repository.reset,
      ...reply.headers,
    };
    return { ...reply, headers };
  }

  return repository;
}
