import { existsSync } from "node:fs";
import { Option } from "commander";
import {
  InputError,
  parseParamText,
  readDataFile,
  readSource,
  type Json,
  type JsonObject,
  type SourceFile,
} from "../internal.js";

export interface PlanFile {
  source: SourceFile;
  params: Record<string, Json>;
}

export function paramOption(): Option {
  return new Option(
    "--param <name=value>",
    "a value for one of the plan's params; name=@FILE reads it from a file (repeatable)",
  ).argParser((text, earlier: string[] | undefined) => [...(earlier ?? []), text]);
}

export function keyOption(): Option {
  return new Option("--key <key>", "pick up the plan that was stored with this key, if there is one");
}

/** A file's name in place of a goal or an id would otherwise go to the model, or be looked up in vain. */
export function refuseFileName(text: string, command: string): void {
  if (/\.(ya?ml|json)$/i.test(text) && existsSync(text))
    throw new InputError(`${text} is a file. Pass it with \`asplanned ${command} --file ${text}\`.`);
}

async function readValue(name: string, text: string, schema: unknown): Promise<Json> {
  // Validating the plan names a parameter that it does not declare.
  if (typeof schema !== "object" || schema === null) return text;
  if (/^@(?!@)/.test(text)) return readDataFile(text.slice(1), schema as JsonObject);
  try {
    return parseParamText(text.replace(/^@/, ""), schema as JsonObject);
  } catch (cause) {
    throw new InputError(`--param ${name}: ${(cause as Error).message}`, [], { cause });
  }
}

/** Reads a plan, and types each `--param` by the schema that the plan gives it. */
export async function readPlanFile(file: string, assignments: readonly string[] = []): Promise<PlanFile> {
  const source = await readSource(file);
  const declared = new Map(Object.entries((source.value as { params?: object } | null)?.params ?? {}));
  const params = new Map<string, Json>();
  for (const assignment of assignments) {
    const [, name, text] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
    if (name === undefined || text === undefined)
      throw new InputError(`--param takes name=value or name=@FILE, not ${JSON.stringify(assignment)}.`);
    if (params.has(name)) throw new InputError(`--param ${name} is given twice.`);
    params.set(name, await readValue(name, text, declared.get(name)));
  }
  return { source, params: Object.fromEntries(params) };
}
