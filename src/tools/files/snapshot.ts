import { createHash, randomUUID } from "node:crypto";
import { createReadStream, existsSync, type Stats } from "node:fs";
import { lstat, mkdir, open, readFile, rename, rm, rmdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { sha256 } from "../../util/digest.js";
import { LIMITS } from "../../util/limits.js";
import { unlessMissing } from "./root.js";

/** In base64, a file of this size still fits in a result. */
export const MAX_FILE_BYTES = LIMITS.resultBytes / 2;

export type Attributes = { mode: number; uid: number; gid: number; modified?: number };
/** All that it takes to put a file back. */
export type Snapshot = Attributes & { base64: string };

export async function statFile(location: string): Promise<Stats | undefined> {
  const stats = await lstat(location).catch(unlessMissing);
  if (stats && !stats.isFile()) throw new Error(`${basename(location)} is a folder or a device, not a file`);
  return stats;
}

export async function takeSnapshot(location: string): Promise<Snapshot | null> {
  const stats = await statFile(location);
  if (!stats) return null;
  if (stats.size > MAX_FILE_BYTES) {
    throw new Error(`${basename(location)} is larger than the limit of ${MAX_FILE_BYTES >> 20} MB`);
  }
  const { mode, uid, gid, mtimeMs } = stats;
  return { base64: await readFile(location, "base64"), mode: mode & 0o7777, uid, gid, modified: mtimeMs };
}

export function hashIn(snapshot: Snapshot | null): string | null {
  return snapshot && sha256(Buffer.from(snapshot.base64, "base64"));
}

/** Null where there is no file. */
export async function hashAt(location: string): Promise<string | null> {
  if (!(await statFile(location))) return null;
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(location)) hash.update(chunk as Buffer);
  return hash.digest("hex");
}

/** How many of the folders above a location do not exist. */
export function missingFolders(location: string): number {
  return existsSync(dirname(location)) ? 0 : 1 + missingFolders(dirname(location));
}

/** Removes the folders that a call made, unless something else has been put in them. */
export async function removeFolders(location: string, count: number): Promise<void> {
  if (count === 0) return;
  await rmdir(dirname(location)).catch(() => {});
  await removeFolders(dirname(location), count - 1);
}

/** Replaces a file in one step, so that a crash leaves the old content or the new. */
export async function replaceFile(location: string, content: Buffer, attributes?: Attributes): Promise<void> {
  await mkdir(dirname(location), { recursive: true });
  const draft = join(dirname(location), `.${randomUUID()}.tmp`);
  const file = await open(draft, "wx", attributes ? 0o600 : 0o666);
  try {
    await file.writeFile(content);
    if (attributes) {
      // Only a privileged user can change a file's owner.
      await file.chown(attributes.uid, attributes.gid).catch(() => {});
      await file.chmod(attributes.mode);
      if (attributes.modified !== undefined) await file.utimes(new Date(), attributes.modified / 1000);
    }
    await file.sync();
    await file.close();
    await rename(draft, location);
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
}
