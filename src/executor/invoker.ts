import type { ToolContract } from "../plan/tool-contract.js";
import type { AnyTool, Reconciliation, ToolContext, ToolProgress } from "../tools/define-tool.js";
import type { Secrets } from "../tools/secrets.js";
import type { Toolbox } from "../tools/toolbox.js";
import { NothingHappenedError } from "../util/errors.js";
import { copyJson, type Json, type JsonObject } from "../util/json.js";
import { asStored, failureOf, replyOf, TimeoutError, type Reply } from "./tool-result.js";

const DEFAULT_TIMEOUT_MS = 600_000;

/** A call that has been checked and, if it is a write, journalled. */
export interface Pass {
  tool: ToolContract;
  args: JsonObject;
  isWrite: boolean;
  idempotencyKey: string;
  masked: ReadonlySet<string>;
  /** Argument name to the secret that takes the place of its placeholder. */
  secrets?: Record<string, string> | undefined;
  planId?: string | undefined;
  step?: string | undefined;
  save?(this: void, data: Json): Promise<void>;
  progress?(this: void, update: ToolProgress): void;
}

/** An abort signal is slow to make and seldom read, so it is made on demand. */
class CallContext implements ToolContext {
  readonly idempotencyKey: string;
  readonly planId: string | undefined;
  readonly step: string | undefined;
  content: JsonObject[] | undefined;
  #controller: AbortController | undefined;
  readonly #pass: Pass;
  readonly #secrets: Secrets;

  constructor(pass: Pass, secrets: Secrets) {
    this.idempotencyKey = pass.idempotencyKey;
    this.planId = pass.planId;
    this.step = pass.step;
    this.#pass = pass;
    this.#secrets = secrets;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  readonly saveForUndo = async (data: Json): Promise<void> => this.#pass.save?.(asStored(data));

  readonly progress = ({ progress, total, message }: ToolProgress): void =>
    this.#pass.progress?.({ progress, total, message: message && this.#secrets.hideIn(message) });

  readonly present = (content: JsonObject[]): void => {
    this.content = content;
  };

  static abort(context: CallContext, reason: Error): void {
    (context.#controller ??= new AbortController()).abort(reason);
  }
}

function withTimeout(work: PromiseLike<unknown>, timeoutMs: number, context: CallContext): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      const error = new TimeoutError(`it timed out after ${timeoutMs} ms`);
      reject(error);
      CallContext.abort(context, error);
    }, timeoutMs);
    const settle = (finish: (value: unknown) => void) => (value: unknown) => {
      clearTimeout(timer);
      finish(value);
    };
    work.then(settle(resolve), settle(reject));
  });
}

/** The one place where a tool's handlers are called. */
export class ToolInvoker {
  readonly #toolbox: Toolbox;
  readonly #secrets: Secrets;

  constructor(toolbox: Toolbox, secrets: Secrets) {
    this.#toolbox = toolbox;
    this.#secrets = secrets;
  }

  execute(pass: Pass): Promise<Reply> {
    return this.#reply(pass, (tool, args, context) => tool.execute(args, context));
  }

  undo(pass: Pass, result: Json, saved: Json | undefined): Promise<Reply> {
    return this.#reply(pass, (tool, args, context) => {
      if (!tool.undo) throw new NothingHappenedError(`${tool.name} no longer has an undo`);
      return tool.undo({ args, result: structuredClone(result), saved: structuredClone(saved) }, context);
    });
  }

  /** Undefined when the tool has no way to tell, or cannot tell now. */
  async reconcile(pass: Pass): Promise<Reply | undefined> {
    const context = new CallContext({ ...pass, save: undefined }, this.#secrets);
    const found = (await this.#invoke(pass, context, (tool, args) =>
      tool.reconcile?.({ args }, context),
    ).catch(() => undefined)) as Reconciliation | undefined;
    if (found?.outcome === "done") return replyOf(found.result, pass.masked, this.#secrets);
    return found?.outcome === "not-done"
      ? { status: "not-done", error: "the tool found that the call had not happened" }
      : undefined;
  }

  async #reply(
    pass: Pass,
    handle: (tool: AnyTool, args: JsonObject, context: ToolContext) => unknown,
  ): Promise<Reply> {
    const context = new CallContext(pass, this.#secrets);
    try {
      return replyOf(await this.#invoke(pass, context, handle), pass.masked, this.#secrets, context.content);
    } catch (error) {
      return failureOf(error, pass.isWrite, pass.masked, this.#secrets);
    }
  }

  async #invoke(
    pass: Pass,
    context: CallContext,
    handle: (tool: AnyTool, args: JsonObject, context: ToolContext) => unknown,
  ): Promise<unknown> {
    const tool = this.#toolbox.definitionOf(pass.tool);
    // The handler gets a copy, so that it cannot change what undo or a retry will be given.
    const args = copyJson(pass.args) as JsonObject;
    for (const [argument, name] of pass.secrets ? Object.entries(pass.secrets) : []) {
      const value = this.#secrets.find(name);
      if (value === undefined) throw new NothingHappenedError(`the secret ${name} is not set`);
      args[argument] = value;
    }
    // Until now the schema has seen the call only without its secrets. Its messages could quote one.
    if (pass.secrets && !pass.tool.input.transforms && pass.tool.input.parse(args).problems) {
      throw new NothingHappenedError("with its secrets in place, the call does not fit the tool's schema");
    }
    const returned = handle(tool, args, context);
    const isPending = typeof (returned as PromiseLike<unknown> | undefined)?.then === "function";
    return isPending
      ? await withTimeout(returned as PromiseLike<unknown>, tool.timeoutMs ?? DEFAULT_TIMEOUT_MS, context)
      : returned;
  }
}
