import { isObject, type Orchestrator } from "../../internal.js";
import type { AskedCall } from "../task/agent-plans.js";
import { Batcher } from "../task/batcher.js";
import { AMEND, isPlanFunction, PROPOSE, RUN, STATUS } from "../task/function-specs.js";
import { refusal, type AgentReply } from "../task/reply.js";
import type { Task } from "../task/task.js";
import { addsKnownSteps, keptFrom, makesCalls, optionsOf, type SdkCall } from "./sdk-call.js";

const DEBOUNCE_MS = 10;

interface Question {
  call: SdkCall;
  answer(this: void, waits: Promise<boolean>): void;
}

/** Answers an SDK's `needsApproval`. It may store a plan, raise a request and read, and it makes no write. */
export class ApprovalCheck {
  /** The answers to plans that were handed in during a check, until the SDK runs their calls. */
  readonly #replies = new Map<string, AgentReply>();
  readonly #batcher = new Batcher<Question>(DEBOUNCE_MS, (questions) => {
    const waiting = this.#waitingIn(questions.map(({ call }) => call));
    for (const { call, answer } of questions) answer(waiting.then((calls) => calls.includes(call)));
  });

  constructor(
    private readonly orchestrator: Orchestrator,
    private readonly task: Task,
  ) {}

  /** Calls that are asked about together make one request. */
  needsPerson(call: SdkCall): Promise<boolean> {
    return new Promise((answer) => this.#batcher.add({ call, answer }));
  }

  takeReply({ key }: SdkCall): AgentReply | undefined {
    const reply = this.#replies.get(key);
    this.#replies.delete(key);
    return reply;
  }

  async #waitingIn(turn: readonly SdkCall[]): Promise<SdkCall[]> {
    for (const second of turn.filter(({ name }) => name === PROPOSE).slice(1))
      this.#replies.set(second.key, refusal("Propose one plan at a time."));
    const waiting: SdkCall[] = [];
    const asked = new Map<AskedCall, SdkCall>();
    // Plans come first, since the turn's other calls are checked against them.
    for (const call of turn.filter(({ key }) => !this.#replies.has(key))) {
      if (await this.#planWaits(call)) waiting.push(call);
      for (const each of await this.#toolCallsOf(call)) asked.set(each, call);
    }
    const held = await this.task.ask([...asked.keys()]);
    return [...waiting, ...held.map((each) => asked.get(each)!)];
  }

  async #toolCallsOf(call: SdkCall): Promise<AskedCall[]> {
    const { name, args, key } = call;
    const options = optionsOf(call);
    if (!isPlanFunction(name)) return [{ tool: name, args, options }];
    if (name !== AMEND || !makesCalls(name, args)) return [];
    const { delegated } = await this.task.call(name, args, { ...options, delegates: true });
    return (delegated?.calls ?? []).map((each, index) => ({
      ...each,
      options: { ...options, key: `${key}/${index}`, reason: delegated!.reason },
    }));
  }

  async #planWaits(call: SdkCall): Promise<boolean> {
    const { task } = this;
    const { name, args } = call;
    if (name === STATUS) return isObject(args) && Number(args.waitSeconds) > 0 && task.staysWaiting();
    if (name === RUN) return this.#readAhead(call).then(() => task.staysWaiting());
    if (name !== PROPOSE && (name !== AMEND || makesCalls(name, args))) return false;
    // A new plan ends the last one, whose clean-up would then run.
    const mustWait = name === PROPOSE && (await task.mayWriteUnprompted());
    if (mustWait || (await addsKnownSteps(this.orchestrator, task, call))) return task.staysWaiting();
    const reply = await task.call(name, args, optionsOf(call));
    if (!reply.pause) this.#replies.set(call.key, reply);
    return reply.pause !== undefined;
  }

  /** Makes the reads that come before the plan's next write, since their results may show that it will halt. */
  async #readAhead(call: SdkCall): Promise<void> {
    const { task } = this;
    const isRead = async ({ tool }: { tool: string }): Promise<boolean> => {
      const contract = (await task.tools()).find(({ name }) => name === tool);
      return (
        contract?.reversibility === "reversible" && !contract.escalates && !keptFrom(call).includes(tool)
      );
    };
    for (;;) {
      const [next] = await task.nextCalls();
      if (!next || !call.hidden || !(await isRead(next)) || (await task.mayWriteUnprompted())) return;
      const { status } = await task.call(next.tool, next.args, {
        host: call.host,
        isDue: true,
        mayRead: () => false,
      });
      if (status !== "ok") return;
    }
  }
}
