// The operator's own script, which the tools call: node ctl.mjs ACTION [SERVICE] [VERSION]
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";

const SERVICES = ["web-1", "web-2", "web-3"];
const [action, name, wanted] = process.argv.slice(2);
const fileOf = (service) => join(".asplanned", `${service}.json`);
const recordOf = (service) => JSON.parse(readFileSync(fileOf(service), "utf8"));

async function ask(service, path) {
  const [response] = await once(
    get(`http://127.0.0.1:${recordOf(service).port}${path}`, { agent: false }),
    "response",
  );
  return json(response);
}

async function start(service, version, previous) {
  const child = fork(join(import.meta.dirname, "service.mjs"), [service, version], {
    detached: true,
    stdio: "ignore",
  });
  const [port] = await once(child, "message");
  child.unref();
  writeFileSync(fileOf(service), JSON.stringify({ port, version, previous }));
  return { service, version };
}

async function replace(service, version) {
  const stopped = await ask(service, "/stop");
  const started = await start(service, version, stopped.version);
  if (!stopped.drained) await ask(service, "/undrain");
  return started;
}

const actions = {
  async up() {
    mkdirSync(".asplanned", { recursive: true });
    return Promise.all(SERVICES.map((service) => start(service, "1.0").then(() => ask(service, "/undrain"))));
  },
  down: () => Promise.all(SERVICES.map((service) => ask(service, "/stop"))),
  status: () => Promise.all(SERVICES.map((service) => ask(service, "/health"))),
  health: () => ask(name, "/health"),
  drain: () => ask(name, "/drain"),
  undrain: () => ask(name, "/undrain"),
  deploy: () => replace(name, wanted),
  rollback: () => replace(name, recordOf(name).previous),
};
console.log(JSON.stringify(await actions[action]()));
