import { writeFile } from "node:fs/promises";
import { InputError, messageOf, readText } from "../internal.js";

/** An exported request holds a whole journal, so it may be far larger than a plan. */
const MOST_BYTES = 256 * 1024 * 1024;

/** Reads a file that another asplanned command wrote. */
export async function readJsonFile(file: string): Promise<unknown> {
  const text = await readText(file, MOST_BYTES);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new InputError(`${file} is not JSON, or is cut short: ${messageOf(cause)}`, [], { cause });
  }
}

/** Writes a file that only its owner can read, since what comes from the store is as private as the store. */
export async function writePrivately(file: string, content: string | AsyncIterable<string>): Promise<void> {
  try {
    await writeFile(file, content, { mode: 0o600 });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).syscall !== "open") throw cause;
    throw new InputError(`Cannot write ${file}: ${messageOf(cause)}`, [], { cause });
  }
}
