// The library, a configuration and its tools read the folder, the environment and the streams from `process`.
// So a command that runs here gets those of this process for as long as it runs.
import { Console } from "node:console";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { findConfig, loadConfig } from "../../dist/internal.js";

interface Surroundings {
  cwd: string;
  env: Record<string, string | undefined>;
  input: string | Uint8Array;
}

let copies = 0;
let lastTurn: Promise<unknown> = Promise.resolve();

/** Node evaluates a module once for each path, and a command must see its configuration as it is now. */
async function loadAfresh(path = findConfig()) {
  if (!path?.endsWith(".mjs") || !existsSync(path)) return loadConfig(path);
  const file = resolve(path);
  const copy = `${file}.${copies++}.mjs`;
  copyFileSync(file, copy);
  try {
    return { ...(await loadConfig(copy)), file };
  } finally {
    rmSync(copy);
  }
}

function collector() {
  const chunks: Buffer[] = [];
  const stream = new Writable({
    write(chunk, _encoding, done) {
      chunks.push(chunk);
      done();
    },
  });
  return { stream, text: () => Buffer.concat(chunks).toString() };
}

/** Returns a function that puts the property back. */
function replace(owner: object, name: string, value: unknown) {
  const before = Object.getOwnPropertyDescriptor(owner, name)!;
  Object.defineProperty(owner, name, { value, configurable: true, writable: true });
  return () => Object.defineProperty(owner, name, before);
}

/** In place, since `os.tmpdir` and others read the real environment. */
function setEnv(env: Surroundings["env"]) {
  for (const name of Object.keys({ ...process.env, ...env })) {
    if (env[name] === undefined) delete process.env[name];
    else process.env[name] = env[name];
  }
}

async function runAlone(args: string[], { cwd, env, input }: Surroundings) {
  const before = { cwd: process.cwd(), env: { ...process.env } };
  const [stdout, stderr] = [collector(), collector()];
  process.chdir(cwd);
  setEnv(env);
  const replaced = [
    replace(process, "stdin", Readable.from([Buffer.from(input)], { objectMode: false })),
    replace(process, "stdout", stdout.stream),
    replace(process, "stderr", stderr.stream),
    replace(globalThis, "console", new Console(stdout.stream, stderr.stream)),
  ];
  try {
    // Only now, because colours are chosen on import.
    const { Cli } = await import("../../dist/cli/cli.js");
    const code: number = await new Cli(args, loadAfresh).run();
    return { code, stdout: stdout.text(), stderr: stderr.text() };
  } finally {
    for (const putBack of replaced) putBack();
    setEnv(before.env);
    process.chdir(before.cwd);
  }
}

/** Runs one command line once those before it have ended. */
export function runInProcess(args: string[], surroundings: Surroundings) {
  const turn = lastTurn.then(() => runAlone(args, surroundings));
  lastTurn = turn.catch(() => {});
  return turn;
}
