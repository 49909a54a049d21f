import { expect, test } from "vitest";
import { Project } from "../support/command.js";

const CONFIG = `import { appendFileSync, readFileSync } from "node:fs";
const file = (name) => new URL(name, import.meta.url);
const input = { type: "object", additionalProperties: true };
export default {
  tools: [
    { name: "owed", description: "", input, reversibility: "reversible", execute: () => JSON.parse(readFileSync(file("owed.json"), "utf8")) },
    { name: "pay", description: "", input, execute({ id }) {
      if (id === "bad") throw new Error("no");
      appendFileSync(file("paid"), id);
    } },
  ],
};`;
const pay = { id: "pay", tool: "pay", envelope: { id: "item" }, limits: { calls: 5 } };

function desk(forEach) {
  const steps = [
    { id: "owed", tool: "owed" },
    { ...pay, forEach },
  ];
  const project = new Project({
    "asplanned.config.mjs": CONFIG,
    "plan.json": { goal: "Pay", steps },
    "owed.json": ["a"],
    paid: "",
  });
  const command = async (...words) => (await project.run([...words, "--json"])).json;
  return { project, command, plan: () => command("plan", "--file", "plan.json") };
}

test("the request's digest of `show --preview` signs today's values", async () => {
  const { project, command, plan } = desk("steps.owed");
  const { id } = await plan();
  await command("approve", id, "--digest", (await command("show", id, "--preview")).request.digest);
  project.write("owed.json", ["b"]);
  expect([(await command("run", id)).status, project.read("paid")]).toEqual(["halted", ""]);
});

test("a repeat of a failed plan is not signed without --repeats, even with no review", async () => {
  const { project, command, plan } = desk("['a', 'bad']");
  const first = await plan();
  await command("approve", first.id, "--digest", first.digest);
  await command("run", first.id);
  const { id, digest } = await plan();
  expect((await command("approve", id, "--digest", digest)).error.message).toContain(first.id);
  await command("approve", id, "--digest", digest, "--repeats", "skip");
  expect([(await command("run", id)).status, project.read("paid")]).toEqual(["completed", "a"]);
});

test("a plan is archived, verified and brought back", async () => {
  const { command, plan } = desk("['a']");
  const { id } = await plan();
  await command("cancel", id);
  expect((await command("audit", "archive", "--until", "2999-01-01", "--output", "old.jsonl")).plans).toEqual(
    [id],
  );
  expect((await command("show", id)).error.reason).toBe("archived");
  expect(await command("audit", "verify", "--archive", "old.jsonl")).toMatchObject({
    ok: true,
    unchecked: 0,
  });
  await command("audit", "unarchive", "old.jsonl");
  expect((await command("show", id)).status).toBe("cancelled");
});
