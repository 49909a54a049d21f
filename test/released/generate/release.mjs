import { appendFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { WRITTEN_AT } from "../support/config.mjs";

/** A built checkout's exports, with the libraries that it has installed. */
export async function loadRelease(checkout) {
  const built = (file) => import(pathToFileURL(join(checkout, "dist", file)).href);
  const require = createRequire(join(checkout, "package.json"));
  return {
    ...(await built("index.js")),
    z: require("zod").z,
    DatabaseSync: require("@photostructure/sqlite").DatabaseSync,
    ...(await built("testing.js")),
  };
}

/** Options for `asUser`. Calls go to a file, so that those of a killed process are kept. */
export function writerOf(version, { store, keys, callsFile }, id) {
  const record = (call) => appendFileSync(callsFile, `${JSON.stringify(call)}\n`);
  return { version, store, keys, id, record, now: WRITTEN_AT };
}
