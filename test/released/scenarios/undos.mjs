// Runs that can be undone, and undos that have begun.
import {
  approve,
  interruptedAfter,
  killedAt,
  resolve,
  run,
  signUndo,
  submit,
  undo,
} from "../support/actions.mjs";
import { sameKey, set, setPhone, undoOf } from "../support/calls.mjs";
import { A, stepsOf, TWO_CHANGES } from "./plans.mjs";

const [FIRST, SECOND] = [undoOf(set("first")), undoOf(set("second"))];
const changed = [submit(TWO_CHANGES), run];
const asksToSign = [submit(stepsOf(set("first"), A)), approve, run, undo];

export default {
  "undo-not-begun": {
    history: changed,
    stored: "completed",
    resume: [undo],
    calls: [SECOND, FIRST],
    ends: "undone",
  },
  // The old number is masked, so the journal holds it only under the vault key.
  "undo-from-vault": {
    history: [submit(stepsOf(setPhone("contact"))), run],
    stored: "completed",
    resume: [undo],
    calls: [undoOf(setPhone("contact"), { phone: "555-0100" })],
    ends: "undone",
  },
  undone: {
    history: [...changed, undo],
    stored: "undone",
    resume: [undo],
    calls: [],
    ends: "undone",
  },
  "undo-half-done": {
    history: [...changed, interruptedAfter(SECOND, undo)],
    stored: "completed",
    resume: [undo],
    calls: [FIRST],
    ends: "undone",
  },
  "undo-killed": {
    history: [...changed, killedAt(SECOND, undo)],
    stored: "completed unknown",
    resume: [undo, resolve("retry"), undo],
    calls: [sameKey(SECOND), FIRST],
    ends: "undone",
  },
  "undo-waits-for-signature": {
    history: asksToSign,
    stored: "completed reversibility",
    resume: [undo, signUndo],
    calls: [FIRST],
    ends: "undone",
  },
  "undo-signed": {
    history: [...asksToSign, approve],
    stored: "completed",
    resume: [undo],
    calls: [FIRST],
    ends: "undone",
  },
};
