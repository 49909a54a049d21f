import type { CallStep } from "../divergence/compiled-plan.js";
import type { Divergence, Mismatch } from "../divergence/divergence.js";
import { own, type Json, type JsonObject } from "../util/json.js";
import { parseArgumentPath } from "../util/pointer.js";
import { figure } from "../util/words.js";
import { argumentsOf, fileArgument, fixedArgument } from "./arguments.js";
import type { PlanContext } from "./context.js";
import { decimalsOf, valueText } from "./money.js";
import type { ReviewArgument, ReviewCall, ReviewChange } from "./review.js";
import { viewOf } from "./steps.js";
import { classFlags, literal, plainName } from "./words.js";

/** A call, whether it diverges or is only previewed. */
export type ShownCall = Pick<Divergence, "tool"> & Partial<Divergence>;

function changeOf({ path, approved, allowed, proposed }: Mismatch): ReviewChange {
  const keys = parseArgumentPath(path);
  const words = (value: Json | undefined): string =>
    typeof value === "number" ? valueText(value, decimalsOf(path, value)) : literal(value);
  return {
    subject: plainName(keys.length === 1 ? keys[0]! : path),
    before: allowed ?? words(approved),
    after: words(proposed),
  };
}

function differencesOf({ mismatches, path, approved, allowed, proposed }: ShownCall): ReviewChange[] {
  const all =
    mismatches ??
    (path && (allowed ?? approved) !== undefined ? [{ path, approved, allowed, proposed }] : []);
  return all.filter((mismatch) => mismatch.path !== "").map(changeOf);
}

/** Whether the differences say all that the message does. The message is stored as text, with its faults joined by "; ". */
function isSaidByDifferences({ kind, mismatches, message }: ShownCall): boolean {
  const isPlain = ({ allowed, proposed }: Mismatch): boolean =>
    allowed === undefined || typeof proposed === "number";
  return (
    kind === "arguments" && mismatches?.length === message?.split("; ").length && mismatches!.every(isPlain)
  );
}

export function describeCall(context: PlanContext, call: ShownCall, effect = ""): ReviewCall {
  const { plan, request } = context.state;
  const { kind, tool, step: id, element, message = "", note } = call;
  const step = plan.steps.get(id ?? "");
  const reversibility = call.reversibility ?? step?.reversibility;
  const part = step?.isCompensation && call.kind ? ` (${step.isRollback ? "rollback" : "clean-up"})` : "";
  const pin = own(request?.tools, tool) ?? own(plan.resolved.tools, tool);
  const differences = differencesOf(call);
  const place =
    element !== undefined && plan.blockOf.get(id ?? "")?.forEach ? `, row ${figure(element + 1)}` : "";
  const result: ReviewArgument[] =
    kind === "expectation" && call.proposed !== undefined
      ? [{ name: "(result)", value: call.proposed, text: "", flags: [], marks: [] }]
      : [];
  return {
    ...(kind && { kind }),
    title: id === undefined ? (call.args ? "not in the plan" : (kind ?? "")) : `${id}${place}${part}`,
    tool,
    ...(pin && { description: pin.description }),
    ...(id !== undefined && { step: id }),
    ...(call.call !== undefined && { call: call.call }),
    ...(reversibility && { reversibility }),
    flags: [...classFlags(reversibility, pin), ...(call.denied ? (["DENIED"] as const) : [])],
    problem: isSaidByDifferences(call) ? "" : message,
    differences,
    arguments: [
      ...argumentsOfCall(context, call, step, pin?.input),
      ...result,
      ...(call.file ? [fileArgument(call.file)] : []),
    ],
    effect,
    ...(note !== undefined && { note }),
  };
}

function argumentsOfCall(
  { work, tracer }: PlanContext,
  call: ShownCall,
  step: CallStep | undefined,
  schema: JsonObject | undefined,
): ReviewArgument[] {
  const { args = {}, later = [], mismatches, reversibility, element, planned } = call;
  const shown = Object.entries(args)
    .filter(([name]) => !later.includes(name))
    .map(([name, value]) => fixedArgument(name, value, schema));
  // The plan's own call takes its values from the plan. Only what an agent chose needs tracing.
  const isChosen = call.kind !== undefined && call.call === undefined && reversibility === "irreversible";
  for (const argument of isChosen && schema ? shown : []) {
    const differs = mismatches?.some(({ path }) => parseArgumentPath(path)[0] === argument.name);
    const isComputed =
      planned && step?.envelope.leaves.some(({ name, from }) => from && name === argument.name);
    if (!step || (differs && !isComputed)) tracer?.mark(argument, schema!);
  }
  if (!step || later.length === 0) return shown;
  const unseen = argumentsOf(viewOf(work, step, element)).filter(({ name }) =>
    later.includes(parseArgumentPath(name)[0]!),
  );
  return [...shown, ...unseen];
}
