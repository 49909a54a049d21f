import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { folder } from "./support.js";

/** The configuration of `servers/desk.mjs` in a folder of its own, and ways to control it. */
export function deskServer(more = {}, tools = []) {
  const cwd = folder();
  const read = (file) => (existsSync(join(cwd, file)) ? readFileSync(join(cwd, file), "utf8") : "");
  writeFileSync(join(cwd, "tools.json"), JSON.stringify(tools));
  return {
    config: { command: process.execPath, args: [resolve("test/tools/servers/desk.mjs")], cwd, ...more },
    /** Takes effect at its next start. */
    set: (state: "up" | "down" | "hang") => writeFileSync(join(cwd, "state"), state),
    calls: () => read("calls.log").split("\n").filter(Boolean),
    pid: () => Number(read("pid")),
  };
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
