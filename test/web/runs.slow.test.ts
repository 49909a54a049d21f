import { NothingHappenedError } from "asplanned";
import { expect, onTestFinished } from "vitest";
import { startInbox } from "../../dist/web/server.js";
import { team } from "../fleet/team.js";
import { browserTests, visit } from "../support/browser.js";
import { approved, shop } from "../support/shop.js";
import { sqlite } from "../support/stores.js";
import { perItem, planOf, step, toolkit } from "../support/toolkit.js";
import { confirm, follow, hasButton, press, reaches, refundPlan, serving, shows, textOf } from "./support.js";

const test = browserTests("runs in the inbox: kills, cancels, undos and second clicks");

/** An inbox, and a run in another process that is inside its payment. */
async function paying(rest = {}) {
  const set = await team(await sqlite.fresh());
  const inbox = await startInbox(set.desk, 0);
  onTestFinished(() => inbox.close());
  const id = await approved(
    set.desk,
    planOf({ id: "pay", tool: "pay", args: { ref: "a" } }, { goal: "Pay a supplier", ...rest }),
  );
  set.hold("a");
  const run = set.project.start(["run", id]);
  await set.hasMade("pay a");
  const kill = () => (run.child.kill("SIGKILL"), run.finished);
  return { ...set, id, kill, page: await visit(inbox.url) };
}

test("a run that is killed inside a payment turns up as in doubt, with nobody opening it", async () => {
  const { page, kill } = await paying();
  expect(await textOf(page, ".items .badge")).toBe("Running");
  await kill();
  await shows(page, /^in doubt$/, ".items .badge");
  await shows(page, "1", "#waiting");
  expect(await page.title()).toMatch(/^\(1\) Inbox/);
  await follow(page, "Pay a supplier");
  await reaches(page, "in doubt");
});

test("a run that is cancelled, killed and resolved as done makes its clean-up", async () => {
  const { page, kill, made } = await paying({
    finally: [{ id: "unlock", tool: "sync", args: { ref: "unlock" } }],
  });
  await follow(page, "Pay a supplier");
  await reaches(page, "running");
  await confirm(page, "Cancel the run", "wrong supplier");
  await reaches(page, "cancelled");
  await kill();
  await reaches(page, "in doubt");
  expect(made()).toEqual(["pay a"]);
  await page.getByRole("radio", { name: "Done" }).check();
  await press(page, "Resolve");
  await shows(page, "The clean-up ran to its end");
  expect(made()).toEqual(["pay a", "sync unlock"]);
});

test("after a cancel the page follows the call in flight and the clean-up to their end", async () => {
  const gates = [];
  const slow = { execute: () => new Promise((resolve) => gates.push(resolve)) };
  const { tools, trace } = toolkit({ pay: slow, send: slow });
  const { orchestrator, review } = await serving({ tools });
  onTestFinished(() => gates.forEach((open) => open()));
  const payments = perItem("pay", "pay", { forEach: "[1, 2, 3, 4, 5]" });
  const page = await review(
    await approved(orchestrator, planOf(payments, { finally: [step("unlock", "send")] })),
  );
  await press(page, "Run");
  await shows(page, "0 writes made");
  gates[0]();
  await shows(page, "1 write made");

  await confirm(page, "Cancel the run", "wrong day");
  await reaches(page, "still at work");
  expect(await textOf(page, "#summary")).toMatch(
    /1 call that cannot be undone is under way.*Remains\s+unlock \(1 call/s,
  );
  gates[1]();
  await shows(page, "Sent already: 2 calls of pay.", "#summary");
  await shows(page, "under way", "#step-unlock");
  gates[2]();
  await shows(page, "The clean-up ran to its end");
  expect(await page.locator(".eyebrow .badge").allInnerTexts()).toEqual(["Cancelled"]);
  expect(await page.locator("#step-pay tbody .badge").allTextContents()).toEqual([
    "sent",
    "sent",
    "left out",
    "left out",
    "left out",
  ]);
  expect(await textOf(page, "#summary")).toContain("wrong day");
  expect(trace()).toBe("pay:1 pay:2 unlock");
});

test("an undo says what it reverses and what stays, before and after, and when it gets halfway", async () => {
  const locked = new Set(["b"]);
  const undo = ({ args }) => {
    if (locked.has(args.id)) throw new NothingHappenedError("the record is locked");
  };
  const { orchestrator, review, origin } = await serving({ tools: toolkit({ edit: { undo } }).tools });
  const steps = [step("pay"), perItem("tag", "edit", { forEach: "['a', 'b', 'c']" }), step("note", "edit")];
  const id = await approved(orchestrator, planOf(steps));
  await orchestrator.run(id);
  const page = await review(id);
  await press(page, "Undo…");
  expect(await textOf(page, "dialog[open]")).toMatch(
    /Reverses\s+note \(1 call of edit\) and tag \(3 calls of edit\)\s+Stays\s+1 call of pay/,
  );
  await press(page, "Undo");
  await shows(page, "Undo failed");
  await shows(page, /^\s*completed\s+partly undone\s+Plan/, ".eyebrow");
  expect(await textOf(page, "#summary")).toMatch(
    /Undone\s+2 of 4 changes: note .* and tag \(1 call.*tag, row 2: "the record is locked"\s+Not undone\s+tag \(2 calls of edit\)\s+Stays\s+1 call of pay/s,
  );
  expect(await textOf(page, "#step-note .times")).toBe("Undone");
  const rows = await page.locator("#step-tag tbody tr").allInnerTexts();
  expect(rows.map((row) => row.includes("undone"))).toEqual([false, false, true]);

  const inbox = await page.context().newPage();
  await inbox.goto(origin);
  expect(await textOf(inbox, ".items .badge")).toBe("Partly undone");
  await inbox.close();

  // From elsewhere, and perhaps between two of the page's looks.
  locked.clear();
  await orchestrator.undo(id);
  await shows(page, /^undone$/, ".eyebrow .badge");
  expect(await textOf(page, "#summary")).toMatch(/4 of 4 changes.*Stays\s+1 call of pay/s);
  expect(await hasButton(page, "Undo…")).toBe(false);
});

test("an undo that the policy denies leaves its reason on the page", async () => {
  const config = { tools: toolkit().tools, store: await sqlite.fresh() };
  const { orchestrator } = await serving(config);
  const id = await approved(orchestrator, planOf(step("note", "edit")));
  await orchestrator.run(id);
  const page = await (
    await serving({ ...config, policy: [{ id: "frozen", tool: "edit", effect: "deny" }] })
  ).review(id);
  await confirm(page, "Undo");
  await shows(page, "The undo could not go on");
  await page.reload();
  expect(await textOf(page)).toMatch(/The undo could not go on.*frozen/);
});

test.each([1280, 360])("a second click on the spot of Approve runs nothing, at %i pixels", async (width) => {
  const { tools, calls } = shop();
  const { orchestrator, review } = await serving({ tools });
  const { id } = await orchestrator.submit(refundPlan());
  const page = await review(id, { viewport: { width, height: 1400 } });
  const box = await page.getByRole("button", { name: "Approve", exact: true }).boundingBox();
  const spot = [box.x + box.width / 2, box.y + box.height / 2] as const;
  await page.mouse.click(...spot);
  await reaches(page, "approved");
  await page.mouse.click(...spot);
  // A form is busy from the moment of its click.
  expect(await page.locator("form[aria-busy]").count()).toBe(0);
  expect(calls).toEqual([]);
  await page.keyboard.press("Escape");
  await press(page, "Run");
  await reaches(page, "completed");
});

test("an undo from a dialog that is out of date says so, and reverses nothing", async () => {
  const stop = new AbortController();
  const undone = [];
  const edit = { execute: () => stop.abort(), undo: ({ args }) => void undone.push(args) };
  const { orchestrator, review } = await serving({ tools: toolkit({ edit }).tools });
  const id = await approved(orchestrator, planOf([step("one", "edit"), step("two", "edit")]));
  await orchestrator.run(id, { signal: stop.signal });
  const page = await review(id);
  await page.getByRole("button", { name: "Undo…" }).click();
  await orchestrator.run(id);
  await page.locator("dialog[open] [data-when-stale]").waitFor();
  await page.getByRole("button", { name: "Undo", exact: true }).click();
  await shows(page, "so nothing was undone");
  expect(undone).toEqual([]);
});
