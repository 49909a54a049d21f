import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import envPaths from "env-paths";
import { readSource, type SourceFile } from "../plan/source-file.js";
import { compileRules } from "../policy/compile-rules.js";
import { InputError, messageOf } from "../util/errors.js";
import { isObject } from "../util/json.js";
import { parseConfig, type Config } from "./config.js";

const NAMES = ["ts", "mts", "js", "mjs", "yaml", "yml", "json"].map(
  (extension) => `asplanned.config.${extension}`,
);

/** The configuration file in a folder, if there is one. Throws InputError if there are several. */
export function findConfig(folder = "."): string | undefined {
  const found = NAMES.filter((name) => existsSync(resolve(folder, name)));
  if (found.length > 1)
    throw new InputError(
      `There are several configurations here: ${found.join(", ")}. Keep one, or choose with --config.`,
    );
  return found[0] && resolve(folder, found[0]);
}

async function importModule(file: string): Promise<{ default?: unknown }> {
  if (file.endsWith(".mjs")) return import(pathToFileURL(file).href);
  const { createJiti } = await import("jiti/static");
  const fsCache = envPaths("asplanned", { suffix: "" }).cache;
  return createJiti(file, { interopDefault: false, fsCache }).import(file);
}

async function importDefault(file: string): Promise<unknown> {
  try {
    const module = await importModule(file);
    return module.default ?? ("tools" in module ? module : undefined);
  } catch (cause) {
    throw new InputError(`Cannot load ${file}: ${messageOf(cause)}`, [], { cause });
  }
}

/** Reads and checks `asplanned.config.*` in the working folder, or the file that is named. */
export async function loadConfig(path: string | undefined = findConfig()): Promise<Config> {
  if (path === undefined)
    throw new InputError(
      "There is no asplanned.config.ts, .js, .mjs or .yaml in this folder. `asplanned init` writes one.",
    );
  const file = resolve(path);
  if (!existsSync(file)) throw new InputError(`There is no file ${path}.`);
  const source: SourceFile | undefined = /\.(ya?ml|json)$/i.test(file) ? await readSource(file) : undefined;
  const value = source ? source.value : await importDefault(file);
  if (!isObject(value))
    throw new InputError(
      `${path} must ${source ? "hold" : "have as its default export"} an object of settings.`,
    );
  const config = { ...value, file } as Config;
  try {
    compileRules(parseConfig(config).policy ?? []);
  } catch (error) {
    if (!(error instanceof InputError) || error.problems.length === 0) throw error;
    throw new InputError(
      "The configuration is not valid",
      source?.locate(error.problems) ?? error.problems.map((problem) => ({ file, ...problem })),
    );
  }
  return config;
}
