import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect, vi } from "vitest";
import { Project } from "../support/command.js";
import { sql } from "../support/postgres.js";
import { approved, open } from "../support/shop.js";
import { ledgerTools } from "./ledger.mjs";

export const eventually = (check, timeout = 60_000) => vi.waitFor(check, { timeout, interval: 25 });

/** `calls("pay a", "pay b")` is a plan of those calls, one after the other. */
export function calls(...list: string[]) {
  const steps = list.map((call, index) => {
    const [tool, ref] = call.split(" ");
    return { id: `${tool}${index}`, tool, args: { ref } };
  });
  return { goal: "Settle the accounts", steps };
}

/** One store, with an orchestrator in this process and a folder in which the command shares it. */
export async function team(store: string, settings = {}) {
  const project = new Project({ ledger: "" });
  const ledger = project.path("ledger");
  const shared = { store, home: project.home, ...settings };
  project.write(
    "asplanned.config.mjs",
    `import { ledgerTools } from ${JSON.stringify(new URL("ledger.mjs", import.meta.url).href)};
     export default { ...${JSON.stringify(shared)}, tools: ledgerTools(${JSON.stringify(ledger)}) };`,
  );
  const member = ({ overrides = {}, ...config } = {}) =>
    open({ ...shared, tools: ledgerTools(ledger, overrides), ...config });
  const desk = await member();
  const effects = () =>
    readFileSync(ledger, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const made = () => effects().map(({ tool, ref }) => `${tool} ${ref}`);
  const mark = (name: string) => {
    writeFileSync(`${ledger}.${name}`, "");
    return () => rmSync(`${ledger}.${name}`, { force: true });
  };
  const jobs = () => sql(store, "SELECT * FROM graphile_worker.jobs");

  return {
    project,
    desk,
    member,
    effects,
    made,
    jobs,
    /** Each returns a function that ends it. */
    hold: (ref: string) => mark(`hold-${ref}`),
    takeDown: (ref: string) => mark(`down-${ref}`),
    queue: async (document) => {
      const id = await approved(desk, document);
      await desk.enqueue(id);
      return id;
    },
    hasMade: (call: string) => eventually(() => expect(made()).toContain(call)),
    /** By the list, because `show` would itself settle what a dead worker left. */
    reaches: (id: string, status: string) =>
      eventually(async () => expect((await desk.list()).find((plan) => plan.id === id)?.status).toBe(status)),
    isIdle: () => eventually(async () => expect(await jobs()).toEqual([])),
    startProcess: async (concurrency = 2) => {
      const worker = project.start(["worker", "--concurrency", String(concurrency)]);
      await worker.waitFor("Ready");
      return worker;
    },
    /** A worker in this process. */
    startWorker: async (config = {}, options = {}) => {
      const warnings: string[] = [];
      const logger = { debug() {}, warn: (_details, message) => warnings.push(message) };
      const orchestrator = await member({ logger, ...config });
      await new Promise((onReady, reject) => orchestrator.work({ onReady, ...options }).catch(reject));
      return { orchestrator, warnings };
    },
  };
}
