import type { Deps } from "../deps.js";
import type { Stopper } from "../state/events.js";
import type { AnyState } from "../state/load.js";
import type { PlanState } from "../state/plan-state.js";
import { RefusedError } from "../util/errors.js";
import { enqueueIfRunnable } from "./decide.js";
import { raiseRequest } from "./request.js";
import { checkDigest } from "./reviewed-digest.js";
import { signatoryOf, type SignerOptions } from "./signatory.js";
import { isAuthentic, signStatement } from "./signature.js";

export interface StopOptions extends SignerOptions {
  reason?: string | undefined;
  /** Refuses unless this is what waits. */
  digest?: string | undefined;
}

/** Only a key that vouches can name a user, so that stop is signed. */
async function stopperOf(
  deps: Deps,
  state: AnyState,
  reason: string,
  options: SignerOptions,
): Promise<Stopper & { by: string }> {
  const { trust } = deps;
  if (options.as === undefined)
    return { by: (trust.approverOf(options.signer?.publicKey) ?? trust.localRequester()).name };
  const { signer, signatory } = signatoryOf(deps, state, options);
  trust.checkTrusted(signatory);
  const signature = await signStatement({ ...signatory, store: state.storeId, id: state.id, reason }, signer);
  if (!isAuthentic(signature)) throw new RefusedError("signature", "The signature is not valid.");
  return { by: signatory.as!.name, signature };
}

export function asksAboutCompensation(state: PlanState): boolean {
  const { request } = state;
  return (
    request?.type === "amendment" && request.divergences.every((each) => state.heldUpBy(each).length > 0)
  );
}

/** A no to calls of the rollback or clean-up drops only those calls, and one to a call in doubt drops none. Any other second stop ends both. */
export function keepsCleanUp(state: PlanState, status: "rejected" | "cancelled"): boolean {
  const { stopping, request } = state;
  if (!stopping || state.isFirstCancel(status)) return true;
  if (asksAboutCompensation(state)) return true;
  if (request?.type === "outcome" && status === "rejected") return true;
  return request?.type !== "cleanup" && stopping.by === undefined;
}

/** Stops a plan or scope. Anyone who can reach the store may, since it never makes a call possible that was not approved. */
export async function stop(
  deps: Deps,
  state: AnyState,
  status: "rejected" | "cancelled",
  why: string,
  options: StopOptions = {},
): Promise<void> {
  const reason = deps.secrets.hideIn(why);
  const { digest } = options;
  const stopper = await stopperOf(deps, state, reason, options);
  await deps.journal.commit([state], (transaction) => {
    const current = state.statusAt(transaction.now);
    if (digest !== undefined) checkDigest(state, digest);
    const refusable = status === "rejected" ? ["undo", "cleanup"] : ["undo"];
    if (state.kind === "plan" && state.ended && refusable.includes(state.request?.type ?? "")) {
      const { status, reason: earlier } = state.ended;
      const refusal = `${state.request!.type === "undo" ? "undo" : "clean-up"} refused: ${reason}`;
      return transaction.append(state, {
        type: "ended",
        status,
        reason: earlier ? `${earlier}; ${refusal}` : refusal,
        ...stopper,
      });
    }
    if (state.ended) throw new RefusedError("state", `The ${state.kind} ${state.id} is already ${current}.`);
    if (state.kind === "scope") {
      const ending = current === "pending" ? "rejected" : "revoked";
      return transaction.append(state, { type: "ended", status: ending, ...stopper, reason });
    }

    const end = {
      status: state.stopping?.status === "cancelled" ? "cancelled" : status,
      reason,
      ...stopper,
    } as const;
    const refusesCalls = (status === "rejected" && asksAboutCompensation(state)) || undefined;
    const wasRenewal = state.isRenewed;
    const goesOn = keepsCleanUp(state, status) && state.mayOweCleanUp;
    transaction.append(
      state,
      goesOn ? { type: "stopping", ...end, refusesCalls } : { type: "ended", ...end },
    );
    // A renewal, or a signed retry that will now never be sent, had closed the request about a call in doubt.
    if (wasRenewal || (!goesOn && !state.request)) raiseRequest(transaction, state, { divergences: [] });
    enqueueIfRunnable(transaction, deps, state);
  });
}
