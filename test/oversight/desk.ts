import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Keyring } from "../../dist/approvals/keys.js";
import { agents, policy } from "../../examples/support-desk/autonomy.mjs";
import { deskTools } from "../../examples/support-desk/desk.mjs";
import { Project, ROOT } from "../support/command.js";
import { open } from "../support/shop.js";

export { agents, policy };
export const EXAMPLE = join(ROOT, "examples/support-desk");

const CONFIG = `
import { readFileSync } from "node:fs";
import { deskTools } from ${JSON.stringify(pathToFileURL(join(EXAMPLE, "desk.mjs")).href)};
const { changes, ...settings } = JSON.parse(readFileSync("settings.json", "utf8"));
export default { ...settings, tools: deskTools("desk.json").map((tool) => ({ ...tool, ...changes?.[tool.name] })) };
`;

/** The example's tools in a folder of their own, for the library and the command alike. `changes` alters a tool by name. */
export class Desk extends Project {
  settings;

  constructor(settings = {}) {
    super({ "asplanned.config.mjs": CONFIG });
    this.settings = { agents, policy };
    this.configure(settings);
  }

  configure(settings) {
    this.settings = { ...this.settings, ...settings };
    this.write("settings.json", this.settings);
  }

  /** A new orchestrator, with this person's keys. */
  open(person = "desk", extra = {}) {
    const { changes, ...settings } = this.settings;
    const tools = deskTools(this.path("desk.json")).map((tool) => ({ ...tool, ...changes?.[tool.name] }));
    return open({
      ...settings,
      tools,
      store: ".asplanned/store.db",
      file: this.path("asplanned.config.mjs"),
      home: this.homeOf(person),
      ...extra,
    });
  }

  /** Runs the command with this person's keys. */
  as(person, ...args) {
    return this.run(args, { env: { ASPLANNED_HOME: this.homeOf(person) } });
  }

  homeOf(person) {
    return person === "desk" ? this.home : join(this.home, "..", person);
  }

  approver(name, roles?) {
    return { name, publicKey: new Keyring(this.homeOf(name)).create().publicKey, roles };
  }

  /** What the tools have done. Undefined until one has changed something. */
  get data() {
    return existsSync(this.path("desk.json")) ? JSON.parse(this.read("desk.json")) : undefined;
  }
}

export const planOf = (tool, args) => ({ goal: `Call ${tool}`, steps: [{ id: "only", tool, args }] });
export const refund = (amount) => planOf("payments_refund", { customer: "customer-12", amount });
export const tag = (name) => planOf("ticket_tag", { id: "T-1", tag: name });
export const withAgent = (name, changes) => ({
  agents: { ...agents, [name]: { ...agents[name], ...changes } },
});
