import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { agents, policy, quorum } from "./autonomy.mjs";
import { deskTools } from "./desk.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

// A real project commits its approvers' public keys. The tour makes new ones each time.
const approvers = existsSync(here("approvers.json"))
  ? JSON.parse(readFileSync(here("approvers.json"), "utf8"))
  : [];

export default {
  tools: deskTools(here(".asplanned/desk.json")),
  agents,
  policy,
  approvers,
  quorum,
  approval: { perHour: 2 },
};
