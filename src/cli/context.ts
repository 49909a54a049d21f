import { constants } from "node:os";
import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import {
  createOrchestrator,
  findConfig,
  Keyring,
  loadConfig,
  visibleText,
  type Config,
  type Orchestrator,
} from "../internal.js";
import { ExitCode } from "./exit-code.js";
import { colors, note, print } from "./output.js";
import { askHidden, isInteractive } from "./prompts.js";
import { terminalJson } from "./terminal-text.js";

export interface Reply {
  /** What `--json` prints. */
  json: object;
  /** What a person reads. Whatever a model, a tool or a file wrote must have been through `visibleText`. */
  text: string | (() => string | Promise<string>);
  /** Default 0. */
  exitCode?: ExitCode;
}

/** Gives a command, which `program.ts` has made and named, its help, its options and its action. */
export type DefineCommand = (command: Command, context: Context) => void;

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** npx and timeout pass on a signal that the process group got too, so one Ctrl-C can arrive twice. */
const ECHO_MS = 250;

/** A word as it can be pasted into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${visibleText(word).replaceAll("'", `'\\''`)}'`;
}

/** What a command works with: the global options, the orchestrator and the one reply. */
export class Context {
  /** From `--agent` and `--config`, once they are parsed. */
  agent: string | undefined;
  configFile: string | undefined;
  /** The plan or scope that is concerned, once it is known. An error names it. */
  subject: string | undefined;
  exitCode: ExitCode = ExitCode.done;
  hasReplied = false;
  readonly #load: typeof loadConfig;
  #config: Promise<Config> | undefined;
  #orchestrator: Promise<Orchestrator> | undefined;

  constructor(
    readonly json: boolean,
    load = loadConfig,
  ) {
    this.#load = load;
  }

  /** The configuration that `--config` names, or the one in the working folder. */
  config(): Promise<Config> {
    return (this.#config ??= this.#load(this.configFile));
  }

  /** The local user's keys. It needs no configuration, but follows one's `home`, as the other commands do. */
  async keyring(): Promise<Keyring> {
    const { home, file = "." } = (this.configFile ?? findConfig()) === undefined ? {} : await this.config();
    return new Keyring(home === undefined ? undefined : resolve(dirname(file), home));
  }

  /** Opens the orchestrator, once. It is closed when the command ends. */
  open(overrides?: Config): Promise<Orchestrator> {
    return (this.#orchestrator ??= this.config().then((config) =>
      createOrchestrator({ ...config, ...overrides }),
    ));
  }

  /** For work that needs only the configuration, so that CI can do it without reaching or creating the store. */
  openWithoutStore(): Promise<Orchestrator> {
    return this.open({ store: ":memory:" });
  }

  async close(): Promise<void> {
    await (await this.#orchestrator?.catch(() => undefined))?.close();
  }

  /** Prints the command's answer. Call it once; a server does so as soon as it is ready. */
  async reply({ json, text, exitCode = ExitCode.done }: Reply): Promise<void> {
    const shown = this.json ? terminalJson(json) : typeof text === "string" ? text : await text();
    // An uncaught error may have been reported meanwhile.
    if (this.hasReplied) return;
    this.hasReplied = true;
    this.exitCode = exitCode;
    await print(shown);
  }

  /** A command to suggest, with this one's `--config`. `words` are printed as they are. */
  command(words: string): string {
    const config = this.configFile;
    return `asplanned ${words}${config === undefined ? "" : ` --config ${shellWord(config)}`}`;
  }

  /** The line that a message ends with: `Next: asplanned approve ID    or    asplanned reject ID`. */
  next(...choices: string[]): string {
    return `Next: ${choices.map((words) => colors.bold(this.command(words))).join("    or    ")}`;
  }

  /** Asks at a terminal if the key is protected. Undefined leaves it to ASPLANNED_PASSPHRASE. */
  async passphrase(keyring: Keyring): Promise<string | undefined> {
    const mustAsk = !process.env.ASPLANNED_PASSPHRASE && isInteractive() && keyring.info()?.isProtected;
    return mustAsk ? askHidden("Passphrase of your key:") : undefined;
  }

  /** Runs `work` with a signal that the first Ctrl-C or SIGTERM aborts. The second ends the process at once. */
  async interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const stopping = new AbortController();
    let firstAt = -Infinity;
    const onSignal = (name: NodeJS.Signals): void => {
      if (performance.now() - firstAt < ECHO_MS) return;
      if (stopping.signal.aborted) process.exit(128 + constants.signals[name]);
      firstAt = performance.now();
      stopping.abort(new Error("It was interrupted."));
      note("\nStopping once the calls in flight have finished. Press Ctrl-C again to stop at once.");
    };
    for (const name of SIGNALS) process.on(name, onSignal);
    try {
      return await work(stopping.signal);
    } finally {
      for (const name of SIGNALS) process.off(name, onSignal);
    }
  }
}
