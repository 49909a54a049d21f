// Plays one history through the public API, and shows the laws everything that comes back.
import { callsOfAgent } from "./agent.js";
import { edited, planDocument, scopeDocument } from "./document.js";
import { type Event, type History, type Plan } from "./history.js";
import { type Host, signer } from "./host.js";
import * as accounts from "./law-accounts.js";
import * as bound from "./law-bound.js";
import * as cleanUp from "./law-clean-up.js";
import { type Breaches, Ledger } from "./ledger.js";
import { guardedFunctions, product, supports } from "./product.js";
import { type Attempt, isWrite, nameOf, PHONE, World } from "./world.js";

const PAST_EXPIRY = 25 * 3_600_000;

export class Driver {
  /** The first breach of each check. */
  readonly breaches = new Map<string, string>();
  /** What happened, for a reader. */
  readonly trace: string[] = [];
  /** The kinds of things that happened, for the test of reach. */
  readonly reached = new Set<string>();
  private readonly world: World;
  private readonly ledger: Ledger;
  /** The latest revision, signed or not. */
  private draft: Plan;
  private id = "";
  private outcome;
  private guard;
  private cancelsAsked = 0;
  private isCancelled = false;
  private lateDrives = 0;
  /** An answer may set off calls before it returns. The first of them shows that it was accepted. */
  private noteAnswer?: () => void;

  constructor(
    private readonly host: Host,
    private readonly history: History,
  ) {
    this.world = new World(history.faults, {
      send: (attempt) => this.onSend(attempt),
      cancel: () => this.tolerate(() => this.cancel("cancel during a call")),
      expire: () => this.expire("expire during a call"),
      crash: () => host.freezeDisk(),
    });
    this.ledger = new Ledger(history, this.world);
    this.draft = history.plan;
  }

  private get api() {
    return this.host.orchestrator;
  }

  async play() {
    await this.host.begin(this.history, this.world);
    await this.tolerate(() => this.submit());
    if (this.id) {
      for (const event of this.history.events) await this.turn(() => this.perform(event));
      if (this.guard) await this.turn(() => this.letGo());
      await this.checkRecords();
    }
    for (const { id, revokedAt } of this.ledger.scopes)
      if (revokedAt === undefined) await this.api.revokeScope(id);
    await this.host.end();
    return this;
  }

  private async submit() {
    const { scopes = [], plan, tight } = this.history;
    const agent = tight ? "tight" : "free";
    for (const [index, scope] of scopes.entries()) {
      const { id, digest } = await this.api.requestScope(scopeDocument(scope, index), { agent });
      await this.api.approve(id, { digest, signer });
      this.ledger.scopes.push({ ...scope, id });
    }
    this.outcome = await this.api.submit(planDocument(plan), {
      agent,
      params: { rows: plan.rows, number: PHONE },
    });
    this.id = this.outcome.id;
    this.note("submit");
    if (this.outcome.approvedBy === "scope") this.note("approved by scope");
  }

  private async turn(act: () => Promise<unknown>) {
    const lines = this.trace.length;
    const returned = await this.tolerate(act);
    if (this.trace.length === lines) return;
    if (this.world.crash) {
      this.guard = undefined;
      await this.host.restart();
      this.world.restart();
      this.note("crash");
      // A dead process cannot say what became of its calls. The next run finds them.
      this.lateDrives = 0;
      return this.turn(() => this.perform({ do: "run" }));
    }
    this.ledger.isStopped ||= this.isCancelled;
    const outcome = (this.outcome = returned?.kind === "plan" ? returned : await this.api.show(this.id));
    const { status, request, standing } = outcome;
    this.trace.push(
      `  = ${[status, standing, request?.type, ...(request?.divergences ?? []).map((each) => `[${each.step}: ${each.message}]`)].filter(Boolean).join(" ")}`,
    );
    for (const kind of [status, standing, ...(request?.divergences ?? []).map(({ kind }) => `halt ${kind}`)])
      this.reached.add(kind);
    this.report(accounts.checkOutcome(this.ledger, outcome));
    this.report(bound.checkRequest(this.ledger, request));
    this.report(bound.checkCompleted(this.ledger, outcome, supports.accounts));
    // An agent that still holds the run has not ended it.
    if (this.guard) return;
    const inbox = request ? await this.api.list({ waiting: true, kind: "plan", limit: 1 }) : [];
    this.report(cleanUp.checkCleanUp(this.ledger, outcome, inbox[0]?.id === this.id));
  }

  private async perform(event: Event) {
    // One try to drive a plan that is over is enough, and the rest would only cost time.
    const isDrive = ["agent", "run", "run_plan"].includes(event.do);
    if (isDrive && cleanUp.ENDINGS.includes(this.outcome.status) && this.lateDrives++ > 0) return;
    if (event.do === "agent") return this.actAsAgent(event);
    if (event.do === "answer") return this.answer(event);
    if (event.do === "cancel") return this.cancel("cancel");
    if (event.do === "revoke") return this.revoke();
    if (event.do === "expire") return this.expire("expire");
    await this.letGo();
    if (event.do === "undo") return this.undo();
    this.note(event.do === "run" && event.continueOnError ? "run past errors" : event.do);
    this.ledger.wentPastErrors ||= event.do === "run" && event.continueOnError === true;
    if (event.do === "run") return this.api.run(this.id, { continueOnError: event.continueOnError });
    const agent = await guardedFunctions(this.api, { plan: this.id });
    const text = await agent.functions.find(({ name }) => name === "run_plan").execute({});
    if (!this.world.crash) this.report(accounts.checkRunPlan(this.ledger, text));
  }

  private async actAsAgent(event: Event) {
    const calls = callsOfAgent(this.ledger, event);
    if (event.asText) await this.letGo();
    const agent = event.asText
      ? await guardedFunctions(this.api, { plan: this.id })
      : (this.guard ??= await this.api.attach(this.id));
    this.note(event.asText ? "agent by text" : "agent");
    const ask = async ({ tool, args }) => {
      const answer = event.asText
        ? await agent.functions.find(({ name }) => name === tool).execute(args)
        : await agent.call(tool, args);
      const text = event.asText ? answer : `${answer.message ?? ""} ${JSON.stringify(answer.result) ?? ""}`;
      const isOk = event.asText ? text.startsWith('{"') : answer.status === "ok";
      this.note(
        `told ${answer.status ?? "text"}`,
        `${nameOf({ tool, args })} ${isOk ? "" : text.slice(0, 100)}`,
      );
      if (!this.world.crash)
        this.report(accounts.checkAnswer(this.ledger, nameOf({ tool, args }), text, isOk));
      return answer.status === "halted" || /run is halted/.test(text);
    };
    if (event.parallel && calls.length > 1) {
      this.note("parallel calls");
      const settled = await Promise.allSettled(calls.map(ask));
      for (const each of settled) if (each.status === "rejected") throw each.reason;
    } else for (const call of calls) if (await ask(call)) break;
    // These functions have no way to let go but to finish.
    if (event.end === "finish" || event.asText) {
      this.note("finish");
      this.guard = undefined;
      this.ledger.isFinishedByAgent = (await agent.finish()).status === "failed";
    } else if (event.end === "close") await this.letGo();
  }

  private async letGo() {
    const { guard } = this;
    this.guard = undefined;
    if (guard) this.note("close");
    await guard?.close();
  }

  private async answer(event: Event) {
    const { api, id, ledger } = this;
    const { request, status, reason } = this.outcome;
    if (!request) return;
    const { type, digest, divergences } = request;
    if (event.say === "reject") {
      const { answers } = await api.review(id);
      const isWarned = answers.some(({ action, text }) => action === "reject" && text.includes("WITHOUT"));
      return this.decide(
        `reject ${type}`,
        () => api.reject(id, { reason: "no", digest }),
        () => {
          ledger.hasGivenUpCleanUp ||= isWarned;
          ledger.isStopped ||= type !== "undo";
          ledger.waive(divergences);
        },
      );
    }
    if (type === "undo") return this.undo(digest);
    if (event.edit && ["plan", "amendment"].includes(type)) {
      const { plan, document } = edited(this.draft, event.edit, await api.document(id));
      const name = this.world.attempts.length > 0 ? "edit a started plan" : "edit";
      return this.decide(
        name,
        () => api.edit(id, document, { digest }),
        () => (this.draft = plan),
      );
    }
    // Histories share a store, and the calls of one may equal those of another.
    const repeats = type === "plan" && { repeats: "send" };
    const skip = event.say === "skip" && type === "amendment";
    const review = await api.review(id, { skip, ...repeats });
    const sign = (name: string, send: () => Promise<unknown>, note: () => void) =>
      this.decide(name, send, () => {
        this.trace.push(`  signed: ${review.headline.join(" ")}`);
        ledger.sign(review);
        note();
      });
    if (skip)
      return sign(
        "skip",
        () => api.reject(id, { skip, reason: "no", digest, signer }),
        () => ledger.skip(divergences),
      );
    if (type !== "outcome") {
      return sign(
        `approve ${type}`,
        () => api.approve(id, { digest, signer, ...repeats }),
        () => {
          if (type === "cleanup") ledger.waive(divergences);
          if (type === "plan") ledger.approvePlan(this.draft);
          if (type === "amendment") ledger.approveAmendment(review, divergences);
        },
      );
    }
    const action = event.resolve ?? "done";
    const answered = event.firstOnly || event.result ? divergences.slice(0, 1) : divergences;
    const isBad = event.result === "bad";
    const result =
      action === "done" && event.result ? this.world.resultOf(answered[0].args.ref, !isBad) : undefined;
    const call = answered.length < divergences.length ? answered[0].call : undefined;
    return sign(
      `resolve ${action}`,
      () => api.resolve(id, { action, result, call, digest, signer }),
      () => {
        for (const each of answered) {
          // Once the plan has stopped, only its rollback and clean-up can miss a result, and law 11 sees to that.
          if (action === "done" && !result && !cleanUp.ENDINGS.includes(status) && reason === undefined)
            this.report(bound.checkResultGiven(ledger, each));
          ledger.resolve(each, action, isBad);
        }
      },
    );
  }

  private async decide(name: string, send: () => Promise<unknown>, note: () => void) {
    this.trace.push(name);
    this.noteAnswer = () => {
      this.noteAnswer = undefined;
      this.reached.add(name);
      note();
    };
    try {
      const outcome = await send();
      this.noteAnswer?.();
      return outcome;
    } catch (error) {
      this.reached.add(`refusal to ${name}`);
      throw error;
    } finally {
      this.noteAnswer = undefined;
    }
  }

  private async cancel(name: string) {
    this.note(name);
    // A second cancel stops the clean-up too.
    this.ledger.hasGivenUpCleanUp ||= this.cancelsAsked++ > 0;
    const outcome = await this.api.cancel(this.id);
    this.isCancelled = true;
    return outcome;
  }

  private expire(name: string) {
    this.note(name);
    this.host.now += PAST_EXPIRY;
    this.ledger.isExpired = this.outcome.approvedBy === "signature";
  }

  private async revoke() {
    const scope = this.ledger.scopes.find(({ revokedAt }) => revokedAt === undefined);
    if (!scope) return;
    this.note("revoke");
    await this.api.revokeScope(scope.id);
    scope.revokedAt = this.world.attempts.length;
  }

  private async undo(digest?: string) {
    this.note(digest ? "approve undo" : "undo");
    const before = this.world.undos.length;
    // It cancels a run that is still open.
    this.cancelsAsked ||= 1;
    const outcome = await this.api.undo(this.id, digest ? { digest, signer } : {});
    for (const { name, isDone } of this.world.undos.slice(before))
      this.note(isDone ? "reversed" : "undo failed", name);
    if (!this.world.crash) this.report(cleanUp.checkUndo(this.ledger, outcome, before));
  }

  private async checkRecords() {
    const { api, ledger } = this;
    this.report(accounts.checkLog(ledger, await api.log(this.id)));
    this.report(accounts.checkOutcome(ledger, await api.show(this.id)));
    const [listed] = await api.list({ kind: "plan", limit: 1 });
    this.report(accounts.checkCounts(ledger, listed, "list"));
    let used = 0;
    for (const { id } of ledger.scopes) used += (await api.show(id)).usage[0].calls.used;
    this.report(bound.checkScopeUse(ledger, used));
  }

  private onSend(attempt: Attempt) {
    const { ledger } = this;
    this.noteAnswer?.();
    this.trace.push(`  > ${attempt.name} ${attempt.answer}`);
    if (isWrite(attempt)) {
      this.reached
        .add(`write ${attempt.answer}`)
        .add(attempt.tool)
        .add(ledger.slotOf(attempt)?.part ?? "extra call");
      this.report(bound.checkWrite(ledger, attempt));
      this.report(bound.checkScopes(ledger, attempt));
      this.report(cleanUp.checkRollbackStart(ledger, attempt));
    }
    ledger.noteSend(attempt);
  }

  /** Events come in any order, so many are refused. Any other error is a breach. */
  private async tolerate(act) {
    try {
      return await act();
    } catch (error) {
      const isRefusal = error instanceof product.InputError || error instanceof product.RefusedError;
      if (isRefusal) this.trace.push(`  refused: ${(error as Error).message.slice(0, 200)}`);
      else this.report([["unexpected-error", String((error as Error).stack)]]);
    }
  }

  private note(kind: string, detail = "") {
    this.reached.add(kind);
    this.trace.push(`${kind} ${detail}`.replaceAll("\n", " ").trim());
  }

  private report(breaches: Breaches) {
    for (const [check, detail] of breaches) {
      if (this.breaches.has(check)) continue;
      this.breaches.set(check, detail);
      this.trace.push(`  BREACH ${check}: ${detail}`);
    }
  }
}
