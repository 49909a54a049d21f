import { randomUUID } from "node:crypto";
import { closeSync, openSync, unlinkSync, writeSync } from "node:fs";

/**
 * A descriptor from which `text` can be read, or none where that is not needed or cannot be made. Linux does not let a
 * program open Node's own as /dev/stdin, and curl then sends nothing. The file is in memory, and has no name.
 */
export function openInput(text: string): number | undefined {
  if (process.platform !== "linux") return undefined;
  const [path, bytes] = [`/dev/shm/asplanned-${randomUUID()}`, Buffer.from(text)];
  let fd: number | undefined;
  try {
    fd = openSync(path, "wx+", 0o600);
    unlinkSync(path);
    if (writeSync(fd, bytes, 0, bytes.length, 0) === bytes.length) return fd;
  } catch {
    // The program then gets Node's own.
  }
  if (fd !== undefined) closeSync(fd);
  return undefined;
}
