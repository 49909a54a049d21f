import { createHash } from "node:crypto";

let restores = 0;

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** Replaces a plan's journal with these events, and recomputes every hash and the head. */
export async function rewrite({ storeId, sql, rows }, id, events) {
  const stored = await rows(id);
  const first = BigInt(stored[0].place);
  await sql("DELETE FROM events WHERE place BETWEEN ? AND ?", first, BigInt(stored.at(-1).place));
  let hash = sha256(`${storeId}/${id}`);
  for (const [index, event] of events.entries()) {
    const body = JSON.stringify(event);
    hash = sha256(hash + body);
    await sql("INSERT INTO events (place, body, hash) VALUES (?, ?, ?)", first + BigInt(index), body, hash);
  }
  await sql("UPDATE streams SET head_seq = ?, head_hash = ? WHERE id = ?", events.length, hash, id);
  // A forger can also claim a restore, which silences what this machine remembers of the store.
  await sql("DELETE FROM meta WHERE name = 'restored_at'");
  await sql("INSERT INTO meta (name, value) VALUES ('restored_at', ?)", String(Date.now() + restores++));
}

export const eventOf = (events, type) => events.findLast((event) => event.type === type);
