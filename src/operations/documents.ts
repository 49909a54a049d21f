import { sealPlan, type SealContext, type Sealing } from "./resolve-plan.js";
import { InputError, type Problem } from "../util/errors.js";
import { stringsIn, type Json } from "../util/json.js";
import type { SealedPlan } from "../plan/resolved-plan.js";
import { parseSource, SourceFile } from "../plan/source-file.js";
import type { Services } from "../deps.js";

/** A document as an object, as JSON or YAML text, or as `readSource` read it. */
export type DocumentInput = object | string;

export async function sourceOf(input: DocumentInput): Promise<SourceFile> {
  if (typeof input === "string") return parseSource(input);
  return input instanceof SourceFile ? input : new SourceFile(input, undefined, () => undefined);
}

export async function sealContext(services: Services, agent: string): Promise<SealContext> {
  return {
    tools: await services.toolbox.load(),
    policy: services.policyOf(agent),
    setting: services.settingOf(agent),
  };
}

export function invalid(
  services: Services,
  what: string,
  source: SourceFile,
  problems: readonly Problem[],
): InputError {
  const hidden = problems.map((problem) => ({
    ...problem,
    message: services.secrets.hideIn(problem.message),
  }));
  return new InputError(`The ${what} is not valid`, source.locate(hidden));
}

/** A secret that is written out would be stored, shown and signed. */
export function secretProblems({ secrets }: Services, value: unknown): Problem[] {
  const text = secrets.areKnown
    ? [...stringsIn(value as Json)].find((each) => secrets.hideIn(each) !== each)
    : undefined;
  return text === undefined
    ? []
    : [
        {
          message: `it holds the value of a secret, in "${secrets.hideIn(text).slice(0, 80)}"; use from: secrets.<NAME>`,
        },
      ];
}

export function trySeal(services: Services, document: unknown, context: SealContext): Sealing {
  const sealing = sealPlan(document, context);
  const problems = sealing.sealed
    ? secretProblems(services, [sealing.sealed.document, sealing.sealed.params])
    : sealing.problems;
  return problems.length > 0 ? { ...sealing, sealed: undefined, problems } : sealing;
}

export type Sealed = Sealing & { sealed: SealedPlan };

/** Throws InputError with every problem and its place. */
export function seal(services: Services, source: SourceFile, context: SealContext): Sealed {
  const sealing = trySeal(services, source.value, context);
  if (!sealing.sealed) throw invalid(services, "plan", source, sealing.problems);
  return sealing as Sealed;
}

export interface DocumentOptions {
  agent?: string;
  params?: Record<string, unknown>;
}

export async function sealInput(
  services: Services,
  input: DocumentInput,
  { agent, params }: DocumentOptions,
  byModel = false,
): Promise<Sealed> {
  const context = await sealContext(services, services.chooseAgent(agent));
  return seal(services, await sourceOf(input), { ...context, params, byModel });
}
