import {
  copyJson,
  InputError,
  isObject,
  jsonEqual,
  parseSource,
  PHASES,
  RefusedError,
  setAt,
  valueAt,
  type Json,
  type JsonObject,
  type Orchestrator,
  type Problem,
} from "../internal.js";
import { boundsOf, type Bound } from "./bounds.js";

type Fields = Readonly<Record<string, unknown>> & { digest: string; document: string };

function problemWith({ step, argument, words }: Bound, message: string): Problem {
  return { step, field: [argument, words].filter(Boolean).join(" "), message };
}

/** What the form makes of a bound. Throws InputError if that is wider. */
function narrowed(bound: Bound, fields: Fields): Json {
  if (bound.kind === "list")
    return bound.value.filter((_, index) => fields[`${bound.field}-${index}`] !== undefined);
  const typed = fields[bound.field];
  const given = typeof typed === "string" && typed.trim() !== "" ? Number(typed) : NaN;
  if (Number.isFinite(given) && (bound.kind === "most" ? given <= bound.value : given >= bound.value))
    return given;
  const message = `must be a number that is ${bound.value} or ${bound.kind === "most" ? "less" : "more"}, not ${JSON.stringify(typed ?? "")}`;
  throw new InputError("That does not tighten the plan", [problemWith(bound, message)]);
}

/** Every step, in a document that has not been validated. */
function stepsIn(holder: unknown): JsonObject[] {
  if (!isObject(holder)) return [];
  const members = PHASES.flatMap((phase) => holder[phase] ?? []).filter(isObject);
  return members.flatMap((step) => [step, ...stepsIn(step)]);
}

/** Edits a plan by all that its page holds: the document's text, and the bounds that the form narrows. */
export async function tighten(orchestrator: Orchestrator, id: string, fields: Fields): Promise<unknown> {
  const stored = await orchestrator.document(id);
  // A form for an earlier revision names other bounds, which would give a misleading error.
  if ((await orchestrator.show(id)).request?.digest !== fields.digest)
    throw new RefusedError("digest", `Plan ${id} has changed since this form was opened. Review it again.`);
  const changes = boundsOf(stored)
    .map((bound) => ({ bound, value: narrowed(bound, fields) }))
    .filter(({ bound, value }) => !jsonEqual(bound.value, value));

  // The parsed text is changed in place, so that a problem still has its line.
  const source = await parseSource(fields.document || JSON.stringify(stored));
  const document = source.value;
  if (changes.length === 0 && jsonEqual(document as Json, copyJson(stored)))
    throw new InputError("No bound was changed, and nor was the document.");
  const steps = stepsIn(document);
  for (const { bound, value } of changes) {
    const step = steps.find((each) => each.id === bound.step);
    const written = step && valueAt(step, bound.path);
    if (!jsonEqual(written, bound.value) && !jsonEqual(written, value)) {
      const message = "is changed in the form, and changed or gone in the document; put one of them back";
      throw new InputError("The form and the document disagree", [problemWith(bound, message)]);
    }
    setAt(step!, bound.path, value);
  }
  return orchestrator.edit(id, source, { digest: fields.digest });
}
