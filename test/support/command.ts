import { spawn, spawnSync, type ChildProcessWithoutNullStreams } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { runInProcess } from "./in-process.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(ROOT, JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).bin.asplanned);

/** Whether `startAtTerminal` works on this machine. */
export const HAS_TERMINAL = spawnSync("script", ["-qec", "true", "/dev/null"]).status === 0;

export interface Finished {
  code: number | null;
  signal: string | null;
  stdout: string;
  stderr: string;
  /** Standard output, parsed. Throws unless it is exactly one JSON value. */
  // oxlint-disable-next-line typescript/no-explicit-any
  readonly json: any;
}

export interface CommandOptions {
  env?: Record<string, string | undefined>;
  /** Standard input. `start` leaves it open if this is left out. */
  input?: string | Uint8Array;
}

export interface Started {
  child: ChildProcessWithoutNullStreams;
  finished: Promise<Finished>;
  /** Resolves, with all output so far, once the text appears after whatever was last waited for. */
  waitFor(text: string): Promise<string>;
}

function withJson(result: Omit<Finished, "json">): Finished {
  return Object.defineProperty(result, "json", { get: () => JSON.parse(result.stdout) }) as Finished;
}

function watch(child: ChildProcessWithoutNullStreams): Started {
  const seen = { stdout: "", stderr: "", all: "" };
  let from = 0;
  let onOutput = () => {};
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      seen[name] += text;
      seen.all += text;
      onOutput();
    });
  }
  child.stdin.on("error", () => {});
  onTestFinished(() => void child.kill("SIGKILL"));
  const finished = new Promise<Finished>((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      const { stdout, stderr } = seen;
      resolve(withJson({ code, signal, stdout, stderr }));
    });
  });
  const waitFor = (text: string) =>
    new Promise<string>((resolve, reject) => {
      onOutput = () => {
        const at = seen.all.indexOf(text, from);
        if (at < 0) return;
        from = at + text.length;
        onOutput = () => {};
        resolve(seen.all);
      };
      onOutput();
      void finished.then(() => reject(new Error(`The command ended without "${text}":\n${seen.all}`)));
    });
  return { child, finished, waitFor };
}

/** A throwaway folder with its own keys, in which the built command runs. Make it inside a test. */
export class Project {
  readonly folder: string;
  /** ASPLANNED_HOME. */
  readonly home: string;

  /** `files` maps a path to its text, or to a value that is written as JSON. They can import "asplanned". */
  constructor(files: Record<string, unknown> = {}) {
    const base = realpathSync(mkdtempSync(join(tmpdir(), "asplanned-")));
    onTestFinished(() => rmSync(base, { recursive: true, force: true, maxRetries: 3 }));
    this.folder = join(base, "project");
    this.home = join(base, "home");
    mkdirSync(this.folder);
    mkdirSync(join(base, "node_modules"));
    symlinkSync(ROOT, join(base, "node_modules/asplanned"));
    for (const [path, content] of Object.entries(files)) this.write(path, content);
  }

  path(path: string): string {
    return join(this.folder, path);
  }

  write(path: string, content: unknown): void {
    mkdirSync(dirname(this.path(path)), { recursive: true });
    const isText = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(this.path(path), isText ? content : JSON.stringify(content, null, 2));
  }

  read(path: string): string {
    return readFileSync(this.path(path), "utf8");
  }

  /** Runs the command to its end in this process, with no terminal. Commands take turns. */
  async run(args: string[], { env, input = "" }: CommandOptions = {}): Promise<Finished> {
    const result = await runInProcess(args, { cwd: this.folder, env: this.#env(env), input });
    return withJson({ ...result, signal: null });
  }

  /** Like `run`, for what only a real process shows: overlap, signals, exits and changes to globals. */
  runProcess(args: string[], options: CommandOptions = {}): Promise<Finished> {
    return this.start(args, { input: "", ...options }).finished;
  }

  start(args: string[], options: CommandOptions = {}): Started {
    return this.#spawn(process.execPath, [BIN, ...args], options);
  }

  /** Starts the command on a pseudo-terminal, with util-linux's `script`. Type with `child.stdin.write`. */
  startAtTerminal(args: string[], options: CommandOptions = {}): Started {
    const words = [process.execPath, BIN, ...args].map((word) => `'${word.replaceAll("'", `'\\''`)}'`);
    return this.#spawn("script", ["-qefc", `exec ${words.join(" ")}`, "/dev/null"], options);
  }

  #env(given: CommandOptions["env"]) {
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(ASPLANNED_|OPENAI_|FORCE_COLOR$|VISUAL$|EDITOR$)/.test(name),
    );
    const own = { ASPLANNED_HOME: this.home, NO_COLOR: "1", SHELL: "/bin/sh", TERM: "xterm" };
    return { ...Object.fromEntries(inherited), ...own, ...given };
  }

  #spawn(file: string, args: string[], { env, input }: CommandOptions): Started {
    const started = watch(spawn(file, args, { cwd: this.folder, env: this.#env(env) }));
    if (input !== undefined) started.child.stdin.end(input);
    return started;
  }
}
