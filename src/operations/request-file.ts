import { z } from "zod/v4";
import {
  addSignature,
  nothingWaits,
  requestRate,
  signAnswer,
  type SigningDeps,
} from "../approvals/decide.js";
import { checkDigest, withChoice } from "../approvals/reviewed-digest.js";
import { Keyring } from "../approvals/keys.js";
import { approverSchema, quorumSchema, Trust } from "../approvals/trust.js";
import { historyOf } from "../audit/history.js";
import type { Deps } from "../deps.js";
import { problemsOf, withFields } from "../plan/schema-problems.js";
import { budgetSchema } from "../policy/budget.js";
import type { ReviewContext } from "../review/context.js";
import type { Review } from "../review/review.js";
import { emptyState, findHead, type AnyState } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import type { Request } from "../state/request.js";
import { digestOfShown } from "../state/shown.js";
import { signatureSchema, type Answer } from "../state/statement.js";
import { durationMs } from "../util/duration.js";
import { InputError, RefusedError } from "../util/errors.js";
import { jsonEqual } from "../util/json.js";
import { cleanUpIfStopped, copyResult, currentState, type ResolveOptions } from "./answers.js";
import { shownWithoutReads, storeShown } from "./shown.js";

/** A file cannot make a signature last longer than this unless the signer says so. */
const LONGEST_DEFAULT_MS = durationMs("24h");

const requestFileSchema = z.strictObject({
  format: z.literal("asplanned request 1"),
  store: z.string(),
  id: z.string(),
  kind: z.enum(["plan", "scope"]),
  digest: z.string(),
  /** The digest that also covers the calls that other plans have sent, if there are any. */
  preview: z.string().optional(),
  /**
   * The exporter's settings, so that the review can say who else must sign. The import checks against its own
   * configuration.
   */
  approvers: z.array(approverSchema).optional(),
  quorum: z.array(quorumSchema),
  approvalMs: z.int().min(1),
  budget: budgetSchema.optional(),
  requests: z.strictObject({ lastHour: z.int(), perHour: z.int() }),
  journal: z.array(z.strictObject({ seq: z.int(), body: z.string(), hash: z.string() })).min(1),
});

const signatureFileSchema = z.strictObject({
  format: z.literal("asplanned signature 1"),
  signature: signatureSchema,
  /** Only in the files of version 0.1.0. */
  reason: z.string().optional(),
  readMs: z.number().min(0).optional(),
});

/** All that is needed to review and sign a request on another machine. */
export type RequestFile = z.infer<typeof requestFileSchema>;
export type SignatureFile = z.infer<typeof signatureFileSchema>;

export interface RemoteSignOptions extends Omit<ResolveOptions, "action"> {
  /** Default `approve`. */
  action?: Answer["action"];
  /** With `skip`: why, for the agent. */
  reason?: string;
}

function parseFile<T>(schema: z.ZodType<T>, file: unknown, what: string): T {
  const { data, error } = schema.safeParse(file);
  if (!error) return data;
  const isOtherFile = error.issues.some(({ path }) => path.length === 0 || path[0] === "format");
  throw new InputError(
    `That is not a file from \`asplanned request ${what}\`${isOtherFile ? "." : ""}`,
    isOtherFile ? [] : withFields(problemsOf(error, file)),
  );
}

function waitingRequest(state: AnyState, now: number): Request {
  const request = state.requestAt(now);
  if (request) return request;
  throw nothingWaits(state, now);
}

function hasCalls({ calls, plan }: PlanState): boolean {
  return [...plan.steps.keys()].some((id) => calls.stepStates.of(id).started);
}

/** The open request with the whole journal behind it, results included. */
export async function exportRequest(deps: Deps, id: string): Promise<RequestFile> {
  const current = await currentState(deps, id);
  const waits = current.kind === "plan" && current.requestAt(deps.clock())?.type === "plan";
  const shown = waits ? await storeShown(deps, current, await shownWithoutReads(deps, current)) : undefined;
  const { state, events } = historyOf(deps, await findHead(deps, id));
  const journal: RequestFile["journal"] = [];
  for await (const { entry } of events) journal.push(entry);
  deps.trust.verify(state);
  const { digest } = waitingRequest(state, deps.clock());
  const { kind, storeId: store } = state;
  return {
    format: "asplanned request 1",
    store,
    id,
    kind,
    digest,
    ...(shown && { preview: shown.digest }),
    approvers: structuredClone(deps.config.approvers),
    quorum: structuredClone(deps.config.quorum ?? []),
    approvalMs: deps.approvalMs,
    budget: structuredClone(deps.agents.find(({ name }) => name === state.resolved.agent.name)?.budget),
    requests: await requestRate(deps, state),
    journal,
  };
}

/** An exported request, on a machine that has no store, no tools and no configuration. */
export class ExportedRequest {
  readonly request: Request;
  readonly #state: AnyState;
  readonly #deps: SigningDeps;
  readonly #clock: () => number;
  readonly #exporter: Pick<ReviewContext, "budget" | "requests" | "shown">;

  /** Replays the journal, so that the digest is computed from what will be shown. Throws RefusedError if it was changed. */
  constructor(
    file: unknown,
    { keyring = new Keyring(), clock = Date.now }: { keyring?: Keyring; clock?: () => number } = {},
  ) {
    const { store, digest, preview, journal, approvers, quorum, approvalMs, budget, requests, ...head } =
      parseFile(requestFileSchema, file, "export");
    const state = (this.#state = emptyState(store, head));
    for (const entry of journal) state.follow(entry);
    if (state.request?.digest !== digest)
      throw state.tampered("it does not end in the request that the file names");
    // A plan's digest does not cover its history, so invented calls could make its steps look finished.
    if (state.kind === "plan" && state.request.type === "plan" && state.revision === 1 && hasCalls(state))
      throw state.tampered("it has calls, and was never approved");
    this.request = structuredClone(waitingRequest(state, clock()));
    const trust = new Trust(approvers, quorum, keyring, clock);
    if (approvers) trust.verify(state);
    this.#deps = { keyring, trust, approvalMs: Math.min(approvalMs, LONGEST_DEFAULT_MS) };
    this.#clock = clock;
    const content = preview !== undefined && state.kind === "plan" ? state.previews.get(preview) : undefined;
    if (
      preview !== undefined &&
      (!content ||
        digestOfShown(digest, content) !== preview ||
        Object.keys(content).some((part) => part !== "repeats"))
    )
      throw state.tampered("it does not hold the repeats that the file names");
    this.#exporter = { budget, requests, shown: content && { digest: preview!, content } };
  }

  get id(): string {
    return this.#state.id;
  }

  /** What `Orchestrator.review` gave when it was exported. */
  async review(options: Pick<ReviewContext, "skip" | "allRows" | "repeats"> = {}): Promise<Review> {
    const { reviewOf } = await import("../review/review-of.js");
    const { trust, approvalMs } = this.#deps;
    const { skip, allRows, repeats } = options;
    return reviewOf(this.#state, {
      ...this.#exporter,
      now: this.#clock(),
      trust,
      approvalMs,
      skip,
      allRows,
      repeats,
    });
  }

  async sign(options: RemoteSignOptions): Promise<SignatureFile> {
    const { action = "approve", call, result, reason, readMs } = options;
    if (result !== undefined && action !== "done") throw new InputError("A result goes only with done.");
    if (action === "skip" && this.request.type === "amendment" && !reason?.trim())
      throw new InputError("Skipping calls needs a reason, which reaches the agent.");
    const answer: Answer = { action, ...(call !== undefined && { call }) };
    if (result !== undefined) answer.result = copyResult(result);
    checkDigest(this.#state, options.digest);
    const digest = this.#exporter.shown?.digest ?? this.request.digest;
    const signature = await signAnswer(
      this.#deps,
      this.#state,
      answer,
      { ...withChoice(this.#state, answer, options), digest },
      this.#clock(),
      action === "skip" ? reason : undefined,
    );
    return { format: "asplanned signature 1", signature, readMs };
  }
}

/** Records a signature that was made elsewhere. It counts only if this configuration trusts its key. */
export async function importSignature(deps: Deps, file: unknown): Promise<AnyState> {
  const { signature, reason, readMs } = parseFile(signatureFileSchema, file, "sign");
  const { store, id, answer } = signature.statement;
  if (store !== deps.journal.id)
    throw new RefusedError(
      "signature",
      `The signature is for store ${store}, and this is store ${deps.journal.id}.`,
    );
  const state = await currentState(deps, id);
  const tool = state.request?.divergences.find(({ call }) => call === (answer.call ?? call))?.tool;
  if (answer.result !== undefined && tool !== undefined) {
    // Masking a signed result would invalidate the signature, so a result that needs masking is refused.
    const masked = deps.maskOf(tool, state.resolved.tools).value(answer.result);
    if (!jsonEqual(deps.secrets.hide(masked), answer.result))
      throw new InputError(
        "The signed result holds a masked field or a secret, which may not be stored. Sign it again without.",
      );
  }
  await addSignature(deps, state, signature, { unsignedReason: reason, readMs });
  return cleanUpIfStopped(deps, state);
}
