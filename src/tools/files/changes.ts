import { mkdir, rename, unlink } from "node:fs/promises";
import { dirname } from "node:path";
import { z } from "zod/v4";
import { sha256 } from "../../util/digest.js";
import { messageOf, NothingHappenedError } from "../../util/errors.js";
import { excerpt, type Json } from "../../util/json.js";
import { oneAtATime } from "../../util/promises.js";
import { defineTool, type AnyTool, type ToolContext } from "../define-tool.js";
import { encodingSchema, pathSchema } from "./reads.js";
import type { Root } from "./root.js";
import {
  hashAt,
  hashIn,
  MAX_FILE_BYTES,
  missingFolders,
  removeFolders,
  replaceFile,
  statFile,
  takeSnapshot,
  type Snapshot,
} from "./snapshot.js";

/** What a write or a delete saves: the file before, the hash after, and how many folders it made. */
type Replaced = { before: Snapshot | null; after: string | null; folders: number };
type Moved = { hash: string; folders: number };

const enqueue = oneAtATime();

/**
 * Changes run one at a time, so that none alters a file between another's check and its write. Each takes effect
 * in a single last step, so any failure means that nothing happened.
 */
function change<Result>(work: () => Promise<Result>): Promise<Result> {
  return enqueue(work).catch((cause: unknown) => {
    throw new NothingHappenedError(messageOf(cause), { cause });
  });
}

function savedBy<Saved>(saved: Json | undefined): Saved {
  if (saved === undefined) throw new Error("The call saved nothing, so it cannot be undone");
  return saved as Saved;
}

/** Gives a file new content, or with null deletes it. */
async function replace(
  location: string,
  path: string,
  content: Buffer | null,
  context: ToolContext,
): Promise<void> {
  const before = await takeSnapshot(location);
  if (!before && !content) throw new Error(`${excerpt(path)} does not exist`);
  const saved: Replaced = { before, after: content && sha256(content), folders: missingFolders(location) };
  await context.saveForUndo(saved);
  if ((await hashAt(location)) !== hashIn(before))
    throw new Error(`${excerpt(path)} changed during the call`);
  context.signal.throwIfAborted();
  if (content) await replaceFile(location, content, before ? { ...before, modified: undefined } : undefined);
  else await unlink(location);
}

async function restore(location: string, path: string, { before, after, folders }: Replaced): Promise<void> {
  const now = await hashAt(location);
  if (now === hashIn(before)) return;
  if (now !== after)
    throw new Error(`${excerpt(path)} has changed since, and undoing would lose that change`);
  if (before) {
    // Permissions that were set after the call are a later change, and stay.
    const current = await statFile(location);
    const attributes = current
      ? { ...before, mode: current.mode & 0o7777, uid: current.uid, gid: current.gid }
      : before;
    await replaceFile(location, Buffer.from(before.base64, "base64"), attributes);
  } else {
    await unlink(location);
    await removeFolders(location, folders);
  }
}

async function relocate(from: string, to: string, name: string): Promise<void> {
  if (await statFile(to)) throw new Error(`${excerpt(name)} exists, and a move never overwrites`);
  await mkdir(dirname(to), { recursive: true });
  await rename(from, to);
}

export function changingTools(root: Root): AnyTool[] {
  const write = defineTool({
    name: "write",
    description: "Create a file or replace its whole content, making its folders. Gives { path, bytes }.",
    reversibility: "undoable",
    input: z
      .strictObject({ path: pathSchema, content: z.string(), encoding: encodingSchema })
      .refine(
        ({ content, encoding }) =>
          encoding !== "base64" || Buffer.from(content, "base64").toString("base64") === content,
        { path: ["content"], message: "is not base64" },
      )
      .refine(({ content, encoding }) => Buffer.byteLength(content, encoding) <= MAX_FILE_BYTES, {
        path: ["content"],
        message: `is larger than the limit of ${MAX_FILE_BYTES >> 20} MB`,
      }),
    execute: ({ path, content, encoding }, context) =>
      change(async () => {
        const data = Buffer.from(content, encoding);
        await replace(await root.locate(path), path, data, context);
        return { path, bytes: data.length };
      }),
    undo: ({ args: { path }, saved }) =>
      change(async () => restore(await root.locate(path), path, savedBy(saved))),
  });

  const remove = defineTool({
    name: "delete",
    description: "Delete one file. Gives { path }.",
    reversibility: "undoable",
    input: z.strictObject({ path: pathSchema }),
    execute: ({ path }, context) =>
      change(async () => {
        await replace(await root.locate(path, "refuse"), path, null, context);
        return { path };
      }),
    undo: ({ args: { path }, saved }) =>
      change(async () => restore(await root.locate(path, "refuse"), path, savedBy(saved))),
  });

  const endsOf = (from: string, to: string): Promise<[string, string]> =>
    Promise.all([root.locate(from, "refuse"), root.locate(to, "refuse")]);
  const move = defineTool({
    name: "move",
    description: "Move or rename one file to a path that is free, making its folders. Gives { from, to }.",
    reversibility: "undoable",
    input: z.strictObject({ from: pathSchema, to: pathSchema }),
    execute: ({ from, to }, context) =>
      change(async () => {
        const [source, destination] = await endsOf(from, to);
        const hash = await hashAt(source);
        if (hash === null) throw new Error(`${excerpt(from)} does not exist`);
        await context.saveForUndo({ hash, folders: missingFolders(destination) } satisfies Moved);
        context.signal.throwIfAborted();
        await relocate(source, destination, to);
        return { from, to };
      }),
    undo: ({ args: { from, to }, saved }) =>
      change(async () => {
        const { hash, folders } = savedBy<Moved>(saved);
        const [source, destination] = await endsOf(from, to);
        const now = await hashAt(destination);
        if (now === null && (await hashAt(source)) === hash) return;
        if (now !== hash) throw new Error(`${excerpt(to)} has changed since, so it is not moved back`);
        await relocate(destination, source, from);
        await removeFolders(destination, folders);
      }),
  });

  return [write, move, remove];
}
