import { join } from "node:path";
import { execaNode } from "execa";
import { describe, expect, test } from "vitest";
import { databases } from "../support/stores.js";
import { notifying, receiver, SECRET, visit } from "./support.js";

const submitter = (store, url, ending) =>
  execaNode(join(import.meta.dirname, "submitter.mjs"), [store, url, ending], {
    env: { HOOK: SECRET },
    reject: false,
  });

describe.each(databases)("on $name", (database) => {
  test("a kill right after the request is stored loses nothing, and of several processes one sends", async () => {
    const { url, received } = await receiver();
    const store = await database.fresh();
    expect(await submitter(store, url, "kill")).toMatchObject({ signal: "SIGKILL" });
    expect(received).toEqual([]);
    const ends = await Promise.all([1, 2, 3].map(() => submitter(store, url, "close")));
    expect(ends.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
    expect(received).toHaveLength(4);
    expect(new Set(received.map(({ json }) => json.data.id)).size).toBe(4);
  });

  test("a message whose sender died is sent again once its claim has run out", async () => {
    const { url, webhook, received, until } = await receiver(
      (response, count) => count > 1 && response.end(),
    );
    const store = await database.fresh();
    const sender = submitter(store, url, "stay");
    await until(1);
    sender.kill("SIGKILL");
    await sender;
    const { config, time } = notifying([webhook], { store });
    const sentAt = Date.parse(received[0].json.timestamp);
    time.now = sentAt + 1000;
    await visit(config);
    expect(received).toHaveLength(1);
    time.now = sentAt + 30_000;
    await visit(config);
    expect(received.map(({ headers }) => headers["webhook-id"])).toEqual(
      Array(2).fill(received[0].headers["webhook-id"]),
    );
  });
});
