import { dirname, resolve } from "node:path";
import { sealScope } from "./resolve-scope.js";
import { ScopeState } from "../state/scope-state.js";
import { readSource } from "../plan/source-file.js";
import { invalid, seal, sealContext, secretProblems, sourceOf, type DocumentInput } from "./documents.js";
import type { Services } from "../deps.js";

/** Stores a scope, to be signed like a plan. Its `runbook` is found from the scope's own file. */
export async function requestScope(
  services: Services,
  input: DocumentInput,
  agent: string | undefined,
): Promise<ScopeState> {
  const source = await sourceOf(input);
  const context = await sealContext(services, services.chooseAgent(agent));
  const { sealed, problems } = sealScope(source.value, context, services.clock());
  problems.push(...secretProblems(services, sealed?.document));
  if (!sealed || problems.length > 0) throw invalid(services, "scope", source, problems);

  const { runbook } = sealed.document;
  if (runbook !== undefined) {
    const file = resolve(source.file === undefined ? services.baseDir : dirname(source.file), runbook);
    sealed.runbook = seal(services, await readSource(file), {
      ...context,
      withoutParams: true,
    }).sealed.document;
  }
  const state = new ScopeState(services.journal.id, services.newId());
  await services.journal.create(state, undefined, (transaction) => {
    transaction.append(state, { type: "submitted", sealed, requester: services.trust.localRequester() });
    const request = {
      type: "scope" as const,
      digest: state.digest,
      divergences: [],
      patch: [],
      expiresAt: transaction.now + services.requestMs,
    };
    transaction.append(state, { type: "requested", request });
  });
  return state;
}
