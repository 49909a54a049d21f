import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findConfig, InputError, visibleText } from "../../internal.js";
import { shellWord, type DefineCommand } from "../context.js";
import { schemaComment } from "../editor-schema.js";
import { lines } from "../layout.js";
import { STARTER_CONFIG, STARTER_PLAN, STARTER_SCOPE, WORKSPACE } from "../starter-files.js";

/** False if the file is already there. */
function writeNew(file: string, text: string): boolean {
  try {
    writeFileSync(file, text, { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

/** False if the store is already ignored. */
function ignoreStore(file: string): boolean {
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  if (/^\uFEFF?\/?\.asplanned\/?\s*$/m.test(text)) return false;
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  appendFileSync(file, `${text === "" || text.endsWith("\n") ? "" : newline}.asplanned/${newline}`);
  return true;
}

export const init: DefineCommand = (command, context) =>
  command
    .summary("Write a configuration and an example plan")
    .description("Write a configuration, an example plan and an example scope. No file is ever overwritten.")
    .action(async () => {
      const config = context.configFile ?? basename(findConfig() ?? "asplanned.config.yaml");
      const folder = dirname(config);
      const plan = join(folder, "example.plan.yaml");
      const written: string[] = [];
      const kept: string[] = [];
      // The examples use the starter's tools, so they would not run under another configuration.
      if (existsSync(config)) kept.push(config);
      else {
        if (!/\.ya?ml$/i.test(config))
          throw new InputError(`init writes YAML, so ${config} must end in .yaml.`);
        mkdirSync(join(folder, WORKSPACE), { recursive: true });
        for (const [file, schema, text] of [
          [config, "config", STARTER_CONFIG],
          [plan, "plan", STARTER_PLAN],
          [join(folder, "example.scope.yaml"), "scope", STARTER_SCOPE],
        ] as const)
          (writeNew(file, schemaComment(schema, folder) + text) ? written : kept).push(file);
      }
      const gitignore = join(folder, ".gitignore");
      const isIgnoredNow = ignoreStore(gitignore);
      await context.reply({
        json: { written: isIgnoredNow ? [...written, gitignore] : written, kept },
        text: lines(
          ...written.map((file) => `Wrote ${visibleText(file)}`),
          ...kept.map((file) => `Kept ${visibleText(file)}, which was already there`),
          isIgnoredNow && `Added the store, .asplanned/, to ${visibleText(gitignore)}`,
          context.next(written.includes(plan) ? `run --file ${shellWord(plan)}` : "tools"),
        ),
      });
    });
