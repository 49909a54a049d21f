import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, parse, relative, resolve, sep } from "node:path";
import type { ToolFacts } from "../plan/tool-contract.js";
import type { JsonObject } from "../util/json.js";
import type { SourceContext } from "./tool-source.js";

// An approval pins where a tool points. That must read the same in every checkout of the project.

const PROJECT = "<project>";

/** A configuration in code may put its own folder into any word, as in `--file=${import.meta.dirname}/a`. */
function projectPattern({ baseDir, hasConfigFile }: SourceContext): RegExp | undefined {
  // The working folder alone may be anywhere, so an absolute path that happens to lie in it is meant as it is.
  const project = resolve(baseDir);
  if (!hasConfigFile || project === parse(project).root || !existsSync(project)) return undefined;
  const folders = [project, realpathSync.native(project)];
  const literals = folders.map((folder) => folder.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`(?<=^|[=:]|file://)(?:${literals.join("|")})(?=$|[:/\\\\])`, "g");
}

/** A folder of the configuration, by the way to it from the project. One that was written as absolute stays so. */
export function portableFolder(written: string, { baseDir }: SourceContext): string {
  if (isAbsolute(written)) return resolve(written);
  const way = relative(baseDir, resolve(baseDir, written));
  return way === "" ? PROJECT : [PROJECT, ...way.split(sep)].join("/");
}

/** The facts with no path of this checkout in their target. `folders` replaces keys of the target. */
export function withPortableTarget(facts: ToolFacts, folders: JsonObject, context: SourceContext): ToolFacts {
  const project = projectPattern(context);
  const portable = (_key: string, value: unknown): unknown =>
    project && typeof value === "string" ? value.replace(project, PROJECT) : value;
  const target = JSON.parse(JSON.stringify({ ...facts.target, ...folders }, portable)) as JsonObject;
  return { ...facts, target, absoluteTarget: facts.target };
}
