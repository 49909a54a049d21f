import { expect, test } from "vitest";
import { loseReply, payouts, payWhatIsDue } from "./support.js";

const LOCKED = { lock: "'payouts'" };

test("a plan that is cancelled during a call frees its lock when the call returns", async () => {
  const { api, script, approved } = await payouts();
  const [first, second] = [await approved(["A"], {}, LOCKED), await approved(["B"], {}, LOCKED)];
  script.push(() => api.cancel(first).then(() => null));
  expect((await api.run(first)).status).toBe("cancelled");
  expect((await api.run(second)).status).toBe("completed");
});

test("a cancelled plan keeps its lock while an idempotent call of it is in doubt", async () => {
  const { api, script, approved, resolve } = await payouts({ idempotent: true });
  const [first, second] = [await approved(["A"], {}, LOCKED), await approved(["B"], {}, LOCKED)];
  script.push(loseReply);
  await api.run(first);
  await api.cancel(first);
  await expect(api.run(second)).rejects.toMatchObject({ reason: "busy" });
  await resolve(first, "done");
  expect((await api.run(second)).status).toBe("completed");
});

test("an agent that lets go before its first write frees the lock", async () => {
  const { api, approved } = await payouts();
  const guard = await api.attach(await approved([], {}, { ...LOCKED, steps: payWhatIsDue() }));
  const second = await approved(["B"], {}, LOCKED);
  await guard.call("due", {});
  await guard.close();
  expect((await api.run(second)).status).toBe("completed");
});
