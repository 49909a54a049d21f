import { expect, test } from "vitest";
import { parse } from "yaml";
import { Keyring } from "../../dist/approvals/keys.js";
import { Project } from "../support/command.js";

test("a key is made with no configuration, shown as approvers takes it, and never replaced", async () => {
  const project = new Project();
  expect(await project.run(["keys", "show"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("keys create"),
  });
  const { publicKey } = (await project.run(["keys", "create", "--json"])).json;
  expect(await project.run(["keys", "create"])).toMatchObject({ code: 2 });
  const { stdout } = await project.run(["keys", "show", "--name", "on-call: nights"]);
  expect(parse(stdout.trim().split("\n").at(-1))).toEqual({ name: "on-call: nights", publicKey });
});

test("a passphrase is set, changed and removed, and the key stays the same", async () => {
  const project = new Project();
  const keyring = new Keyring(project.home);
  const change = (current, next, ...args) =>
    project.run(["keys", "passphrase", ...args], {
      env: { ASPLANNED_PASSPHRASE: current, ASPLANNED_NEW_PASSPHRASE: next },
    });
  expect(await project.run(["keys", "create", "--passphrase"])).toMatchObject({ code: 2 });
  expect(keyring.info()).toBeUndefined();
  const { json } = await project.run(["keys", "create", "--passphrase", "--json"], {
    env: { ASPLANNED_PASSPHRASE: "first" },
  });
  expect(json.isProtected).toBe(true);
  expect(await change("wrong", "second")).toMatchObject({ code: 4 });
  expect(await change("first", "")).toMatchObject({ code: 2 });
  expect(await change("first", "second")).toMatchObject({ code: 0 });
  expect(await change("second", "", "--remove")).toMatchObject({ code: 0 });
  expect(keyring.signer().publicKey).toBe(json.publicKey);
});

test("a configuration's home is where the key goes", async () => {
  const project = new Project({ "asplanned.config.yaml": "home: ../elsewhere" });
  const { json } = await project.run(["keys", "create", "--json"]);
  expect(new Keyring(project.path("../elsewhere")).info().publicKey).toBe(json.publicKey);
});
