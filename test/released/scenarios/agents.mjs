// Runs that a live agent left open.
import {
  agent,
  approve,
  finish,
  inTurn,
  killedAt,
  resolve,
  run,
  skip,
  submit,
  throwingAt,
  tries,
} from "../support/actions.mjs";
import { pay, read, sameKey, send } from "../support/calls.mjs";
import { A, B, C, stepsOf, THREE } from "./plans.mjs";

const approved = inTurn(submit(THREE), approve);
const [EXTRA, OTHER_B] = [send("extra"), pay("B", 25)];
const asksFor = (call) => [approved, agent(tries(A), tries(call, "halted"))];

export default {
  "agent-closed": {
    history: [approved, agent(tries(read("contact")), tries(A))],
    stored: "running",
    resume: [agent(tries(A, "invalid", { paid: 10 }), tries(B), tries(C), finish)],
    calls: [B, C],
    ends: "completed",
  },
  "agent-closed-then-executor": {
    history: [approved, agent(tries(A))],
    stored: "running",
    resume: [run],
    calls: [B, C],
    ends: "completed",
  },
  "agent-killed": {
    history: [approved, killedAt(B, agent(tries(A), tries(B)))],
    stored: "halted unknown",
    resume: [agent(tries(B, "halted")), resolve("retry"), agent(tries(B), tries(C), finish)],
    calls: [sameKey(B), C],
    ends: "completed",
  },
  "agent-extra-admitted": {
    history: [...asksFor(EXTRA), approve],
    stored: "approved",
    resume: [agent(tries(EXTRA), tries(B), tries(C), finish)],
    calls: [EXTRA, B, C],
    ends: "completed",
  },
  "agent-extra-made": {
    history: [...asksFor(EXTRA), approve, agent(tries(EXTRA))],
    stored: "running",
    resume: [agent(tries(EXTRA, "invalid", { sent: true })), run],
    calls: [B, C],
    ends: "completed",
  },
  "agent-extra-declined": {
    history: [...asksFor(EXTRA), skip],
    stored: "approved",
    resume: [agent(tries(EXTRA, "denied"), tries(B), tries(C), finish)],
    calls: [B, C],
    ends: "completed",
  },
  "agent-replacement-admitted": {
    history: [...asksFor(OTHER_B), approve],
    stored: "approved",
    resume: [agent(tries(OTHER_B), tries(C), finish)],
    calls: [OTHER_B, C],
    ends: "completed",
  },
  "agent-replacement-made": {
    history: [...asksFor(OTHER_B), approve, agent(tries(OTHER_B))],
    stored: "running",
    resume: [run],
    calls: [C],
    ends: "completed",
  },
  "agent-call-failed": {
    history: [approved, throwingAt(B, "Error", agent(tries(A), tries(B, "failed")))],
    stored: "failed unknown",
    resume: [resolve("retry"), agent(tries(B), tries(C), finish)],
    calls: [sameKey(B), C],
    ends: "completed",
  },
  "agent-call-had-no-effect": {
    history: [submit(stepsOf(A)), approve, throwingAt(A, "NothingHappenedError", agent(tries(A, "failed")))],
    stored: "running",
    resume: [agent(tries(A), finish)],
    calls: [A],
    ends: "completed",
  },
};
