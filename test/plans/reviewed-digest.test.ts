import { expect, test } from "vitest";
import { payouts, payWhatIsDue } from "./support.js";

test.each([false, true])(
  "the digest of a review that skips repeats signs only that (preview: %s)",
  async (preview) => {
    const { api, sent, approved, submit } = await payouts({});
    await api.run(await approved(["A"]));
    const id = await submit(["A", "B"]);
    const { digest } = await api.review(id, { repeats: "skip", preview });
    await expect(api.approve(id, { digest, repeats: "send" })).rejects.toMatchObject({ reason: "digest" });
    await api.approve(id, { digest });
    await api.run(id);
    expect(sent.map(({ ref }) => ref)).toEqual(["A", "B"]);
  },
);

test("the digest of a skip does not admit the call", async () => {
  const { api, due, sent, approved } = await payouts();
  due.rows = [
    { ref: "A", amount: 5000 },
    { ref: "B", amount: 10 },
  ];
  const id = await approved([], {}, { steps: payWhatIsDue() });
  await api.run(id);
  const { digest } = await api.review(id, { skip: true });
  await expect(api.approve(id, { digest })).rejects.toMatchObject({ reason: "digest" });
  await api.reject(id, { digest, skip: true, reason: "too much" });
  await api.run(id);
  expect(sent.map(({ ref }) => ref)).toEqual(["B"]);
});
