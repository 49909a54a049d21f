import { execFile, spawn } from "node:child_process";
import { closeSync, constants, mkdtempSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export interface Pipe {
  reader: Socket;
  /** The file descriptor to give to the child, and then to close. */
  writer: number;
}

/**
 * Real pipes for standard output and standard error, or none where they are not needed or cannot be made. Node's own
 * are sockets, which Linux does not let a script open as /dev/stdout or /dev/stderr. A file would be emptied by that,
 * and would put secrets on disk.
 */
export async function openPipes(): Promise<Pipe[]> {
  if (process.platform !== "linux") return [];
  let folder: string | undefined;
  const opened: number[] = [];
  const open = (path: string, flags: number): number => opened[opened.push(openSync(path, flags)) - 1]!;
  try {
    folder = mkdtempSync(join(tmpdir(), "asplanned-"));
    const paths = [join(folder, "stdout"), join(folder, "stderr")];
    await promisify(execFile)("mkfifo", ["-m", "600", ...paths]);
    return paths
      .map((path) => ({
        fd: open(path, constants.O_RDONLY | constants.O_NONBLOCK),
        writer: open(path, constants.O_WRONLY),
      }))
      .map(({ fd, writer }) => ({ reader: new Socket({ fd, writable: false }), writer }));
  } catch {
    for (const fd of opened) closeSync(fd);
    return [];
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * Throws away what a service still writes. A write that nobody reads would kill it, so the reader is a process that
 * outlives this one, and ends when the service does.
 */
export function discardRest(stream: Socket): void {
  if (stream.destroyed) return;
  stream.removeAllListeners("data");
  try {
    const reader = spawn("cat", {
      stdio: [stream, "ignore", "ignore"],
      detached: true,
      cwd: "/",
      env: { PATH: process.env.PATH },
    });
    reader.on("error", () => {}).unref();
    if (reader.pid !== undefined) return void stream.destroy();
  } catch {
    // The command has run, so this must not fail its call.
  }
  stream.resume().unref();
}
