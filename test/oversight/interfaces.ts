import { ExportedRequest, InputError, RefusedError } from "asplanned";
import { expect } from "vitest";
import { Keyring } from "../../dist/approvals/keys.js";
import { Project } from "../support/command.js";
import type { Desk } from "./desk.js";

/** The same acts through the library. Each has an orchestrator of its own, as each command has a process. */
function library(desk: Desk) {
  const act = async (work, person = "desk") => {
    try {
      return await work(await desk.open(person));
    } catch (error) {
      if (!(error instanceof RefusedError || error instanceof InputError)) throw error;
      return { error: { message: error.message, exitCode: error instanceof RefusedError ? 4 : 2 } };
    }
  };
  return {
    submit: (plan, agent?, person?) => act((it) => it.submit(plan, { agent }), person),
    show: (id) => act((it) => it.show(id)),
    approve: (id, digest, person?) => act((it) => it.approve(id, { digest }), person),
    run: (id) => act((it) => it.run(id)),
    undo: (id) => act((it) => it.undo(id)),
    log: (id) => act((it) => it.log(id)),
    review: (id) => act(async (it) => JSON.stringify(await it.review(id))),
    report: () => act((it) => it.report()),
    verify: () => act((it) => it.verifyAudit()),
    tools: (agent?) => act((it) => it.inventory({ agent })),
    check: () => act((it) => it.checkLock()),
    update: () => act((it) => it.updateLock()),
    test: (agent?) => act((it) => it.testAgents({ agent })),
    exportRequest: (id) => act((it) => it.exportRequest(id)),
    signElsewhere: (file, person) =>
      act(() =>
        new ExportedRequest(file, { keyring: new Keyring(desk.homeOf(person)) }).sign({
          digest: file.digest,
        }),
      ),
    importSignature: (file) => act((it) => it.importSignature(file)),
  };
}

const answerOf = ({ json, code }) => (json.error ? { error: { ...json.error, exitCode: code } } : json);

function command(desk: Desk) {
  const act = async (args, person = "desk") => {
    const finished = await desk.as(person, ...args, "--json");
    const { json, code } = finished;
    if ("ok" in json) expect(code).toBe(json.ok ? 0 : 4);
    else if (json.status === "denied") expect(code).toBe(4);
    return answerOf(finished);
  };
  const agentOption = (agent) => (agent ? ["--agent", agent] : []);
  const saved = (content) => {
    desk.write("input.json", content);
    return "input.json";
  };
  return {
    submit: (plan, agent?, person?) => act(["plan", "--file", saved(plan), ...agentOption(agent)], person),
    show: (id) => act(["show", id]),
    approve: (id, digest, person?) => act(["approve", id, "--digest", digest], person),
    run: (id) => act(["run", id]),
    undo: (id) => act(["undo", id]),
    log: (id) => act(["log", id]),
    review: async (id) => (await desk.run(["show", id])).stdout,
    report: () => act(["report"]),
    verify: () => act(["audit", "verify"]),
    tools: (agent?) => act(["tools", ...agentOption(agent)]),
    check: () => act(["tools", "--check"]),
    update: () => act(["tools", "--update"]),
    test: (agent?) => act(["test", ...agentOption(agent)]),
    exportRequest: (id) => act(["request", "export", id]),
    async signElsewhere(file, person) {
      const laptop = new Project({ "request.json": file });
      const args = ["request", "sign", "request.json", "--digest", file.digest, "--json"];
      return answerOf(await laptop.run(args, { env: { ASPLANNED_HOME: desk.homeOf(person) } }));
    },
    importSignature: (file) => act(["request", "import", saved(file)]),
  };
}

export const INTERFACES = [
  ["the library", library],
  ["the command", command],
] as const;

export const failure = (exitCode, words) => ({
  error: { exitCode, message: expect.stringContaining(words) },
});
