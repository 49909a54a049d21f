import { readFileSync } from "node:fs";
import { createOrchestrator, loadConfig } from "asplanned";
import { describe, expect, onTestFinished, test } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { HAS_TERMINAL, type Started } from "../support/command.js";
import { startOpenAiServer } from "../support/openai-server.js";
import { available } from "../support/stores.js";
import { Desk, lastLine, ONE_TOO_LARGE, pay, tag } from "./desk.js";

/** Answers each question in turn, and gives the exit code and the whole screen. */
async function converse(session: Started, ...answers: string[]) {
  for (const answer of answers) {
    await session.waitFor("[y/N] ");
    session.child.stdin.write(answer);
  }
  const { code, stdout } = await session.finished;
  return { code, screen: stdout.replaceAll("\r\n", "\n") };
}

const statusOf = async (desk: Desk, id: string) => (await desk.json(["show", id])).json.status;

describe.runIf(available(HAS_TERMINAL, "util-linux's script is not installed"))("at a terminal", () => {
  test("approve shows the review, asks again after a slip, and records the reading time", async () => {
    const desk = new Desk();
    const { id } = await desk.submit();
    const { code, screen } = await converse(desk.startAtTerminal(["approve", id]), "yy\n", " Yes\n");
    expect(code).toBe(0);
    expect(screen).toMatch(/CANNOT BE UNDONE.*0 to 50.*Approve\?/s);
    expect(lastLine(screen)).toBe(`Next: asplanned run ${id}`);
    expect((await desk.run(["audit", "export"])).stdout).toMatch(/readMs\\?":\d+/);
  });

  test.each([
    ["n", "n\n", 3],
    ["Enter", "\n", 3],
    ["Ctrl-D", "\u0004", 3],
    ["Ctrl-C", "\u0003", 130],
  ])("%s signs nothing", async (_, keys, exitCode) => {
    const desk = new Desk();
    const { id } = await desk.submit();
    expect((await converse(desk.startAtTerminal(["approve", id]), keys)).code).toBe(exitCode);
    expect(await statusOf(desk, id)).toBe("pending");
  });

  test("a yes does not land on a plan that changed while it was on the screen", async () => {
    const desk = new Desk();
    const { id, digest } = await desk.submit([pay("a", 5)]);
    const session = desk.startAtTerminal(["approve", id]);
    await session.waitFor("[y/N] ");
    const other = await createOrchestrator({
      ...(await loadConfig(desk.path("asplanned.config.mjs"))),
      home: desk.home,
    });
    await other.edit(id, { goal: "A test", steps: [pay("a", 500)] }, { digest });
    await other.close();
    session.child.stdin.write("y\n");
    expect((await session.finished).code).toBe(4);
    expect(await statusOf(desk, id)).toBe("pending");
  });

  test("`run --goal` takes an answer, asks, runs, asks again and prints the model's answer", async () => {
    const server = await startOpenAiServer([
      { question: "How much?" },
      { plan: { steps: [pay("a", 7)] } },
      { plan: { steps: [pay("b", 1)] } },
      { answer: "Both are paid." },
    ]);
    onTestFinished(() => server.close());
    const desk = new Desk();
    const session = desk.startAtTerminal(["run", "--goal", "Pay a"], { env: server.env });
    await session.waitFor("Your answer: ");
    session.child.stdin.write("Seven\n");
    const { code, screen } = await converse(session, "y\n", "y\n");
    expect([code, desk.effects]).toEqual([0, ["pay a", "pay b"]]);
    expect(screen).toMatch(/How much\?.*adds 1 step.*Both are paid\./s);
    expect(JSON.stringify(server.requests[1])).toContain("Seven");
  });

  test("a yes that is typed ahead does not sign the next review", async () => {
    const server = await startOpenAiServer([
      { plan: { steps: [pay("a", 7)] } },
      { plan: { steps: [pay("b", 1)] } },
    ]);
    onTestFinished(() => server.close());
    const desk = new Desk();
    const { code } = await converse(
      desk.startAtTerminal(["run", "--goal", "Pay a"], { env: server.env }),
      "y\ny\ny",
      "\n",
    );
    expect([code, desk.effects]).toEqual([3, ["pay a"]]);
  });

  test("a protected key's passphrase is asked for, and not shown", async () => {
    const desk = new Desk();
    new Keyring(desk.home).create("correct horse");
    const { id } = await desk.submit();
    const session = desk.startAtTerminal(["approve", id]);
    await session.waitFor("[y/N] ");
    session.child.stdin.write("y\n");
    await session.waitFor("Passphrase");
    session.child.stdin.write("correct horse\r");
    const { code, stdout } = await session.finished;
    expect([code, stdout.includes("horse"), await statusOf(desk, id)]).toEqual([0, false, "approved"]);
  });

  test("run --file asks once, shows progress, and Ctrl-C leaves it resumable", async () => {
    const desk = new Desk();
    const session = desk.startAtTerminal(["run", "--file", "plan.yaml"], { env: { HOLD: "a" } });
    await session.waitFor("[y/N] ");
    session.child.stdin.write("y\n");
    await session.waitFor("1 call done · payout pay");
    session.child.stdin.write("\u0003");
    await session.waitFor("Stopping");
    desk.write("release", "");
    const { code, screen } = await converse(session);
    expect([code, desk.effects]).toEqual([1, ["pay a"]]);
    await desk.run(lastLine(screen).split(" ").slice(2));
    expect(desk.effects).toEqual(["pay a", "pay b"]);
  });

  test("approve shows today's writes, and drops the one that is out of bounds", async () => {
    const desk = new Desk();
    const { id } = await desk.submit();
    const previewed = await converse(desk.startAtTerminal(["approve", id], ONE_TOO_LARGE), "y\n");
    expect(previewed.screen).toContain("240");
    expect([(await desk.run(["run", id], ONE_TOO_LARGE)).code, desk.effects]).toEqual([0, ["pay a"]]);
  });

  test("reject --skip asks before it signs", async () => {
    const desk = new Desk();
    const { id } = await desk.submit();
    await converse(desk.startAtTerminal(["approve", id, "--no-preview"]), "y\n");
    await desk.run(["run", id], ONE_TOO_LARGE);
    const skip = ["reject", id, "--skip", "--reason", "Too much"];
    expect((await converse(desk.startAtTerminal(skip), "n\n")).code).toBe(3);
    expect((await converse(desk.startAtTerminal(skip), "y\n")).code).toBe(0);
    await desk.run(["run", id]);
    expect(desk.effects).toEqual(["pay a"]);
  });

  test("an answer that does not fit the request is refused before any question", async () => {
    const desk = new Desk();
    const id = await desk.approved();
    expect((await converse(desk.startAtTerminal(["approve", id]))).code).toBe(4);
    await desk.run(["run", id], ONE_TOO_LARGE);
    expect((await converse(desk.startAtTerminal(["resolve", id, "--skip"]))).code).toBe(4);
  });

  test("resolve and undo show what they sign, and ask", async () => {
    const desk = new Desk();
    const id = await desk.approved([tag("a"), pay("b")]);
    await desk.run(["run", id], { env: { FAIL: "b" } });
    const resolved = await converse(desk.startAtTerminal(["resolve", id, "--retry"]), "y\n");
    expect(resolved.screen).toMatch(/the service said no.*happen twice/s);
    await desk.run(["run", id]);
    expect((await converse(desk.startAtTerminal(["undo", id]), "y\n")).code).toBe(0);
    expect(desk.effects).toEqual(["tag a", "pay b", "untag a"]);
  });

  describe("approve --edit", () => {
    const editor = (change: string) => ({ env: { EDITOR: "false", VISUAL: `sed -i '${change}'` } });

    test("shows what changed, and signs the edit", async () => {
      const desk = new Desk();
      const { id } = await desk.submit([pay("007", 50)]);
      const session = desk.startAtTerminal(["approve", id, "--edit"], editor("s/amount: 50/amount: 15/"));
      expect(await converse(session, "y\n")).toMatchObject({
        code: 0,
        screen: expect.stringMatching(/was 50.*now 15/s),
      });
      await desk.run(["run", id]);
      expect(desk.calls).toEqual([{ tool: "pay", name: "007", amount: 15 }]);
    });

    test("opens an invalid edit again as it was left", async () => {
      const desk = new Desk();
      const { id } = await desk.submit();
      const session = desk.startAtTerminal(
        ["approve", id, "--edit"],
        editor("s/maxx: 30/max: 30/; s/max: 50/maxx: 30/"),
      );
      expect(await converse(session, "y\n", "y\n")).toMatchObject({
        code: 0,
        screen: expect.stringMatching(/maxx.*0 to 30/s),
      });
    });

    test("keeps an edit that is given up, and goes on from it", async () => {
      const desk = new Desk();
      const { id } = await desk.submit();
      const env = { TMPDIR: desk.folder, EDITOR: "sed -i 's/max: 50/maxx: 30/'" };
      const { code, screen } = await converse(
        desk.startAtTerminal(["approve", id, "--edit"], { env }),
        "n\n",
      );
      const again = lastLine(screen).split(" ").slice(2);
      expect([code, readFileSync(again.at(-1)!, "utf8")]).toEqual([2, expect.stringContaining("maxx: 30")]);
      expect(await converse(desk.startAtTerminal(again, editor("s/maxx/max/")), "y\n")).toMatchObject({
        code: 0,
        screen: expect.stringContaining("0 to 30"),
      });
    });
  });
});
