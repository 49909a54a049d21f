import { once } from "node:events";
import type { Socket } from "node:net";
import { messageOf, NothingHappenedError, OutcomeUnknownError } from "../../util/errors.js";
import { settlesWithin } from "../../util/promises.js";
import { asDetail, childOptions, stopGroup } from "../child-process.js";
import type { ToolProgress } from "../define-tool.js";
import { Output, TOO_LARGE } from "../output.js";
import { reportLines } from "./live-lines.js";

export interface Invocation {
  words: string[];
  cwd: string;
  env: Record<string, string>;
  stdin: string;
}

export interface Exit {
  code: number;
  stdout: Output;
  /** Unless it exited with 0: what it wrote to standard output and then to standard error, ready to be appended to a message. */
  stderr: string;
}

/** How long output may stay open after the exit, as it does when the command leaves a service running. */
const DRAIN_MS = 1000;

function detailOf(name: string, output: Output): string {
  return asDetail(output.isTooLarge ? `${name}: ${TOO_LARGE}` : output.text);
}

/** Runs a program to its own end. Throws if it did not start, or was killed. */
export async function runCommand(
  { words, cwd, env, stdin }: Invocation,
  signal: AbortSignal,
  progress?: (update: ToolProgress) => void,
): Promise<Exit> {
  const [program, ...args] = words as [string, ...string[]];
  const { execa } = await import("execa");
  let child;
  try {
    signal.throwIfAborted();
    child = execa(program, args, childOptions(cwd, env));
    if (child.pid === undefined) throw new Error((await child).originalMessage);
  } catch (cause) {
    // The message of a refused NUL quotes the value, which may be a secret.
    const hasNul = [...words, ...Object.values(env)].some((text) => text.includes("\0"));
    throw new NothingHappenedError(
      `${program} did not start: ${hasNul ? "a value holds a NUL" : messageOf(cause)}`,
    );
  }

  const { pid } = child;
  const stdout = new Output();
  const errors = new Output();
  const written = (): string => detailOf("Standard output", stdout) + detailOf("Standard error", errors);
  const stopReporting = progress && reportLines([child.stdout!, child.stderr!], progress);
  child.stderr!.on("data", (chunk: Buffer) => errors.add(chunk));
  child.stdout!.on("data", (chunk: Buffer) => stdout.add(chunk));
  // A program may exit without reading its input.
  child.stdin!.on("error", () => {}).end(stdin);

  const exited = once(child, "exit") as Promise<[number | null, string | null]>;
  let stopping: Promise<void> | undefined;
  const stop = (): void => void (stopping = stopGroup(pid, exited));
  signal.addEventListener("abort", stop, { once: true });
  const [code, killedBy] = await exited.finally(() => signal.removeEventListener("abort", stop));
  await stopping;
  if (!(await settlesWithin(child, DRAIN_MS))) {
    for (const stream of [child.stdout, child.stderr]) (stream as Socket).unref();
  }
  stopReporting?.();

  if (stopping)
    throw new OutcomeUnknownError(`${program} was stopped: ${messageOf(signal.reason)}${written()}`);
  if (code === null) throw new OutcomeUnknownError(`${program} was killed by ${killedBy}${written()}`);
  return { code, stdout, stderr: code === 0 ? "" : written() };
}
