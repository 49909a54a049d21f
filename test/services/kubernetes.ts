import { isObject, jsonOf, mediaTypeOf } from "./server.js";

const ROUTE = /^\/apis\/apps\/v1\/namespaces\/([^/]+)\/deployments(?:\/([^/]+))?$/;
const STRATEGIC = "application/strategic-merge-patch+json";
const JSON_PATCH = "application/json-patch+json";
const APPLY = "application/apply-patch+yaml";

/** The fields of a Deployment that this server knows. */
const FIELDS = {
  apiVersion: true,
  kind: true,
  metadata: { name: true, namespace: true, resourceVersion: true, labels: true, annotations: true },
  spec: {
    replicas: true,
    selector: true,
    template: { metadata: true, spec: { containers: { name: true, image: true } } },
  },
};

const failure = (code, reason, message, metadata = {}) => ({
  status: code,
  body: { kind: "Status", apiVersion: "v1", metadata, status: "Failure", message, reason, code },
});
const tokenOf = (position) => Buffer.from(JSON.stringify(position)).toString("base64url");

/** Takes the unknown fields out, and gives their paths. */
function prune(value, fields, path = "") {
  if (fields === true || typeof value !== "object" || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((each, index) => prune(each, fields, `${path}[${index}]`));
  return Object.keys(value).flatMap((key) => {
    const place = path ? `${path}.${key}` : key;
    if (key in fields) return prune(value[key], fields[key], place);
    delete value[key];
    return [place];
  });
}

/** A strategic merge matches containers by name. A plain one replaces the list. */
function merge(old, patch, isStrategic) {
  if (Array.isArray(patch) && isStrategic) {
    const named = (list, { name }) => list.find((each) => each.name === name);
    const added = patch.filter((each) => !named(old, each));
    return [...added, ...old.map((each) => merge(each, named(patch, each) ?? {}, true))];
  }
  if (!isObject(patch)) return patch;
  const merged = { ...old };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = merge(merged[key], value, isStrategic);
  }
  return merged;
}

/** The deployments of a Kubernetes API server. */
export function kubernetes() {
  const cluster = {
    token: "service-account-token",
    /** What the token's role allows. */
    verbs: ["list", "patch"],
    deployments: [],
    revision: 1,
    /** How many requests will be turned away for lack of capacity. */
    overload: 0,
    /** Forgets the past, as the server does every few minutes. */
    compact: () => snapshots.clear(),
    answer,
  };
  /** All pages of a list show the revision at which it began. */
  const snapshots = new Map();

  function list(namespace, { labelSelector = "", limit = "0", continue: token }) {
    if (!/^\d+$/.test(limit)) return failure(400, "BadRequest", "limit is not a number");
    if (!token) snapshots.set(cluster.revision, structuredClone(cluster.deployments));
    const position = token ? jsonOf({ body: Buffer.from(token, "base64url").toString() }) : {};
    if (!position) return failure(400, "BadRequest", "invalid continue token");
    const { rv = cluster.revision, start = "" } = position;
    if (rv > 0 && !snapshots.has(rv)) {
      // This token would go on from the same name in today's data, and so give a list of two ages.
      return failure(410, "Expired", "The continue token is too old", {
        continue: tokenOf({ rv: -1, start }),
      });
    }
    const wanted = labelSelector
      .split(",")
      .filter(Boolean)
      .map((pair) => pair.split(/==?/));
    const rest = (snapshots.get(rv) ?? cluster.deployments)
      .filter(({ metadata }) => metadata.namespace === namespace && metadata.name > start)
      .filter(({ metadata }) => wanted.every(([key, value]) => metadata.labels?.[key] === value))
      .toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const items = rest.slice(0, Number(limit) || undefined);
    // The last page has no `continue` at all, and only a list with no selector counts what is left.
    const more = rest.length > items.length && {
      continue: tokenOf({ rv, start: items.at(-1).metadata.name }),
      ...(!labelSelector && { remainingItemCount: rest.length - items.length }),
    };
    const metadata = { resourceVersion: String(rv), ...more };
    return { status: 200, body: { kind: "DeploymentList", apiVersion: "apps/v1", metadata, items } };
  }

  function patch(namespace, name, request) {
    const type = mediaTypeOf(request);
    const changes = jsonOf(request);
    if (type === JSON_PATCH && !Array.isArray(changes)) return failure(400, "BadRequest", "not a JSON Patch");
    if (type === JSON_PATCH || type === APPLY) return failure(501, undefined, "this server only merges");
    if (type !== STRATEGIC && type !== "application/merge-patch+json") {
      return failure(415, "UnsupportedMediaType", `${type} is no kind of patch`);
    }
    const old = cluster.deployments.find(
      ({ metadata }) => metadata.namespace === namespace && metadata.name === name,
    );
    if (!old) return failure(404, "NotFound", `deployments.apps "${name}" not found`);
    if (!isObject(changes)) return failure(400, "BadRequest", "the patch is not an object");
    const warnings = prune(changes, FIELDS).map((path) => `unknown field "${path}"`);
    if (warnings.length > 0 && request.url.searchParams.get("fieldValidation") === "Strict") {
      return failure(422, "Invalid", `strict decoding error: ${warnings.join(", ")}`);
    }
    const next = merge(old, changes, type === STRATEGIC);
    if (next.metadata.resourceVersion !== old.metadata.resourceVersion) {
      return failure(409, "Conflict", `deployments.apps "${name}" has been modified`);
    }
    if (next.spec.replicas < 0 || next.spec.template.spec.containers.some(({ image }) => !image)) {
      return failure(422, "Invalid", `Deployment.apps "${name}" is invalid`);
    }
    // A patch that changes nothing makes no new version.
    if (JSON.stringify(next) !== JSON.stringify(old)) {
      Object.assign(old, next).metadata.resourceVersion = String(++cluster.revision);
    }
    const headers = { warning: warnings.map((text) => `299 - ${JSON.stringify(text)}`) };
    return { status: 200, headers, body: { kind: "Deployment", apiVersion: "apps/v1", ...old } };
  }

  function answer(request) {
    const { method, url, headers } = request;
    if (headers.authorization !== `Bearer ${cluster.token}`)
      return failure(401, "Unauthorized", "Unauthorized");
    if (cluster.overload-- > 0) {
      // This one error is plain text, not a Status.
      const wait = { "retry-after": 1, "content-type": "text/plain; charset=utf-8" };
      return { status: 429, headers: wait, body: "Too many requests\n" };
    }
    const [path, namespace, name] = ROUTE.exec(url.pathname) ?? [];
    if (!path) return failure(404, "NotFound", "no such resource");
    const verb = method === "GET" && !name ? "list" : method.toLowerCase();
    if (!cluster.verbs.includes(verb))
      return failure(403, "Forbidden", `cannot ${verb} resource "deployments"`);
    if (!/application\/json|\*\/\*/.test(headers.accept ?? "*/*")) {
      return failure(406, "NotAcceptable", "this server only writes JSON");
    }
    return name ? patch(namespace, name, request) : list(namespace, Object.fromEntries(url.searchParams));
  }

  return cluster;
}
