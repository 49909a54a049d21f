import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { query } from "../../../dist/store/driver.js";
import { createDeps } from "../../../dist/deps.js";
import { approved, open, scratch } from "../../support/shop.js";
import { sqlite } from "../../support/stores.js";
import { World } from "./world.mjs";

export const isSoak = process.env.TEST_SOAK === "1";

const CHILD = fileURLToPath(new URL("child.mjs", import.meta.url));

/** Starts a real process. `launcher` is a command that the process is started through. */
export async function startChild(launcher = []) {
  const [command, ...args] = [...launcher, process.execPath, CHILD];
  const child = spawn(command, args, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit").then(([code, signal]) => ({ code, signal }));
  const waiting = new Map();
  child.on("message", (message) => {
    for (const [field, value] of Object.entries(message)) waiting.get(field)?.(value);
  });
  const next = (field) => Promise.race([exited, new Promise((resolve) => waiting.set(field, resolve))]);
  await next("ready");
  return {
    exited,
    failedCommit: () => next("failedCommit"),
    kill: (signal = "SIGKILL") => child.kill(signal),
    /** Lets a job go on that waits at its stop. */
    proceed: () => child.send({}),
    /** `reply` is the job's value or error, or else how the process ended. */
    start(job) {
      const progress = { reached: next("reached"), reply: next("reply") };
      child.send(job);
      return progress;
    },
  };
}

/** One store, one world, and the ways in which a test acts on them. */
export async function scene(kind = sqlite, { fees, ...settings } = {}) {
  const folder = scratch();
  const config = { store: settings.store ?? (await kind.fresh()), ...settings };
  const world = new World(folder);
  const job = (name, input) => ({ job: name, folder, config, fees, ...input });
  return {
    folder,
    config,
    world,
    job,
    open: (at, more = {}) => open({ ...config, tools: world.tools(at, fees), ...more }),
    /** Starts a job in a new process, and resolves once that has reached its stop. */
    stopped: async (name, input, stop) => {
      const child = await startChild();
      const { reached, reply } = child.start(job(name, { ...input, stop }));
      await reached;
      return { ...child, reply };
    },
    crash: async (name, input, at) => {
      const { reply } = (await startChild()).start(job(name, { ...input, stop: { at, signal: "SIGKILL" } }));
      const ending = await reply;
      if (ending.signal !== "SIGKILL") throw new Error(`Not killed at ${at}: ${JSON.stringify(ending)}`);
    },
  };
}

/** The store's tables, as somebody with write access to the database has them. */
export async function database(store) {
  const { journal } = await createDeps({ store });
  onTestFinished(() => journal.driver.close());
  const sql = (text, ...params) => journal.driver.write(query(text, ...params), false);
  const rows = (id) =>
    sql(
      "SELECT CAST(place AS TEXT) AS place, body, hash FROM events WHERE place / 4294967296 = (SELECT number FROM streams WHERE id = ?) ORDER BY events.place",
      id,
    );
  const events = async (id) => (await rows(id)).map(({ body }) => JSON.parse(body));
  return { storeId: journal.id, sql, rows, events };
}

/** Calls `work` for each item, `width` at a time. */
export async function inLanes(items, width, work) {
  const queue = [...items];
  const lane = async () => {
    while (queue.length > 0) await work(queue.shift());
  };
  await Promise.all(Array.from({ length: width }, lane));
}

/** For `at`: throws each error in turn at its moment. */
export function throwing(errorsByMoment) {
  return (moment) => {
    const error = errorsByMoment[moment]?.shift();
    if (error) throw error;
  };
}

export const lostReply = () => Object.assign(new Error("socket hang up"), { code: "ECONNRESET" });

/** Closing the store empties its log, so that the next process has to grow it. */
export async function approvedAndClosed({ open }, plan) {
  const orchestrator = await open();
  const id = await approved(orchestrator, plan);
  await orchestrator.close();
  return id;
}
