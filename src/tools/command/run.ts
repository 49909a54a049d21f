import { once } from "node:events";
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { finished } from "node:stream/promises";
import type { Options } from "execa";
import { messageOf, NothingHappenedError, OutcomeUnknownError } from "../../util/errors.js";
import { settlesWithin } from "../../util/promises.js";
import { childOptions, stopGroup } from "../child-process.js";
import type { ToolProgress } from "../define-tool.js";
import type { Output } from "../output.js";
import { explanationOf, Written } from "./explanation.js";
import { openInput } from "./input-file.js";
import { reportLines } from "./live-lines.js";
import { discardRest, openPipes } from "./output-pipes.js";

export interface Invocation {
  words: string[];
  cwd: string;
  env: Record<string, string>;
  stdin: string;
  timeoutMs: number | undefined;
}

export interface Exit {
  code: number;
  stdout: Output;
  /** Unless it exited with 0: what it wrote to standard output and then to standard error, ready to be appended to a message. */
  stderr: string;
}

/** How long output may stay open after the exit, as it does when the command leaves a service running. */
const DRAIN_MS = 1000;
/** That wait ends this long before the timeout, which a command that has exited must not meet. */
const ANSWER_MS = 100;

/** Runs a program to its own end. Throws if it did not start, or was killed. */
export async function runCommand(
  { words, cwd, env, stdin, timeoutMs = Infinity }: Invocation,
  signal: AbortSignal,
  progress?: (update: ToolProgress) => void,
): Promise<Exit> {
  const deadline = performance.now() + timeoutMs - ANSWER_MS;
  const [program, ...args] = words as [string, ...string[]];
  const { execa } = await import("execa");
  const pipes = await openPipes();
  const input = openInput(stdin);
  let child;
  try {
    signal.throwIfAborted();
    // execa's types list only the descriptors up to 9.
    const descriptors = { stdin: input, stdout: pipes[0]?.writer, stderr: pipes[1]?.writer } as Options;
    child = execa(program, args, { ...descriptors, ...childOptions(cwd, env) });
    if (child.pid === undefined) throw new Error((await child).originalMessage);
  } catch (cause) {
    for (const { reader } of pipes) reader.destroy();
    // The message of a refused NUL quotes the value, which may be a secret.
    const hasNul = [...words, ...Object.values(env)].some((text) => text.includes("\0"));
    throw new NothingHappenedError(
      `${program} did not start: ${hasNul ? "a value holds a NUL" : messageOf(cause)}`,
    );
  } finally {
    for (const { writer } of pipes) closeSync(writer);
    if (input !== undefined) closeSync(input);
  }

  const { pid } = child;
  const streams = [child.stdout, child.stderr].map((own, at) => pipes[at]?.reader ?? (own as Socket));
  const drained = Promise.allSettled(streams.map((stream) => finished(stream, { writable: false })));
  const [stdout, stderr] = streams.map((stream) => new Written(stream)) as [Written, Written];
  const written = (): string => explanationOf(stdout, stderr);
  const stopReporting = progress && reportLines(streams, progress);
  // A program may exit without reading its input.
  child.stdin?.on("error", () => {}).end(stdin);

  const exited = once(child, "exit") as Promise<[number | null, string | null]>;
  let stopping: Promise<void> | undefined;
  const stop = (): void => void (stopping = stopGroup(pid, exited));
  signal.addEventListener("abort", stop, { once: true });
  const [code, killedBy] = await exited.finally(() => signal.removeEventListener("abort", stop));
  await stopping;
  if (!(await settlesWithin(drained, Math.max(Math.min(DRAIN_MS, deadline - performance.now()), 1))))
    streams.forEach(discardRest);
  stopReporting?.();

  if (stopping)
    throw new OutcomeUnknownError(`${program} was stopped: ${messageOf(signal.reason)}${written()}`);
  if (code === null) throw new OutcomeUnknownError(`${program} was killed by ${killedBy}${written()}`);
  return { code, stdout: stdout.output, stderr: code === 0 ? "" : written() };
}
