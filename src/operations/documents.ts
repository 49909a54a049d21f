import type { Deps } from "../deps.js";
import { PHASES, type PlanDocument, type Written } from "../plan/document.js";
import { ownerOf, type Owner } from "../plan/owner.js";
import type { ResolvedPlan } from "../plan/resolved-plan.js";
import type { ParsedScope } from "../plan/scope-document.js";
import { parseSource, SourceFile } from "../plan/source-file.js";
import { PATIENCE_MS } from "../tools/toolbox.js";
import { InputError, type Problem } from "../util/errors.js";
import { isObject, stringsIn, type Json } from "../util/json.js";
import { parseOwner, type OwnerOptions } from "./ownership.js";
import { resolvePlan, type Resolution, type ResolveContext } from "./resolve-plan.js";

/** A document as an object, as JSON or YAML text, or as `readSource` read it. */
export type DocumentInput = object | string;
export type PlanInput = Written<PlanDocument> | string | SourceFile;
export type ScopeInput = WrittenScope | string | SourceFile;

type WrittenScope = Written<Omit<ParsedScope, "params">> & { readonly params?: object };

export async function sourceOf(input: DocumentInput): Promise<SourceFile> {
  if (typeof input === "string") return parseSource(input);
  return input instanceof SourceFile ? input : new SourceFile(input, undefined, () => undefined);
}

/** The tools that a plan's steps or a scope's entries name. The document has not been validated yet. */
function toolsNamedIn(part: unknown): string[] {
  if (!isObject(part)) return [];
  const parts = [...PHASES, "allow"].flatMap((key) => part[key] ?? []);
  return [...(typeof part.tool === "string" ? [part.tool] : []), ...parts.flatMap(toolsNamedIn)];
}

/** Who acts, and for whom. */
export type Actor = Owner & { agent: string };

export function actorOf(resolved: ResolvedPlan): Actor {
  return { agent: resolved.agent.name, ...ownerOf(resolved) };
}

/** Throws InputError. */
export function parseActor(deps: Deps, options: OwnerOptions & { agent?: string | undefined }): Actor {
  return { agent: deps.chooseAgent(options.agent), ...parseOwner(deps, options) };
}

function contextNow(deps: Deps, actor: Actor): ResolveContext {
  const whyMissing = (name: string): string | undefined => deps.toolbox.whyMissing(name);
  const { agent } = actor;
  return { ...deps.factsOf(agent), setting: { ...deps.settingOf(agent), ...ownerOf(actor) }, whyMissing };
}

/** For a model, which may use any tool that is up. */
export async function resolveContext(deps: Deps, actor: Actor): Promise<ResolveContext> {
  await deps.toolbox.load();
  return contextNow(deps, actor);
}

/** For a document that is written already. Throws the error of a server that its steps use. */
export async function documentContext(
  deps: Deps,
  actor: Actor,
  { value }: SourceFile,
): Promise<ResolveContext> {
  const { toolbox } = deps;
  const named = toolsNamedIn(value);
  const reads = isObject(value) ? value.reads : undefined;
  // Unless the document lists its free reads, every server has some to add.
  const others = reads
    ? toolbox.loadFor(stringsIn(reads), PATIENCE_MS.wanted)
    : toolbox.load(PATIENCE_MS.unnamed);
  await Promise.all([toolbox.loadFor(named), others]);
  // A faulty tool is reported with its place in the document.
  const down = named.map((name) => toolbox.outageOf(name)).find(Boolean);
  if (down) throw down;
  return contextNow(deps, actor);
}

export function invalid(
  deps: Deps,
  what: string,
  source: SourceFile,
  problems: readonly Problem[],
): InputError {
  const hidden = problems.map((problem) => ({ ...problem, message: deps.secrets.hideIn(problem.message) }));
  return new InputError(`The ${what} is not valid`, source.locate(hidden));
}

/** A secret that is written out would be stored, shown and signed. */
export function secretProblems({ secrets }: Deps, value: unknown): Problem[] {
  if (!secrets.areKnown) return [];
  const text = stringsIn(value as Json).find((each) => secrets.hideIn(each) !== each);
  if (text === undefined) return [];
  const shown = secrets.hideIn(text).slice(0, 80);
  return [{ message: `it holds the value of a secret, in "${shown}"; use from: secrets.<NAME>` }];
}

export function tryResolve(deps: Deps, document: unknown, context: ResolveContext): Resolution {
  const resolution = resolvePlan(document, context);
  const problems = resolution.resolved
    ? secretProblems(deps, [resolution.resolved.document, resolution.resolved.params])
    : resolution.problems;
  return problems.length > 0 ? { ...resolution, resolved: undefined, problems } : resolution;
}

export type ValidResolution = Resolution & { resolved: ResolvedPlan };

/** Throws InputError with every problem and its place. */
export function resolveSource(deps: Deps, source: SourceFile, context: ResolveContext): ValidResolution {
  const resolution = tryResolve(deps, source.value, context);
  if (!resolution.resolved) throw invalid(deps, "plan", source, resolution.problems);
  return resolution as ValidResolution;
}

export interface DocumentOptions extends Omit<OwnerOptions, "requester"> {
  agent?: string;
  params?: Record<string, unknown>;
}

export async function resolveInput(
  deps: Deps,
  input: DocumentInput,
  options: DocumentOptions,
  byModel = false,
): Promise<ValidResolution> {
  const [actor, source] = [parseActor(deps, options), await sourceOf(input)];
  // A model is told of a server that is down as it is told of any other problem.
  const context = await (byModel ? resolveContext(deps, actor) : documentContext(deps, actor, source));
  return resolveSource(deps, source, { ...context, params: options.params, byModel });
}
