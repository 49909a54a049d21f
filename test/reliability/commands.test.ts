import { expect, test } from "vitest";
import { Project } from "../support/command.js";
import { approved, open } from "../support/shop.js";
import { database } from "./support/harness.js";
import { forEachOrder, planOf, step, World } from "./support/world.mjs";

const REFUNDS = ["refund A-0", "refund A-1", "refund A-2"];

/** A handler dies at the moment in KILL_AT, and waits for SIGUSR2 at the one in HOLD_AT. */
const CONFIG = `
import { once } from "node:events";
import { World } from ${JSON.stringify(new URL("support/world.mjs", import.meta.url).href)};
function at(moment) {
  if (moment === process.env.KILL_AT) process.kill(process.pid, "SIGKILL");
  if (moment !== process.env.HOLD_AT) return undefined;
  const released = once(process, "SIGUSR2");
  console.error("holding");
  return released;
}
export default { tools: new World(".").tools(at) };
`;

async function approvedProject(plan = planOf(...forEachOrder("refund"))) {
  const project = new Project({ "asplanned.config.mjs": CONFIG });
  const world = new World(project.folder);
  const store = project.path(".asplanned/store.db");
  const orchestrator = await open({ store, home: project.home, tools: world.tools() });
  const id = await approved(orchestrator, plan);
  const command = (name, args = [], env = {}) => project.runProcess([name, id, "--json", ...args], { env });
  async function held(moment) {
    const started = project.start(["run", id, "--json"], { env: { HOLD_AT: moment } });
    await started.waitFor("holding");
    return { ...started, waitFor: (text) => started.waitFor(text) };
  }
  return { project, world, store, orchestrator, id, command, held };
}

test.each(["SIGINT", "SIGTERM"])("%s lets the call in flight finish, and the run resumes", async (signal) => {
  const { world, orchestrator, id, held } = await approvedProject();
  const { child, waitFor, finished } = await held("before refund A-1");
  child.kill(signal);
  await waitFor("calls in flight");
  child.kill("SIGUSR2");
  const { code, json } = await finished;
  expect(code).not.toBe(0);
  expect(json).toMatchObject({ status: "approved", remaining: ["each"] });
  expect(world.effects()).toEqual(REFUNDS.slice(0, 2));
  expect((await orchestrator.run(id)).status).toBe("completed");
  expect(world.sent()).toEqual(REFUNDS);
});

test("a second Ctrl-C stops at once, and leaves the call unknown", async () => {
  const { orchestrator, id, held } = await approvedProject();
  const { child, waitFor, finished } = await held("before refund A-1");
  child.kill("SIGINT");
  await waitFor("calls in flight");
  // A signal that follows the first too closely is taken for its echo.
  const pressing = setInterval(() => child.kill("SIGINT"), 100);
  expect((await finished.finally(() => clearInterval(pressing))).code).toBe(130);
  expect((await orchestrator.run(id)).request.divergences).toMatchObject([{ args: { id: "A-1" } }]);
});

test("a second run is refused, and cancel stops the first", async () => {
  const { world, command, held } = await approvedProject();
  const { child, finished } = await held("before refund A-1");
  const second = await command("run");
  expect(second.code).toBe(4);
  expect(second.stdout + second.stderr).toContain("being run by another process");
  expect((await command("cancel")).code).toBe(0);
  child.kill("SIGUSR2");
  expect(await finished).toMatchObject({ code: 4, json: { status: "cancelled" } });
  expect(world.effects()).toEqual(REFUNDS.slice(0, 2));
});

test("a killed run waits for resolve, then ends, is undone, and is not replayed", async () => {
  const { world, command } = await approvedProject(planOf(step("tag", "a"), ...forEachOrder("refund")));
  expect((await command("run", [], { KILL_AT: "after refund A-1" })).signal).toBe("SIGKILL");
  const halted = await command("run");
  expect(halted).toMatchObject({ code: 3, json: { request: { divergences: [{ kind: "unknown" }] } } });
  expect((await command("resolve", ["--retry"])).code).not.toBe(0);
  const answer = ["--done", "--result", '{"receipt":"R-1"}', "--digest", halted.json.request.digest];
  expect((await command("resolve", answer)).code).toBe(0);
  expect((await command("run")).code).toBe(0);
  expect((await command("run")).code).toBe(4);

  const asked = await command("undo");
  expect(asked.code).toBe(3);
  expect((await command("undo", ["--digest", asked.json.request.digest])).code).toBe(0);
  expect(world.sent()).toEqual(["tag a", ...REFUNDS, "untag a"]);
});

test("a stored amount that is edited from 40 to 500 is refused and reported", async () => {
  const plan = planOf(step("refund", "a", { args: { id: "a", amount: 40 } }));
  const { project, world, store, id, command } = await approvedProject(plan);
  await (await database(store)).sql(`UPDATE events SET body = replace(body, '"amount":40', '"amount":500')`);
  expect((await command("run")).code).toBe(4);
  expect(await project.runProcess(["audit", "verify", "--json"])).toMatchObject({
    code: 4,
    json: { ok: false, faults: [{ id }] },
  });
  expect(world.sent()).toEqual([]);
});
