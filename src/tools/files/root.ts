import { existsSync, realpathSync } from "node:fs";
import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { excerpt } from "../../util/json.js";

/** Protected even if they do not exist yet, since a configuration that a tool created would be loaded at the next start. */
const RESERVED_NAME = /^(?:asplanned\.config\.\w+|\.asplanned)$/i;
const SQLITE_SUFFIX = /-(?:wal|shm|journal)$/;

function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The real path, though its last parts may not exist yet. */
function realLocation(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realLocation(dirname(path)), basename(path));
}

export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}

/** The folder that the file tools are confined to. */
export class Root {
  readonly path: string;
  readonly #written: string;
  readonly #protected: string[];

  constructor(path: string, protectedPaths: readonly string[]) {
    this.path = realpathSync.native(path);
    this.#written = path;
    // Some file systems ignore letter case.
    this.#protected = protectedPaths.map((each) => realLocation(resolve(each)).toLowerCase());
  }

  isProtected(location: string): boolean {
    const path = location.toLowerCase();
    return (
      this.nameOf(location)
        .split("/")
        .some((name) => RESERVED_NAME.test(name)) ||
      this.#protected.some((each) => isWithin(each, path) || each === path.replace(SQLITE_SUFFIX, ""))
    );
  }

  /** A location as the tools' arguments and results write it. */
  nameOf(location: string): string {
    return relative(this.path, location).split(sep).join("/");
  }

  /**
   * Where a path really is. A link is followed only if it stays in the folder that holds it, so that
   * it leaves neither the root nor any folder that a plan has bound the path to.
   */
  async locate(path: string, lastLink: "follow" | "refuse" = "follow"): Promise<string> {
    const base = [this.path, this.#written].find((folder) => isWithin(folder, resolve(this.path, path)));
    if (base === undefined || path.includes("\0"))
      throw new Error(`${excerpt(path)} is outside the root folder`);
    const names = relative(base, resolve(this.path, path)).split(sep);
    let location = this.path;
    for (const [index, name] of names.entries()) {
      const folder = location;
      location = join(folder, name);
      if (!(await lstat(location).catch(unlessMissing))?.isSymbolicLink()) continue;
      if (lastLink === "refuse" && index === names.length - 1) throw new Error(`${excerpt(path)} is a link`);
      const target = await realpath(location).catch(unlessMissing);
      if (target === undefined || !isWithin(folder, target)) {
        throw new Error(
          `${excerpt(this.nameOf(location))} is a link that leads out of its folder, or nowhere`,
        );
      }
      location = target;
    }
    if (this.isProtected(location))
      throw new Error(`${excerpt(path)} is protected, and no tool may touch it`);
    return location;
  }
}
