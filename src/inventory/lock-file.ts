import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Deps } from "../deps.js";
import { problemsOf, withFields } from "../plan/schema-problems.js";
import { readSource } from "../plan/source-file.js";
import { InputError } from "../util/errors.js";
import { testAgents, type CaseResult } from "./cases.js";
import { lockChanges, type LockChange } from "./lock-changes.js";
import { currentLock, lockSchema, type Lock } from "./lock.js";

export interface LockOptions {
  /** Default: asplanned.lock.json, beside the configuration. */
  file?: string | undefined;
}

export interface LockCheck {
  ok: boolean;
  file: string;
  changes: LockChange[];
}

export interface LockUpdate extends LockCheck {
  /** Why nothing was written. Empty when `ok`. */
  refusals: string[];
  /** The cases that were run. */
  cases: CaseResult[];
}

async function readLock(file: string): Promise<Lock> {
  const source = await readSource(file);
  const { data, error } = lockSchema.safeParse(source.value);
  if (data) return data;
  throw new InputError(
    "The lock file is not valid. Restore it from version control",
    source.locate(withFields(problemsOf(error, source.value))),
  );
}

function unsafeSettings({ toolbox, agents }: Deps): LockChange[] {
  const unclassed = [...toolbox.contracts.values()].filter(({ classed }) => !classed);
  const unlisted = agents.filter(({ capabilities }) => capabilities === undefined);
  return [
    ...unclassed.map(({ name: tool }) => ({
      tool,
      message: `tool ${tool} has no class; give it a reversibility`,
    })),
    ...unlisted.map(({ name: agent }) => ({
      agent,
      message: `agent ${agent} has no capability list, so it gets every tool that declares none; give it capabilities`,
    })),
  ].map((change) => ({ kind: "unsafe", ...change }));
}

async function compare(
  deps: Deps,
  options: LockOptions,
): Promise<{ file: string; lock: Lock; isFirst: boolean; changes: LockChange[] }> {
  const file =
    options.file === undefined ? resolve(deps.baseDir, "asplanned.lock.json") : resolve(options.file);
  const lock = await currentLock(deps);
  const isFirst = !existsSync(file);
  const changes = [...unsafeSettings(deps), ...(isFirst ? [] : lockChanges(await readLock(file), lock))];
  return { file, lock, isFirst, changes };
}

/** Fails when the configuration allows anything that the lock file does not show. */
export async function checkLock(deps: Deps, options: LockOptions = {}): Promise<LockCheck> {
  const { file, isFirst, changes } = await compare(deps, options);
  if (isFirst)
    throw new InputError(`There is no ${file}. \`asplanned tools --update\` writes it, for you to commit.`);
  return { ok: changes.every(({ kind }) => kind === "narrower"), file, changes };
}

/** Writes the lock file, unless an agent would gain autonomy that its cases do not back. The first lock needs no cases, but none may fail. */
export async function updateLock(deps: Deps, options: LockOptions = {}): Promise<LockUpdate> {
  const { file, lock, isFirst, changes } = await compare(deps, options);
  const refusals = changes.filter(({ kind }) => kind === "unsafe").map(({ message }) => message);
  const cases: CaseResult[] = [];
  for (const { name: agent } of deps.agents) {
    const gains = changes.some((change) => change.kind === "autonomy" && change.agent === agent);
    if (!gains && !isFirst) continue;
    const results = await testAgents(deps, { agent });
    const failed = results.cases.filter(({ passed }) => !passed);
    cases.push(...results.cases);
    for (const { name, reason } of failed)
      refusals.push(`agent ${agent} fails its case "${name}": ${reason}`);
    if (gains && results.cases.length === 0)
      refusals.push(
        `agent ${agent} would gain autonomy, and has no cases; add them under agents.${agent}.cases`,
      );
  }
  if (refusals.length === 0) await writeFile(file, `${JSON.stringify(lock, null, 2)}\n`);
  return { ok: refusals.length === 0, file, changes, refusals, cases };
}
