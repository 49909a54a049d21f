import { describe, expect, onTestFinished, test } from "vitest";
import { binaries, sql, startCluster } from "../support/postgres.js";
import { approve } from "../support/shop.js";
import { available } from "../support/stores.js";
import { calls, eventually, team } from "./team.js";

describe.runIf(available(Boolean(binaries), "roles and restores need Postgres installed."))(
  "as the manual says",
  () => {
    async function ownServer() {
      const cluster = await startCluster(["fsync=off"]);
      onTestFinished(() => cluster.remove());
      const urlOf = (user, database) => `postgres://${user}@${new URL(cluster.url).host}/${database}`;
      return { admin: (text) => sql(cluster.url, text), urlOf };
    }

    test("members of the owning role do everything, and a reader only reads", async () => {
      const { admin, urlOf } = await ownServer();
      await admin("CREATE ROLE asplanned LOGIN");
      await admin("CREATE DATABASE asplanned OWNER asplanned ENCODING 'UTF8' TEMPLATE template0");
      await admin("CREATE ROLE on_call LOGIN IN ROLE asplanned; ALTER ROLE on_call SET role = asplanned");
      await admin("CREATE ROLE auditor LOGIN IN ROLE pg_read_all_data");
      const { queue, member, startWorker, reaches } = await team(urlOf("on_call", "asplanned"));
      await startWorker({ store: urlOf("asplanned", "asplanned") });
      await reaches(await queue(calls("pay a")), "completed");

      const auditor = await member({ store: urlOf("auditor", "asplanned") });
      expect((await auditor.verifyAudit()).ok).toBe(true);
      expect((await auditor.report()).totals.writes).toBe(1);
      await expect(auditor.submit(calls("pay b"))).rejects.toThrow(/permission denied/);
    });

    test("a restored store repeats no call", async () => {
      const { admin, urlOf } = await ownServer();
      await admin("CREATE DATABASE live");
      const { desk, queue, member, startWorker, isIdle, made } = await team(urlOf("postgres", "live"));
      const allow = [{ tool: "sync", args: { ref: "a" } }];
      await approve(desk, (await desk.requestScope({ scope: "once", expires: "1d", allow })).id);
      const id = await queue(calls("pay a"));
      expect((await desk.submit(calls("sync a"))).approvedBy).toBe("scope");
      await desk.close();
      await admin("CREATE DATABASE backup TEMPLATE live");
      await startWorker();
      await isIdle();

      const restored = { store: urlOf("postgres", "backup") };
      const { orchestrator, warnings } = await startWorker(restored);
      await eventually(() => expect(warnings.join()).toContain("gone back in time"));
      await expect((await member(restored)).run(id)).rejects.toMatchObject({ reason: "restored" });
      expect((await orchestrator.restored()).plans).toContain(id);
      expect((await (await member(restored)).run(id)).status).toBe("expired");
      expect((await orchestrator.submit(calls("sync a"))).status).toBe("pending");
      expect(made()).toEqual(["pay a"]);
    });
  },
);
