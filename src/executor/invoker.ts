import { Permit } from "../authorizer/authorize.js";
import type { Allowed, Attempt } from "../authorizer/decision.js";
import type { Owner } from "../plan/owner.js";
import { secretOf, secretPlaceholder } from "../plan/secret-reference.js";
import type { AnyTool, HostCall, Reconciliation, ToolContext, ToolProgress } from "../tools/define-tool.js";
import type { Secrets } from "../tools/secrets.js";
import type { Toolbox } from "../tools/toolbox.js";
import { NothingHappenedError } from "../util/errors.js";
import { copyJson, type Json, type JsonObject } from "../util/json.js";
import {
  asStored,
  failureOf,
  shownMessage,
  successOf,
  TimeoutError,
  type Hidden,
  type ToolResult,
} from "./tool-result.js";
import type { Vault } from "./vault.js";

const DEFAULT_TIMEOUT_MS = 600_000;
const OUTPUT_LINES_KEPT = 20;

/** Whoever waits for a call. */
export interface Caller {
  onProgress?: ((update: ToolProgress) => void) | undefined;
  host?: HostCall | undefined;
}

/** What a handler is told about its call, and how it reaches the run. */
export interface CallSite {
  idempotencyKey: string;
  planId?: string | undefined;
  owner: Owner;
  host?: HostCall | undefined;
  save?: ((data: Json) => Promise<void>) | undefined;
  progress?: ((update: ToolProgress) => void) | undefined;
}

/** An abort signal is slow to make and seldom read, so it is made on demand. */
class CallContext implements ToolContext {
  readonly idempotencyKey: string;
  readonly planId: string | undefined;
  readonly tenant: string | undefined;
  readonly context: JsonObject | undefined;
  content: JsonObject[] | undefined;
  #controller: AbortController | undefined;
  /** The last lines that it printed. A handler that times out has no chance to tell them. */
  #output: string[] | undefined;

  constructor(
    private readonly site: CallSite,
    readonly step: string | undefined,
    readonly isWrite: boolean,
    private readonly hidden: Hidden,
  ) {
    this.idempotencyKey = site.idempotencyKey;
    this.planId = site.planId;
    const { tenant, context } = site.owner;
    this.tenant = tenant;
    this.context = context && (copyJson(context) as JsonObject);
  }

  get host(): HostCall | undefined {
    return this.site.host;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  readonly saveForUndo = async (data: Json): Promise<void> => this.site.save?.(asStored(data));

  readonly progress = ({ progress, total, message, isOutput }: ToolProgress): void => {
    const { masked, secrets } = this.hidden;
    // What spans several lines cannot be recognised, and hidden, in one of them.
    if (isOutput && (masked.size > 0 || secrets.maySpanLines)) return;
    const shown = message && shownMessage(message, this.hidden);
    if (isOutput && shown) this.#output = [...(this.#output ?? []), shown].slice(-OUTPUT_LINES_KEPT);
    this.site.progress?.({ progress, total, message: shown, ...(isOutput && { isOutput }) });
  };

  readonly present = (content: JsonObject[]): void => {
    this.content = content;
  };

  /** Not p-timeout, which captures two stack traces for every call, timely or not. */
  static withTimeout(context: CallContext, work: PromiseLike<unknown>, timeoutMs: number): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        const error = new TimeoutError(
          [`it timed out after ${timeoutMs} ms`, ...(context.#output ?? [])].join("\n"),
        );
        reject(error);
        (context.#controller ??= new AbortController()).abort(error);
      }, timeoutMs);
      void Promise.resolve(work)
        .then(resolve, reject)
        .then(() => clearTimeout(timer));
    });
  }
}

/** The one place where a tool's handlers are entered. */
export class ToolInvoker {
  constructor(
    private readonly toolbox: Toolbox,
    private readonly secrets: Secrets,
    private readonly vault: Vault,
  ) {}

  /** Enters the handler that the permit is for, with the arguments that it holds. A handler's fault is a result. */
  async invoke(permit: Permit, site: CallSite): Promise<ToolResult> {
    Permit.redeem(permit);
    const { attempt, allowed } = permit;
    const { call, placement, masked } = allowed;
    const hidden: Hidden = { masked, secrets: this.secrets, args: call.args };
    const { reversibility } = "record" in attempt ? attempt.record : call;
    const isWrite = reversibility !== "reversible" && !call.tool.fetches;
    const context = new CallContext(site, placement?.step.id, isWrite, hidden);
    try {
      const tool = this.toolbox.definitionOf(call.tool);
      let value = this.#enter(tool, attempt, this.#argsFor(allowed), context, hidden);
      if (typeof (value as PromiseLike<unknown> | undefined)?.then === "function")
        value = await CallContext.withTimeout(
          context,
          value as PromiseLike<unknown>,
          tool.timeoutMs ?? DEFAULT_TIMEOUT_MS,
        );
      if (attempt.kind !== "reconcile") return successOf(value, hidden, context.content);
      const found = value as Reconciliation | undefined;
      if (found?.outcome === "done")
        return found.result === undefined ? DONE_WITHOUT_RESULT : successOf(found.result, hidden);
      return found?.outcome === "not-done" ? NOT_FOUND : CANNOT_TELL;
    } catch (error) {
      if (attempt.kind === "reconcile") return CANNOT_TELL;
      return failureOf(error, isWrite, call.tool, hidden);
    }
  }

  #enter(tool: AnyTool, attempt: Attempt, args: JsonObject, context: ToolContext, hidden: Hidden): unknown {
    if (attempt.kind === "reconcile") return tool.reconcile?.({ args }, context);
    if (attempt.kind !== "undo") return tool.execute(args, context);
    if (!tool.undo) throw new NothingHappenedError(`${tool.name} no longer has an undo`);
    const { omitted, vaulted, saved } = attempt.record;
    const result = omitted === undefined ? (attempt.record.result ?? null) : null;
    const given = { result: this.#reveal(result, vaulted), saved: this.#reveal(saved?.data, saved?.vaulted) };
    // An undo's error may repeat what it was given to put back.
    hidden.args = { args: hidden.args, result: given.result, saved: given.saved ?? null };
    return tool.undo({ args, ...given }, context);
  }

  #reveal<Plain extends Json | undefined>(plain: Plain, vaulted: string | undefined): Plain | Json {
    if (vaulted === undefined) return structuredClone(plain);
    const value = this.vault.decrypt(vaulted);
    if (value !== undefined) return value;
    throw new NothingHappenedError(
      "what it needs is encrypted under another vault.key; undo it where the plan ran",
    );
  }

  /** A copy, so that a handler cannot change what an undo or a retry gets. It holds the secrets that the step names. */
  #argsFor({ call: { tool, args: checked }, placement }: Allowed): JsonObject {
    const args = copyJson(checked) as JsonObject;
    if (!placement?.step.envelope.secrets.length) return args;
    for (const { path, constraint } of placement.step.envelope.leaves) {
      const [argument, name] = [path[0]!, secretOf(constraint)];
      if (
        name === undefined ||
        !tool.sensitive?.[argument]?.includes(name) ||
        args[argument] !== secretPlaceholder(name)
      )
        continue;
      const value = this.secrets.find(name);
      if (value === undefined) throw new NothingHappenedError(`the secret ${name} is not set`);
      args[argument] = value;
    }
    // Until now the schema has seen the call only without its secrets. Its messages could quote one.
    if (!tool.input.transforms && tool.input.parse(args).problems)
      throw new NothingHappenedError("with its secrets in place, the call does not fit the tool's schema");
    return args;
  }
}

const DONE_WITHOUT_RESULT: ToolResult = { status: "done", result: null, omitted: "reconcile gave none" };
const NOT_FOUND: ToolResult = { status: "not-done", error: "the tool found that the call had not happened" };
const CANNOT_TELL: ToolResult = { status: "unknown", error: "the tool cannot tell" };
