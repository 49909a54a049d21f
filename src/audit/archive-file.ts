import { open, type FileHandle } from "node:fs/promises";
import { dirname } from "node:path";
import { z } from "zod/v4";
import type { Entry } from "../store/stream.js";
import { InputError, messageOf } from "../util/errors.js";

// An archive has the format of `audit export`.

const lineSchema = z.object({
  store: z.string(),
  id: z.string(),
  seq: z.int(),
  hash: z.string(),
  body: z.string(),
});

function opened(file: string, flags: "r" | "wx"): Promise<FileHandle> {
  return open(file, flags, 0o600).catch((cause: unknown) => {
    throw new InputError(`Cannot ${flags === "r" ? "read" : "create"} ${file}: ${messageOf(cause)}`, [], {
      cause,
    });
  });
}

/** Never replaces a file, which may be the only copy of other plans. Returns once it is on the disk. */
export async function writeArchive(file: string, chunks: AsyncIterable<string>): Promise<void> {
  const folder = await opened(dirname(file), "r");
  let handle: FileHandle | undefined;
  try {
    handle = await opened(file, "wx");
    for await (const chunk of chunks) await handle.appendFile(chunk);
    await handle.sync();
    await folder.sync();
  } finally {
    await Promise.all([handle?.close(), folder.close()]);
  }
}

/** Each journal of the file in turn. Throws InputError. */
export async function* readArchive(
  file: string,
  storeId: string,
): AsyncGenerator<{ id: string; entries: Entry[] }> {
  const handle = await opened(file, "r");
  let journal: { id: string; entries: Entry[] } | undefined;
  let number = 0;
  try {
    for await (const line of handle.readLines()) {
      number++;
      let read: z.infer<typeof lineSchema>;
      try {
        read = lineSchema.parse(JSON.parse(line));
      } catch (cause) {
        throw new InputError(`Line ${number} of ${file} is not an archived event.`, [], { cause });
      }
      const { store, id, ...entry } = read;
      if (store !== storeId) throw new InputError(`${file} is the archive of another store.`);
      if (journal && journal.id !== id) yield journal;
      if (journal?.id !== id) journal = { id, entries: [] };
      journal.entries.push(entry);
    }
    if (journal) yield journal;
  } finally {
    await handle.close();
  }
}
