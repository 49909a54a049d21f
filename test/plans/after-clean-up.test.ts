import { expect, test } from "vitest";
import { loseReply, payouts, refuse } from "./support.js";

const call = (ref: string, more = {}) => ({ id: ref, tool: "mail", args: { ref }, ...more });

/** A plan that has released its lock, and stopped at the clean-up's next call. */
async function halfCleanedUp(steps, last = call("tell")) {
  const setUp = await payouts();
  const id = await setUp.approved([], {}, { steps, finally: [call("release"), last] });
  setUp.script.push(
    () => null,
    () => ({ ref: "other" }),
    refuse,
  );
  await setUp.api.run(id);
  return { ...setUp, id };
}
const OUTSIDE = call("tell", {
  args: undefined,
  envelope: { ref: { from: "steps.release.ref", in: ["ops"] } },
});

test("an agent's optional write does not follow the clean-up", async () => {
  const { api, id, sent, resolve } = await halfCleanedUp([call("lock"), call("pay", { required: false })]);
  await resolve(id, "retry");
  const guard = await api.attach(id);
  expect((await guard.call("mail", { ref: "pay" })).message).toMatch(/comes before a clean-up that has run/);
  expect(sent.map(({ ref }) => ref)).not.toContain("pay");
});

test("nor does a step that an edit adds", async () => {
  const { api, id } = await halfCleanedUp([call("lock")], OUTSIDE);
  const [document, { request }] = [await api.document(id), await api.show(id)];
  document.finally[1].envelope.ref.in.push("other");
  const withStep = { ...document, steps: [...document.steps, call("pay")] };
  await expect(api.edit(id, withStep, { digest: request.digest })).rejects.toThrow(/clean-up has begun/);
  expect((await api.edit(id, document, { digest: request.digest })).status).toBe("pending");
});

test("such a plan is not renewed", async () => {
  const { api, id, expire } = await halfCleanedUp([call("lock")]);
  expire();
  await expect(api.renew(id)).rejects.toThrow(/clean-up has begun/);
});

test("an expired plan that owes its clean-up keeps its lock, though nobody has looked at it", async () => {
  const { api, approved, expire } = await payouts();
  const steps = [call("drain"), { id: "due", tool: "due", expect: "size(result.rows) > 0" }];
  await api.run(await approved([], {}, { lock: "'web'", steps, finally: [call("undrain")] }));
  expire();
  await expect(api.run(await approved(["A"], {}, { lock: "'web'" }))).rejects.toMatchObject({
    reason: "busy",
  });
});

test("a plan whose last undo a person finds done is undone", async () => {
  const { api, submit, resolve } = await payouts({ reversibility: "undoable", undo: loseReply });
  const id = await submit(["A"]);
  await api.run(id);
  await api.undo(id);
  expect((await resolve(id, "done")).status).toBe("undone");
});
