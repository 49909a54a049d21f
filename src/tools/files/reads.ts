import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod/v4";
import { excerpt, type JsonObject } from "../../util/json.js";
import { defineTool, type AnyTool } from "../define-tool.js";
import { unlessMissing, type Root } from "./root.js";
import { takeSnapshot } from "./snapshot.js";

const MAX_ENTRIES = 50_000;

export const pathSchema = z.string().min(1).describe("A path from the root folder.");
export const encodingSchema = z.enum(["utf8", "base64"]).optional().describe("base64 is for binary files.");

function typeOf(stats: Stats): string {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "folder";
  return stats.isSymbolicLink() ? "link" : "other";
}

async function entriesIn(
  root: Root,
  folder: string,
  recursive: boolean,
  entries: JsonObject[] = [],
): Promise<JsonObject[]> {
  for (const name of (await readdir(folder)).sort()) {
    const location = join(folder, name);
    const stats = root.isProtected(location) ? undefined : await lstat(location).catch(unlessMissing);
    if (!stats) continue;
    const type = typeOf(stats);
    const bytes = type === "file" ? stats.size : 0;
    entries.push({ path: root.nameOf(location), name, type, bytes, modified: stats.mtime.toISOString() });
    if (entries.length > MAX_ENTRIES)
      throw new Error(`There are more than ${MAX_ENTRIES} entries; list less`);
    if (recursive && type === "folder") await entriesIn(root, location, recursive, entries);
  }
  return entries;
}

export function readingTools(root: Root): AnyTool[] {
  const read = defineTool({
    name: "read",
    description: "Read a file. Gives { content, bytes }.",
    reversibility: "reversible",
    input: z.strictObject({ path: pathSchema, encoding: encodingSchema }),
    async execute({ path, encoding }) {
      const snapshot = await takeSnapshot(await root.locate(path));
      if (!snapshot) throw new Error(`${excerpt(path)} does not exist`);
      const data = Buffer.from(snapshot.base64, "base64");
      if (encoding === "base64") return { content: snapshot.base64, bytes: data.length };
      if (!isUtf8(data)) throw new Error(`${excerpt(path)} is not UTF-8 text; read it with encoding base64`);
      return { content: data.toString(), bytes: data.length };
    },
  });
  const list = defineTool({
    name: "list",
    description:
      "List a folder. Gives { entries: [{ path, name, type, bytes, modified }] }; type is file, folder or link.",
    reversibility: "reversible",
    input: z.strictObject({ path: pathSchema.optional(), recursive: z.boolean().optional() }),
    async execute({ path = ".", recursive = false }) {
      return { entries: await entriesIn(root, await root.locate(path), recursive) };
    },
  });
  return [read, list];
}
