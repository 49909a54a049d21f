import { expect, test } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { Project } from "../support/command.js";

test("at a terminal the passphrase is typed twice, and not shown", async () => {
  const project = new Project();
  const terminal = project.startAtTerminal(["keys", "create", "--passphrase"]);
  for (const prompt of ["New passphrase:", "again:"]) {
    await terminal.waitFor(prompt);
    terminal.child.stdin.write("crème brûlée\r");
  }
  expect(await terminal.finished).toMatchObject({ code: 0, stdout: expect.not.stringContaining("crème") });
  expect(new Keyring(project.home).signer("crème brûlée").publicKey).toMatch(/^ed25519:/);
});
