import { sha256 } from "../util/digest.js";
import version from "../util/version.cjs";
import { query, type Script } from "./driver.js";
import type { Stream } from "./stream.js";

// What was worked out from a whole journal. It is chained to the last event, so any later one outdates it.

type Head = Pick<Stream, "number" | "hash">;

/** Another version may work it out differently. */
const hashOf = ({ hash }: Head, body: string): string => sha256(`${hash}${version}${body}`);

export function saveSnapshot(head: Head, value: object): Script<unknown> {
  const body = JSON.stringify(value);
  return query(
    `INSERT INTO snapshots (stream, body, hash) VALUES (?, ?, ?)
     ON CONFLICT (stream) DO UPDATE SET body = excluded.body, hash = excluded.hash`,
    head.number,
    body,
    hashOf(head, body),
  );
}

/** Undefined unless there is one for this very head. */
export function* readSnapshot<Value>(head: Head): Script<Value | undefined> {
  const sql = "SELECT body, hash FROM snapshots WHERE stream = ?";
  const [row] = yield* query<{ body: string; hash: string }>(sql, head.number);
  return row && row.hash === hashOf(head, row.body) ? (JSON.parse(row.body) as Value) : undefined;
}
