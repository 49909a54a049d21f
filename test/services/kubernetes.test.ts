import { test as base, expect } from "vitest";
import { kubernetes } from "./kubernetes.js";
import { loseReply } from "./server.js";
import { documented, range, verdictOf } from "./support.js";

const OLD = { name: "app", image: "registry.example/shop:2.4.0" };
const NEW = { name: "app", image: "registry.example/shop:2.4.1" };
const PROXY = { name: "proxy", image: "registry.example/proxy:1" };

const deployment = (name, containers, metadata = {}) => ({
  metadata: { name, namespace: "staging", resourceVersion: "1", labels: { "part-of": "shop" }, ...metadata },
  spec: { replicas: 2, template: { spec: { containers } } },
});

/** Two pages of the shop's deployments, with one to change on each. */
function staging() {
  const cluster = kubernetes();
  cluster.deployments = [
    deployment("api", [OLD, PROXY]),
    deployment("web", [OLD]),
    deployment("cache", [PROXY]),
    deployment("blog", [OLD], { labels: {} }),
    deployment("api", [OLD], { namespace: "production" }),
    ...range(110).map((index) => deployment(`tenant-${index}`, [NEW])),
  ];
  return cluster;
}

const test = base.extend({ setup: documented("Kubernetes", staging) }).concurrent;
const changed = ({ deployments }) =>
  deployments
    .filter(({ metadata }) => metadata.resourceVersion !== "1")
    .map(({ metadata, spec }) => [metadata.namespace, metadata.name, spec.template.spec.containers]);
const BOTH = [
  ["staging", "api", [NEW, PROXY]],
  ["staging", "web", [NEW]],
];

test("reads both pages, and changes one container's image", async ({ setup: { service, wire, run } }) => {
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.sent("GET").map(({ url }) => url.searchParams.has("continue"))).toEqual([false, true]);
  expect(wire.statuses("PATCH")).toEqual([200, 200]);
  expect(changed(service)).toEqual(BOTH);
});

test.for([0, 3])(
  "a list of %i needs no continue token",
  async (length, { setup: { service, wire, run } }) => {
    service.deployments.length = length;
    expect(verdictOf(await run())).toBe("completed");
    expect(wire.statuses("GET")).toEqual([200]);
    expect(changed(service)).toEqual(BOTH.slice(0, length));
  },
);

test("an expired continue token starts the list again", async ({ setup: { service, wire, run } }) => {
  wire.on("GET", 2, (pass) => {
    service.deployments.push(deployment("admin", [OLD]));
    service.compact();
    return pass();
  });
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.statuses("GET")).toEqual([200, 410, 200, 200]);
  expect(changed(service)).toEqual([...BOTH, ["staging", "admin", [NEW]]]);
});

test("a role without patch is refused", async ({ setup: { service, wire, run } }) => {
  service.verbs = ["list"];
  expect(verdictOf(await run())).toMatch(/^failed, refused: .* 403: .*cannot patch/);
  expect(wire.statuses("PATCH")).toEqual([403]);
});

test("a misspelt field is refused, not dropped", async ({ setup: { service, run } }) => {
  const outcome = await run(({ steps }) => void (steps[1].args.body.spec.replica = 3));
  expect(verdictOf(outcome)).toMatch(/^failed, refused: .* 422: .*spec\.replica/);
  expect(changed(service)).toEqual([]);
});

test("a patch for an old version is refused", async ({ setup: { service, wire, run } }) => {
  wire.on("PATCH", 2, (pass) => {
    service.deployments[1].metadata.resourceVersion = "9";
    return pass();
  });
  const outcome = await run(({ steps }) => {
    steps[1].envelope["/body/metadata/resourceVersion"] = "item.metadata.resourceVersion";
  });
  expect(verdictOf(outcome)).toMatch(/^failed, refused: .* 409: .*Conflict/);
  expect(wire.statuses("PATCH")).toEqual([200, 409]);
});

test("a patch whose reply is lost is sent again", async ({ setup: { service, wire, run } }) => {
  wire.on("PATCH", 1, loseReply);
  expect(verdictOf(await run())).toBe("completed");
  expect(wire.statuses("PATCH")).toEqual(["lost", 200, 200]);
  expect(changed(service)).toEqual(BOTH);
});

test("a 429 in plain text is waited out", async ({ setup: { service, wire, run } }) => {
  service.overload = 1;
  expect(verdictOf(await run())).toBe("completed");
  const [first, second] = wire.requests;
  expect(first.status).toBe(429);
  expect(second.at - first.at).toBeGreaterThan(900);
  expect(changed(service)).toEqual(BOTH);
});
