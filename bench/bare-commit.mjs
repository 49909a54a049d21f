import Database from "better-sqlite3";
import { freshPath, timed } from "./support.mjs";

/** Milliseconds for one synced insert of a small row, with the same log settings as the store. */
export async function bareCommit(count = 1000) {
  const database = new Database(freshPath());
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 128");
  database.exec("CREATE TABLE log (id INTEGER PRIMARY KEY, body TEXT)");
  const insert = database.prepare("INSERT INTO log (body) VALUES (?)");
  const elapsed = await timed(() => {
    for (let index = 0; index < count; index++) insert.run(`{"call":${index},"status":"done"}`);
  });
  database.close();
  return elapsed / count;
}
