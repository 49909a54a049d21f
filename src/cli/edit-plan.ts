import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InputError, readSource, RefusedError, type Orchestrator } from "../internal.js";
import { shellWord, type Context } from "./context.js";
import { schemaComment } from "./editor-schema.js";
import { note } from "./output.js";
import { confirm, isInteractive } from "./prompts.js";
import { requireDigestOrTerminal } from "./signing.js";
import { terminalLines } from "./terminal-text.js";

const IS_WINDOWS = process.platform === "win32";

function chooseEditor(): string {
  const editor = process.env.VISUAL || process.env.EDITOR;
  if (editor) return editor;
  if (!isInteractive()) throw new InputError("Without a terminal, --edit needs VISUAL or EDITOR to be set.");
  return IS_WINDOWS ? "notepad" : "vi";
}

/** The setting may hold options, as in `code --wait`, so a shell reads it. The file's name stays data. */
function runEditor(editor: string, file: string): void {
  const { status } = spawnSync(`${editor} ${IS_WINDOWS ? '"%PLAN_FILE%"' : '"$PLAN_FILE"'}`, {
    shell: true,
    stdio: [0, 2, 2],
    env: { ...process.env, PLAN_FILE: file },
  });
  if (status !== 0)
    throw new InputError(`The editor, ${editor}, did not end well, so the plan is unchanged.`);
}

async function yamlOf(orchestrator: Orchestrator, id: string): Promise<string> {
  const { stringify } = await import("yaml");
  const yaml = stringify(await orchestrator.document(id), { aliasDuplicateObjects: false, lineWidth: 0 });
  return `${schemaComment("plan")}\n# Plan ${id}. Save and close to review your changes. Nothing is signed yet.\n${yaml}`;
}

async function mayTryAgain(error: unknown): Promise<boolean> {
  const isFixable =
    error instanceof InputError || (error instanceof RefusedError && error.reason === "denied");
  if (!isFixable || !isInteractive()) return false;
  note(terminalLines(error.message));
  return confirm("Edit it again?");
}

/**
 * Lets the person edit a plan, and stores the edit unsigned. An edit that cannot be stored stays in its file, which
 * can be given as `draft` later. `digest` is that of the request that the edit replaces.
 */
export async function editPlan(
  context: Context,
  id: string,
  { digest, draft }: { digest?: string; draft?: string },
): Promise<void> {
  requireDigestOrTerminal(digest, context.command(`show ${shellWord(id)}`));
  const orchestrator = await context.open();
  const { request, status } = await orchestrator.show(id);
  if (request?.type !== "plan" && request?.type !== "amendment")
    throw new RefusedError("state", `${id} is ${status}. Only a plan that waits for approval can be edited.`);
  const editor = chooseEditor();
  if (draft !== undefined && !existsSync(draft)) throw new InputError(`There is no file ${draft}.`);
  const original = await yamlOf(orchestrator, id);
  const folder = draft === undefined ? mkdtempSync(join(tmpdir(), "asplanned-edit-")) : undefined;
  const file = draft ?? join(folder!, `${id}.yaml`);
  if (folder) writeFileSync(file, original);
  const isUntouched = (): boolean => !existsSync(file) || readFileSync(file, "utf8") === original;
  const discard = (): void => (folder ? rmSync(folder, { recursive: true }) : undefined);

  const store = async (): Promise<void> => {
    runEditor(editor, file);
    if (isUntouched()) return note("The plan was not changed.");
    try {
      await orchestrator.edit(id, await readSource(file), { digest: digest ?? request.digest });
    } catch (error) {
      if (!(await mayTryAgain(error))) throw error;
      await store();
    }
  };
  try {
    await store();
  } catch (error) {
    const resume = context.command(`approve ${id} --edit --draft ${shellWord(file)}`);
    if (isUntouched()) discard();
    else if (error instanceof Error) error.message += `\nYour edit is kept in ${file}\nNext: ${resume}`;
    throw error;
  }
  discard();
}
