import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Project, ROOT } from "./command.js";

/** A throwaway copy of an example's folder. */
export function copyOfExample(name) {
  const project = new Project();
  cpSync(join(ROOT, "examples", name), project.folder, {
    recursive: true,
    filter: (path) => !path.endsWith(".asplanned"),
  });
  symlinkSync(join(ROOT, "node_modules/zod"), project.path("../node_modules/zod"));
  return project;
}

/** Signs whatever waits, through the command. */
export async function approveIn(project, id) {
  const { request } = (await project.run(["show", id, "--json"])).json;
  return (await project.run(["approve", id, "--digest", request.digest, "--json"])).json;
}
