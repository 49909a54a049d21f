import { dirname, resolve } from "node:path";
import type { Deps } from "../deps.js";
import { withFields } from "../plan/schema-problems.js";
import { readSource } from "../plan/source-file.js";
import { wholeRequest } from "../state/request.js";
import { ScopeState } from "../state/scope-state.js";
import {
  documentContext,
  invalid,
  parseActor,
  resolveSource,
  secretProblems,
  sourceOf,
  type DocumentInput,
} from "./documents.js";
import { requesterOf, type OwnerOptions } from "./ownership.js";
import { parseScope, resolveScope } from "./resolve-scope.js";

/** A scope with a `context` covers only the plans whose own has those values. */
export type ScopeOptions = OwnerOptions & { agent?: string | undefined };

/** Stores a scope, to be signed like a plan. Its `runbook` is found from the scope's own file. */
export async function requestScope(
  deps: Deps,
  input: DocumentInput,
  options: ScopeOptions,
): Promise<ScopeState> {
  const source = await sourceOf(input);
  const [actor, requester] = [parseActor(deps, options), requesterOf(deps, options)];
  let context = await documentContext(deps, actor, source);
  const { document, problems } = parseScope(source.value, context.now);
  problems.push(...secretProblems(deps, document));
  const folder = source.file === undefined ? deps.baseDir : dirname(source.file);
  const file =
    document?.runbook === undefined ? undefined : await readSource(resolve(folder, document.runbook));
  if (file) context = await documentContext(deps, actor, file);
  const runbook = file && resolveSource(deps, file, { ...context, withoutParams: true }).resolved.document;
  const resolved = document && resolveScope(document, runbook, context, problems);
  if (!resolved) throw invalid(deps, "scope", source, withFields(problems));

  const state = ScopeState.empty(deps.journal.id, deps.newId());
  await deps.journal.create(state, undefined, (transaction) => {
    transaction.append(state, { type: "submitted", sealed: resolved, requester });
    const request = { ...wholeRequest(state), expiresAt: transaction.now + deps.requestMs };
    transaction.append(state, { type: "requested", request });
  });
  return state;
}
