import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative, resolve, sep } from "node:path";

/** The comment that gives a YAML file in `folder` completion: from the local package, or else from this one. */
export function schemaComment(name: "plan" | "scope" | "config", folder?: string): string {
  const file = `schemas/${name}.schema.json`;
  const local =
    folder &&
    createRequire(resolve(folder, "any.js"))
      .resolve.paths("asplanned")
      ?.map((modules) => join(modules, "asplanned", file))
      .find((path) => existsSync(path));
  const place = local
    ? relative(folder, local).replaceAll(sep, "/")
    : new URL(`../../${file}`, import.meta.url).href;
  return `# yaml-language-server: $schema=${place}`;
}
