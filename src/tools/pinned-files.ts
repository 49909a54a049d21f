import { readFileSync, realpathSync, statSync } from "node:fs";
import { resolve, sep } from "node:path";
import type { ReadFile } from "../plan/pinned-file.js";
import { sha256 } from "../util/digest.js";
import { messageOf } from "../util/errors.js";
import { LIMITS } from "../util/limits.js";
import type { Secrets } from "./secrets.js";

/** Reads the files that `pinContent` names. A relative path starts where its tool runs. */
export function fileReader(baseDir: string, protectedPaths: readonly string[], secrets: Secrets): ReadFile {
  return ({ absolutePin: { target } }, path) => {
    const folder = target?.cwd ?? target?.root;
    try {
      const file = realpathSync(resolve(typeof folder === "string" ? resolve(baseDir, folder) : "", path));
      if (protectedPaths.some((each) => `${file}${sep}`.startsWith(`${each}${sep}`)))
        return "it is part of the keys, the store or the configuration";
      const stats = statSync(file);
      if (!stats.isFile()) return "it is not a file";
      if (stats.size > LIMITS.pinnedFileBytes) return `it is larger than ${LIMITS.pinnedFileBytes >> 20} MB`;
      const bytes = readFileSync(file);
      return {
        digest: sha256(bytes),
        text: secrets.hideIn(new TextDecoder("utf-8", { fatal: true }).decode(bytes)),
      };
    } catch (error) {
      return messageOf(error);
    }
  };
}
