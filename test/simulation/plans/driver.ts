// Plays one history of several plans through the public API, and shows the laws everything that comes back.
import { type Host, signer } from "../host.js";
import { product } from "../product.js";
import { type Event, type History, planDocument, type Row, SCOPE, toolsOf } from "./history.js";
import * as laws from "./laws.js";
import { Ledger, nameOf, type Reading } from "./ledger.js";
import { type Attempt, World } from "./world.js";

const PAST_EXPIRY = 25 * 3_600_000;
const MOST_ROUNDS = 25;
let played = 0;

const isOver = ({ status, standing, request, isRenewable }) =>
  !request &&
  !isRenewable &&
  (["completed", "cancelled", "undone", "expired"].includes(status) || standing === "over");

export class Driver {
  /** The first breach of each check. */
  readonly breaches = new Map<string, string>();
  /** What happened, for a reader. */
  readonly trace: string[] = [];
  /** The kinds of things that happened, for the test of reach. */
  readonly reached = new Set<string>();
  private readonly world: World;
  private readonly ledgers: Ledger[] = [];
  private readonly outcomes = new Map();
  /** Histories share a store, so each has references and locks of its own. */
  private readonly prefix = `${++played}#`;

  constructor(
    private readonly host: Host,
    private readonly history: History,
  ) {
    this.world = new World(this.own(history.rows), this.own(history.faults), {
      send: (attempt) => this.onSend(attempt),
      cancel: (id) => this.tolerate(() => this.api.cancel(id)),
      expire: () => (host.now += PAST_EXPIRY),
      crash: () => host.freezeDisk(),
    });
  }

  private get api() {
    return this.host.orchestrator;
  }

  async play() {
    const { history, host } = this;
    await host.begin(history, this.world);
    const scope = history.scoped && (await this.api.requestScope(SCOPE, { agent: "free" }));
    if (scope) await this.api.approve(scope.id, { digest: scope.digest, signer });
    for (const plan of history.plans) await this.tolerate(() => this.submit(plan));
    for (const event of history.events) {
      const ledger = this.ledgers[event.plan % this.ledgers.length];
      if (ledger) await this.turn(ledger, event);
    }
    await this.checkAccounts();
    await this.finish();
    await this.checkAccounts();
    if (scope) await this.tolerate(() => this.api.revokeScope(scope.id));
    await host.end();
    return this;
  }

  private own<T extends { ref: string }>(list: T[]) {
    return list.map((each) => ({ ...each, ref: this.prefix + each.ref }));
  }

  private async submit(plan) {
    const params = { rows: this.own(plan.rows), lock: this.prefix + plan.lock };
    const outcome = await this.api.submit(planDocument(plan), { agent: "free", params });
    this.ledgers.push(new Ledger(plan, outcome.id));
    this.outcomes.set(outcome.id, outcome);
    if (outcome.approvedBy === "scope") this.note("approved by scope", outcome.id);
  }

  /** With the faults gone and a person who says yes, every plan must come to an end. */
  private async finish() {
    this.world.faults = [];
    this.note("finish");
    const open = () => this.ledgers.filter(({ id }) => !isOver(this.outcomes.get(id)));
    for (let round = 0; round < MOST_ROUNDS && open().length > 0; round++) {
      for (const ledger of open()) {
        const { request, isRenewable } = this.outcomes.get(ledger.id);
        const action = isRenewable ? "renew" : request ? "answer" : "run";
        await this.turn(ledger, { do: action, plan: 0, preview: true });
      }
    }
    for (const { id } of open()) this.report([["cannot-finish", id]]);
  }

  private async turn(ledger: Ledger, event: Event) {
    const { now } = this.host;
    await this.tolerate(() => this.perform(ledger, event));
    const { crash } = this.world;
    if (crash) {
      await crash;
      await this.host.restart();
      this.world.restart();
      this.note("crash");
    }
    // Looking at a plan settles what a dead process left, so after a crash the others may meet it unsettled.
    const concernsAll = this.host.now > now || (event.do === "race" && !crash);
    for (const each of concernsAll ? this.ledgers : [ledger]) await this.look(each);
  }

  private async look(ledger: Ledger) {
    const outcome = await this.api.show(ledger.id);
    this.outcomes.set(ledger.id, outcome);
    const { status, request } = outcome;
    const messages = (request?.divergences ?? []).map(({ message }) => `[${message}]`);
    this.write(`  = ${[ledger.id, status, request?.type ?? "", ...messages].join(" ")}`);
    this.reached.add(status);
    if (status === "completed" && ledger.wasRenewed) this.reached.add("completed after renewal");
    if (/the preview/.test(messages.join())) this.reached.add("halt for a change");
    if (request?.type === "amendment" && /sent by plan/.test(messages.join()))
      this.reached.add("halt for a repeat");
    if (status === "expired") [ledger.isExpired, ledger.lockedFrom] = [true, this.world.attempts.length];
    this.report(laws.checkHalt(ledger, this.world, outcome));
  }

  private async perform(ledger: Ledger, event: Event) {
    const { api } = this;
    const { id } = ledger;
    if (event.do === "answer") return this.answer(ledger, event);
    this.note(event.do, id);
    if (event.do === "review" && (await api.show(id)).request?.type === "plan")
      ledger.reading = await this.read(ledger, event);
    if (event.do === "change") this.world.rows = this.own(event.rows ?? []);
    if (event.do === "expire") this.host.now += PAST_EXPIRY;
    if (event.do === "cancel") await api.cancel(id);
    if (event.do === "run") await api.run(id, { continueOnError: event.continueOnError });
    if (event.do === "agent") await this.actAsAgent(ledger, event);
    if (event.do === "renew") {
      await api.renew(id);
      ledger.wasRenewed = true;
      if (this.world.attempts.some(({ plan }) => plan === id)) this.reached.add("renew a started plan");
    }
    if (event.do === "undo") {
      await api.undo(id);
      if (this.world.attempts.some(({ isUndone }) => isUndone)) this.reached.add("reversed");
    }
    if (event.do !== "race") return;
    const drive = (each: Ledger) =>
      this.perform(each, { ...event, do: event.asAgent && each === ledger ? "agent" : "run" });
    await Promise.all(this.ledgers.map((each) => this.tolerate(() => drive(each))));
  }

  /** It asks for every call that it has not seen made or skipped, and leaves the end to the executor. */
  private async actAsAgent({ id, plan, dropped }: Ledger, { parallel }: Event) {
    const guard = await this.api.attach(id);
    const ask = async (tool: string, row: Row) => {
      const { status, message = "" } = await guard.call(tool, row);
      this.note(`told ${status}`, `${nameOf(tool, row)} ${message.slice(0, 150)}`);
      return status;
    };
    const doRow = async (row: Row) => {
      for (const tool of toolsOf(plan)) {
        const attempts = this.world.attemptsAt(tool, row.ref, id);
        if (attempts.length > 0 && dropped.has(row.ref)) return;
        const isMade = attempts.some(({ hadEffect }) => hadEffect);
        if (!isMade && (await ask(tool, row)) !== "ok") return;
      }
    };
    try {
      const known = (await this.rowsOf(id))?.map(({ item }) => item);
      const rows: Row[] = known ?? (await guard.call("due", {})).result?.rows ?? [];
      if (parallel && plan.concurrency && rows.length <= plan.concurrency) await Promise.all(rows.map(doRow));
      else for (const row of rows) await doRow(row);
    } finally {
      await guard.close();
    }
  }

  private async answer(ledger: Ledger, event: Event) {
    const { request } = await this.api.show(ledger.id);
    if (request?.type === "plan") await this.approvePlan(ledger, event);
    else if (request?.type === "amendment") await this.answerHalt(ledger, request, event);
    else if (request?.type === "outcome") await this.resolve(ledger, request, event);
    else if (request?.type === "undo") await this.api.undo(ledger.id, { digest: request.digest, signer });
  }

  private async read({ id }: Ledger, { preview, admit, repeats }: Event): Promise<Reading> {
    const { api, world } = this;
    const options = { preview, admit: preview && admit, allRows: true };
    let review = await api.review(id, { ...options, repeats });
    if (review.repeats?.needsChoice) {
      this.reached.add("needs a choice");
      review = await api.review(id, { ...options, repeats: (repeats = "skip") });
    }
    return { review, repeats, since: world.attempts.length, read: world.rows };
  }

  private async approvePlan(ledger: Ledger, event: Event) {
    const reading = ledger.reading ?? (await this.read(ledger, event));
    const { review, repeats, since } = reading;
    ledger.reading = undefined;
    if (since < this.world.attempts.length) this.reached.add("approve an old review");
    this.note(review.preview ? "approve a preview" : "approve", `${ledger.id} ${repeats ?? ""}`);
    await this.api.approve(ledger.id, { digest: review.digest, repeats, signer });
    this.noteSigned(ledger, review);
    ledger.approve(reading);
    if (review.repeats) this.reached.add(`repeats ${repeats ?? "unchosen"}`);
    if (review.outside) this.reached.add(`${review.outside.action} ahead`);
  }

  private async answerHalt(ledger: Ledger, { digest, divergences }, { skip }: Event) {
    const { api } = this;
    const review = await api.review(ledger.id, { skip });
    this.note(skip ? "skip" : "approve amendment", ledger.id);
    if (skip) await api.reject(ledger.id, { skip, reason: "no", digest, signer });
    else await api.approve(ledger.id, { digest, signer });
    this.noteSigned(ledger, review);
    if (skip) for (const { args } of divergences) ledger.dropped.add(args.ref);
    else ledger.admit(review, this.world.attempts.length);
  }

  /** The person looks the first call up, and never has it sent again if it took effect. */
  private async resolve(ledger: Ledger, { digest, divergences: [{ tool, args, call }] }, { skip }: Event) {
    const { api, world } = this;
    const own = world.attemptsAt(tool, args.ref, ledger.id);
    const review = await api.review(ledger.id);
    const mayRetry =
      review.answers.some(({ action }) => action === "retry") &&
      !/has sent the same/.test(review.calls[0].problem);
    const isMade = own.some(({ hadEffect }) => hadEffect);
    const action = skip ? "skip" : isMade ? "done" : mayRetry ? "retry" : "skip";
    this.note(`resolve ${action}`, `${ledger.id} ${nameOf(tool, args)}`);
    await api.resolve(ledger.id, { action, call, digest, signer });
    this.noteSigned(ledger, review);
    for (const attempt of own) attempt.isAnswered = true;
    if (action === "skip") ledger.dropped.add(args.ref);
  }

  private noteSigned(ledger: Ledger, { headline, totals }) {
    this.write(`  signed: ${headline.join(" ")}`);
    ledger.bound = { totals, since: this.world.attempts.length };
  }

  /** Undefined while the plan's list is not known. */
  private rowsOf(id: string) {
    return this.api.results(id).catch((error) => {
      if (!(error instanceof product.InputError)) throw error;
    });
  }

  private async checkAccounts() {
    for (const ledger of this.ledgers) {
      await this.look(ledger);
      const rows = (await this.rowsOf(ledger.id)) ?? [];
      for (const { status } of rows) this.reached.add(`row ${status}`);
      this.report(laws.checkAccounts(ledger, this.world, this.outcomes.get(ledger.id), rows));
    }
  }

  private onSend(attempt: Attempt) {
    const { world } = this;
    const { plan, tool, ref, answer, hadEffect } = attempt;
    const ledger = this.ledgers.find(({ id }) => id === plan)!;
    const { lock } = ledger.plan;
    const rivals = this.ledgers.filter((each) => each !== ledger && lock && each.plan.lock === lock);
    this.write(`  > ${plan} ${nameOf(tool, attempt)} ${answer}${hadEffect ? ", took effect" : ""}`);
    this.reached.add(tool).add(`write ${answer}`);
    if (world.attemptsAt(tool, ref).some((each) => each.hadEffect)) this.reached.add(`${tool} again`);
    this.report(laws.checkRepeat(ledger, world, attempt));
    this.report(laws.checkSigned(ledger, world, attempt));
    this.report(laws.checkLock(ledger, rivals, world));
  }

  /** Events come in any order, so many are refused. Any other error is a breach. */
  private async tolerate(act: () => Promise<unknown>) {
    try {
      await act();
    } catch (error) {
      const { message, stack } = error as Error;
      const isRefusal = error instanceof product.InputError || error instanceof product.RefusedError;
      if (!isRefusal) return this.report([["unexpected-error", String(stack)]]);
      this.write(`  refused: ${message.slice(0, 200)}`);
      if (/holds the lock/.test(message)) this.reached.add("locked out");
    }
  }

  private note(kind: string, detail = "") {
    this.reached.add(kind);
    this.write(`${kind} ${detail}`);
  }

  /** Plans are named by their place in the history. */
  private write(line: string) {
    const named = this.ledgers.reduce((text, { id }, index) => text.replaceAll(id, `P${index}`), line);
    this.trace.push(named.replaceAll(this.prefix, "").replaceAll("\n", " ").trimEnd());
  }

  private report(breaches: laws.Breaches) {
    for (const [check, detail] of breaches) {
      if (this.breaches.has(check)) continue;
      this.breaches.set(check, detail);
      this.write(`  BREACH ${check}: ${detail}`);
    }
  }
}
