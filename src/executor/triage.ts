import type { Divergence } from "../divergence/divergence.js";
import { identityOf } from "../divergence/usage.js";
import type { CallRecord } from "../state/call-table.js";
import type { Transaction } from "../store/journal.js";
import type { ToolProgress } from "../tools/define-tool.js";
import { jsonEqual } from "../util/json.js";
import { haltedResult, type CallResult } from "./call-result.js";
import { depart, departAgain, type Flight } from "./flight.js";
import { attemptOf, type Allowed, type Decision } from "./judge.js";
import { dueRechecks } from "./rechecks.js";
import type { Session } from "./session.js";
import type { Errands } from "./sources/scheduler.js";

export interface CallOptions {
  /** For parallel calls of one turn: a call that is early waits for those in flight, instead of being invalid. */
  waitForSiblings?: boolean;
  /** Names this attempt, such as by a tool call's id, so that code that runs again makes a write once. */
  key?: string;
  /** Why the agent needs this call, shown to the person if it halts. */
  reason?: string;
  onProgress?: (update: ToolProgress) => void;
}

export interface Proposal {
  tool: string;
  args: unknown;
  options: CallOptions;
  resolve(this: void, result: CallResult): void;
  reject(this: void, error: unknown): void;
}

const LONGEST_NOTE = 1000;

/** Sorts a live agent's proposals inside one commit. Those before the first that diverges start, and no later one does. */
export class Triage {
  readonly answers: [Proposal, CallResult][] = [];
  readonly flights: [Proposal, Flight][] = [];
  /** To be checked again once a call in flight has landed. */
  readonly afterFlights: Proposal[] = [];
  /** To be checked again once the errands have run. */
  readonly afterErrands: Proposal[] = [];
  /** Early, and willing to wait if anything else is under way. Each with the answer that it gets otherwise. */
  readonly #early: [Proposal, CallResult][] = [];
  readonly #halted: Proposal[] = [];
  readonly #divergences = new Map<string, Divergence>();
  readonly #claimedSlots = new Set<string>();
  readonly #transaction: Transaction;
  readonly #session: Session;
  readonly #errands: Errands;
  readonly #inFlightBefore: number;

  constructor(transaction: Transaction, session: Session, errands: Errands, inFlight: number) {
    this.#transaction = transaction;
    this.#session = session;
    this.#errands = errands;
    this.#inFlightBefore = inFlight;
  }

  sort(batch: readonly Proposal[]): void {
    const session = this.#session;
    const hasErrands = this.#errands.hasWork(session.state);
    for (const proposal of batch) {
      if (hasErrands || this.afterErrands.length > 0) this.afterErrands.push(proposal);
      else this.#judge(proposal);
    }
    for (const [proposal, otherwise] of this.#early) {
      if (this.#hasFlights || this.#isHalting) this.afterFlights.push(proposal);
      else if (this.afterErrands.length > 0) this.afterErrands.push(proposal);
      else this.answers.push([proposal, otherwise]);
    }
    if (!this.#isHalting) return;
    session.halt(this.#transaction, [...this.#divergences.values()]);
    const halted = haltedResult(session.state.request!);
    for (const proposal of [...this.#halted, ...this.afterFlights.splice(0)])
      this.answers.push([proposal, halted]);
  }

  get #isHalting(): boolean {
    return this.#divergences.size > 0;
  }

  get #hasFlights(): boolean {
    return this.#inFlightBefore + this.flights.length > 0;
  }

  #judge(proposal: Proposal): void {
    const { judge, scopes, state } = this.#session;
    const { now } = this.#transaction;
    const first = judge.proposal(proposal.tool, proposal.args, now, proposal.options.key);
    const due = this.#dueCall(first);
    const decision: Decision = due ? judge.again(due, now, scopes) : first;

    if (decision.verdict === "allow") this.#start(proposal, decision, due);
    else if (decision.verdict === "deny") {
      const { tool, args, rule, message } = decision.divergence;
      this.#transaction.append(state, { type: "denied", tool, args, rule: rule!, reason: message });
      this.answers.push([
        proposal,
        { status: "denied", message: `The call is not allowed: ${message}.`, rule },
      ]);
    } else if (decision.reads?.length && !this.#isHalting) {
      this.#errands.add(decision.reads);
      this.afterErrands.push(proposal);
    } else if (decision.verdict === "diverge") this.#diverge(proposal, decision.divergence);
    else this.#turnDown(proposal, decision);
  }

  /** The journalled call that a proposal repeats, if that one may be sent again. It goes before any room for a new one. */
  #dueCall(decision: Decision): CallRecord | undefined {
    const { due } = this.#session.state.calls;
    if (decision.verdict === "deny") return undefined;
    if (decision.verdict === "invalid") return due.find(({ number }) => number === decision.resends);
    const { tool, args } =
      decision.verdict === "allow"
        ? { tool: decision.call.tool.name, args: decision.call.args }
        : decision.divergence;
    return due.find((call) => call.tool === tool && jsonEqual(call.args, args));
  }

  #start(proposal: Proposal, allowed: Allowed, due: CallRecord | undefined): void {
    const [transaction, session] = [this.#transaction, this.#session];
    if (this.#isHalting) this.#halted.push(proposal);
    else if (allowed.call.reversibility !== "reversible" && dueRechecks(session.state).length > 0)
      this.afterErrands.push(proposal);
    else if (due)
      this.flights.push([proposal, departAgain(transaction, session, due, allowed, due.problem ?? "")]);
    else
      this.flights.push([
        proposal,
        depart(transaction, session, allowed, { attempt: attemptOf(proposal.options.key, allowed.call) }),
      ]);
  }

  #turnDown(
    proposal: Proposal,
    { message, early, resends }: Extract<Decision, { verdict: "invalid" }>,
  ): void {
    const { state, holder } = this.#session;
    const invalid: CallResult = { status: "invalid", message };
    if (early && this.#isHalting) this.#halted.push(proposal);
    else if (early && proposal.options.waitForSiblings) this.#early.push([proposal, invalid]);
    else if (resends === undefined) this.answers.push([proposal, invalid]);
    else if (state.calls.unsettled.get(resends)?.holder === holder && this.#hasFlights)
      this.afterFlights.push(proposal);
    else
      this.answers.push([
        proposal,
        { ...invalid, result: structuredClone(state.calls.answers.get(resends)) },
      ]);
  }

  #diverge(proposal: Proposal, found: Divergence): void {
    const { state, deps } = this.#session;
    const { tool, args, kind, step, element, message } = found;
    const identity = args ? identityOf(tool, args) : `${kind} ${kind === "budget" ? "" : tool}`;
    const declined = state.declined.get(identity);
    if (declined !== undefined || kind === "unknown") {
      const why =
        declined === undefined
          ? `The call cannot be sent again: ${message}.`
          : `A person declined this call: ${declined}`;
      this.answers.push([proposal, { status: "denied", message: why }]);
      return;
    }
    this.#halted.push(proposal);
    if (this.#divergences.has(identity)) return;
    const { reason } = proposal.options;
    const divergence = { ...found, note: reason && deps.secrets.hideIn(reason).slice(0, LONGEST_NOTE) };
    // Only one call can take an element's place. A second for it is an extra.
    const isTaken = element !== undefined && this.#claimedSlots.has(`${step} ${element}`);
    this.#claimedSlots.add(`${step} ${element}`);
    this.#divergences.set(
      identity,
      isTaken ? { ...divergence, element: undefined, planned: false, replaces: undefined } : divergence,
    );
  }
}
