import { expect, test } from "vitest";
import { query } from "../../dist/store/driver.js";
import { sqlite } from "../support/stores.js";
import { openJournal } from "./notes.js";

test("SQLite has the drive empty its cache, also after a commit that need not last", async () => {
  const { driver } = await openJournal(await sqlite.fresh());
  await driver.write(query("SELECT 1"), false);
  const settings = "SELECT * FROM pragma_synchronous, pragma_fullfsync, pragma_checkpoint_fullfsync";
  expect(await driver.write(query(settings))).toEqual([
    { synchronous: 2, fullfsync: 1, checkpoint_fullfsync: 1 },
  ]);
});
