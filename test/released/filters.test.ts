import { describe, expect, test } from "vitest";
import { asLaterUser, reportedBy } from "./support/fixtures.js";
import { databases, releasedStore } from "./support/stores.js";

describe.each(databases)("a list of the release's store on %s", (database) => {
  const store = releasedStore(database);
  const list = (filter) =>
    asLaterUser({ store: store() }, ({ orchestrator }) => orchestrator.list({ limit: 1000, ...filter }));
  const idsOf = (rows) => rows.map(({ id }) => id).toReversed();

  test("finds its plans by signer, tool and text, as their journals have them", async () => {
    const found = await list({ signer: "finance-1" });
    const [signed, calling] = [[], []];
    await asLaterUser({ store: store() }, async ({ orchestrator }) => {
      for (const id of reportedBy(database).keys()) {
        const { entries, kind } = await orchestrator.log(id);
        if (entries.some(({ type, by }) => type === "signed" && by === "finance-1")) signed.push(id);
        if (
          kind === "plan" &&
          JSON.stringify((await orchestrator.document(id)).steps).includes('"tool":"transfer"')
        )
          calling.push(id);
      }
    });
    expect(Math.min(signed.length, calling.length)).toBeGreaterThan(0);
    expect(idsOf(found)).toEqual(signed);
    expect(idsOf(await list({ tool: "transfer" }))).toEqual(calling);
    expect((await list({ text: "rows=" }))[0].params).toHaveProperty("rows");
  });

  test("finds a plan by its whole key, of which the release kept only a hash", async () => {
    for (const filter of [{ key: "job-1" }, { text: "job-1" }])
      expect(await list(filter)).toMatchObject([{ key: "job-1" }]);
    expect(await list({ text: "job-" })).toEqual([]);
  });
});
