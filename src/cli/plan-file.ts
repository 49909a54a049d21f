import { existsSync } from "node:fs";
import {
  InputError,
  messageOf,
  parseParamText,
  readDataFile,
  readSource,
  type Json,
  type JsonObject,
  type SourceFile,
} from "../internal.js";

export interface PlanFileFlags {
  file?: string;
  param?: string[];
  key?: string;
}

/** A file's name in place of a goal or an id would otherwise be sent to the model, or reported as an unknown id. */
export function refuseFileName(text: string, command: string): void {
  if (/\.(ya?ml|json)$/i.test(text) && existsSync(text))
    throw new InputError(`${text} is a file. Pass it with \`asplanned ${command} --file ${text}\`.`);
}

async function readValue(name: string, text: string, schema: unknown): Promise<Json> {
  // An undeclared parameter is reported later, when the plan is validated.
  if (typeof schema !== "object" || schema === null) return text;
  if (/^@(?!@)/.test(text)) return readDataFile(text.slice(1), schema as JsonObject);
  try {
    return parseParamText(text.replace(/^@/, ""), schema as JsonObject);
  } catch (cause) {
    throw new InputError(`--param ${name}: ${messageOf(cause)}`, [], { cause });
  }
}

/** Reads a plan, and types each `--param` by the schema that the plan gives it. */
export async function readPlanFile(
  file: string,
  assignments: readonly string[] = [],
): Promise<{ source: SourceFile; params: JsonObject }> {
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
