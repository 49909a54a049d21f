import { isObject, parseSource, PHASES, type Json, type JsonObject } from "../../internal.js";
import { AMEND, PROPOSE } from "../task/function-specs.js";

type RealName = (name: string) => string;

/** Renames only where the format names a tool, so that an argument called `tool` stays as it is. The rest is checked later. */
function renamed(part: Json, realName: RealName): Json {
  if (Array.isArray(part)) return part.map((each) => renamed(each, realName));
  if (!isObject(part)) return part;
  const rename = (name: Json): Json => (typeof name === "string" ? realName(name) : name);
  const copy = { ...part };
  if (part.tool !== undefined) copy.tool = rename(part.tool);
  if (Array.isArray(part.reads)) copy.reads = part.reads.map(rename);
  for (const key of ["plan", "calls", ...PHASES])
    if (part[key] !== undefined) copy[key] = renamed(part[key], realName);
  return copy;
}

/** A plan that came as text stays text where it can, since its problems then name their lines. */
async function renamedText(text: string, realName: RealName): Promise<Json> {
  const source = await parseSource(text).catch(() => undefined);
  if (!source) return text;
  const plan = renamed(source.value as Json, realName);
  return JSON.stringify(plan) === JSON.stringify(source.value) ? text : plan;
}

/** The arguments of a call, with each tool that a plan or an amendment names under its real name. */
export async function withRealNames(name: string, args: JsonObject, realName: RealName): Promise<Json> {
  if (name === PROPOSE && typeof args.plan === "string")
    return { plan: await renamedText(args.plan, realName) };
  return name === PROPOSE || name === AMEND ? renamed(args, realName) : args;
}
