import { Writable } from "node:stream";
import picocolors from "picocolors";

let writeOut = process.stdout.write.bind(process.stdout);

/** The real standard output, even after `reserveStandardOutput` has redirected `process.stdout`. */
export const standardOutput = new Writable({
  write: (chunk: Buffer, _, done) => void writeOut(chunk, () => done()),
});

const { NO_COLOR, FORCE_COLOR, TERM } = process.env;

/** Colours, which are off unless standard output is a terminal. */
export const colors = picocolors.createColors(
  !NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== "0" : process.stdout.isTTY === true && TERM !== "dumb"),
);

/** Sends what a configuration or a tool prints to standard error, so that it cannot corrupt the answer. */
export function reserveStandardOutput(): void {
  writeOut = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // A reader that has gone, as in `asplanned list | head`, is no reason to stop a run.
  process.stdout.on("error", () => {});
  process.stderr.on("error", () => {});
}

/** Writes a line to standard output. Await it in a loop, so that a long listing does not pile up in memory. */
export function print(text: string): Promise<void> {
  return new Promise((resolve) => standardOutput.write(`${text}\n`, () => resolve()));
}

/** Writes a line to standard error: progress, a warning, or a review that a question follows. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Resolves once everything that was written has left the process. */
export async function flush(): Promise<void> {
  await Promise.all(
    [standardOutput, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
  );
}
