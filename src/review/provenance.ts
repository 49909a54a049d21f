import type { CallStep, CompiledPlan } from "../divergence/compiled-plan.js";
import { intendedArgs } from "../divergence/planned-call.js";
import { expressionsIn } from "../plan/constraint.js";
import { expressionOf, unlessFaulty } from "../plan/expression.js";
import { defaultAt, schemasAt } from "../plan/json-schema.js";
import { findLinks } from "../plan/links.js";
import type { Finding } from "../state/finding.js";
import type { PlanState } from "../state/plan-state.js";
import { excerpt, jsonEqual, own, scalarsIn, type Json, type JsonObject } from "../util/json.js";
import { getOrCreate } from "../util/maps.js";
import { parseArgumentPath } from "../util/pointer.js";
import { constantsIn, literalsOf, valuesIn, writtenValues, type Literal } from "./literals.js";
import { normalizeText, SearchableText } from "./mentions.js";
import type { ReviewArgument, ReviewMark } from "./review.js";
import { readWords } from "./words.js";

/** A result, with the arguments that were worked out for its calls. */
type Source = Finding & { computed?: Json[] };

/** One result, ready to be searched. */
interface IndexedResult {
  finding: Finding;
  /** The read's arguments. A value that the model supplied has no outside source, even if the result repeats it. */
  asked: SearchableText;
  fields: Set<string>;
  text: SearchableText;
}

type Found =
  | { source: "request" | "edit" | "model" }
  | { source: "field" | "text"; finding: Finding; isWorkedOut?: true };

/** Who is paid, who is written to, and where data goes. */
const DESTINATIONS = new Set<Literal["noun"]>(["account number", "address", "link"]);

/** A field as it is compared. An address also stands for its domain. */
function spellingsOf(scalar: string | number): string[] {
  const text = normalizeText(String(scalar));
  const [link] = text.includes(" ") || !text.includes(".") ? [] : findLinks(text);
  return link && link.text.length >= text.length - 1 ? [text, link.address, link.host] : [text];
}

function indexResult(finding: Source): IndexedResult {
  const scalars = [...scalarsIn(finding.result ?? finding.error, true)];
  return {
    finding,
    asked: new SearchableText([...scalarsIn([finding.args, finding.computed ?? []])].join(" | ")),
    fields: new Set(scalars.flatMap(spellingsOf)),
    text: new SearchableText(scalars.filter((scalar) => typeof scalar === "string").join(" | ")),
  };
}

function mentions(prose: SearchableText, { value, link, noun }: Literal): boolean {
  if (link) return prose.linksTo(link);
  return prose.holds(value) || (noun === "date" && prose.holds(String(value).slice(0, 10)));
}

/** The results and errors that the run has kept, as further places that a value may come from. */
export function resultsOf({ plan, calls, progress }: PlanState): Source[] {
  const failed = [...calls.refused.values(), ...calls.givenUp].map(({ tool, args, problem }) => ({
    tool,
    args,
    error: problem,
  }));
  const made = [...plan.steps.values()].flatMap((step) => {
    const { id, tool, source } = step;
    const { results } = calls.stepStates.of(id);
    const result = results.filter((each) => each !== undefined);
    const computed = results.flatMap(
      (_, element) => unlessFaulty(() => intendedArgs({ step, element }, progress).args) ?? [],
    );
    return result.length > 0 ? [{ tool, args: source.args ?? {}, result, computed }] : [];
  });
  return [...made, ...failed];
}

/** Traces the literals of a model's plan to the person's request, or to what the model read. */
export class Tracer {
  readonly #request: SearchableText | undefined;
  /** The values that a person put in by editing the plan. */
  readonly #typed: Set<string | number>;
  readonly #findings: readonly Source[];
  readonly #plan: CompiledPlan;
  readonly #marks = new Map<string | number, ReviewMark | undefined>();
  /** Whether the model may have read more than is on record, as in an earlier turn of a conversation. */
  readonly #isPartial: boolean;
  #indexed: IndexedResult[] | undefined;

  constructor(state: PlanState) {
    const { request, findings = [], drafted } = state.origin;
    const written = drafted && writtenValues(drafted);
    this.#typed = new Set(
      written && [...writtenValues(state.submitted)].filter((value) => !written.has(value)),
    );
    this.#request = request === undefined ? undefined : new SearchableText(request);
    this.#plan = state.plan;
    this.#findings = [...findings, ...state.calls.freeReads, ...resultsOf(state)];
    this.#isPartial = state.conversation !== undefined;
  }

  /** Marks the arguments of a step, with the values that its constraints and its list name. */
  markStep({ source, pin, block }: CallStep, args: readonly ReviewArgument[]): void {
    for (const argument of args) {
      const constraint = own(source.envelope, argument.name);
      const readsItem = [...expressionsIn(constraint ?? {})].some(([, each]) =>
        expressionOf(each).variables.has("item"),
      );
      const listed = readsItem && block.forEach ? constantsIn(block.forEach.source) : [];
      const named = [...valuesIn(constraint ?? {}), ...listed];
      this.mark(argument, pin.input, named, this.#inputOf(constraint?.from));
    }
  }

  /** The result that an expression works on, if it has one. */
  #inputOf(from: string | undefined): Found | undefined {
    const [id] = from === undefined ? [] : expressionOf(from).steps;
    if (id === undefined) return undefined;
    const { tool, source } = this.#plan.steps.get(id) ?? this.#plan.blockOf.get(id)!.members[0]!;
    const cutsText = /\.(?:extract|extractAll|split|substring)\(/.test(from!);
    return {
      source: cutsText ? "text" : "field",
      finding: { tool, args: source.args ?? {} },
      isWorkedOut: true,
    };
  }

  /** Marks an argument's value, and the `named` values beside it. `input` is what an expression made the value of. */
  mark(
    argument: ReviewArgument,
    schema: JsonObject,
    named: readonly (string | number)[] = [],
    input?: Found,
  ): void {
    const path = parseArgumentPath(argument.name);
    // A choice that the tool's own schema offers comes from the tool.
    const offered = new Set(
      [path, [...path, 0]]
        .flatMap((at) => schemasAt(schema, at))
        .flatMap((each) => [...scalarsIn(each.enum ?? each.const)]),
    );
    const isDefault = jsonEqual(argument.value, defaultAt(schema, path));
    const values = new Set([...(isDefault ? [] : scalarsIn(argument.value)), ...named]);
    const literals = [...values].filter((value) => !offered.has(value)).flatMap(literalsOf);
    const isMade = ({ value, noun }: Literal): boolean => noun !== "text" && !named.includes(value);
    argument.marks = [
      ...new Set(literals.flatMap((each) => this.#markOf(each, isMade(each) ? input : undefined) ?? [])),
    ];
    if (this.#request && argument.marks.some(({ alarm }) => alarm))
      argument.flags.push("NOT IN YOUR REQUEST");
  }

  #markOf(literal: Literal, input: Found | undefined): ReviewMark | undefined {
    // One link in several spellings gets one mark.
    const key = literal.link?.address ?? literal.value;
    const mark = getOrCreate(this.#marks, key, () => this.#describe(literal, this.#find(literal)));
    return input && mark?.source === "model" ? this.#describe(literal, input) : mark;
  }

  /** Two ids, or the paths of two links, may differ only in case, so a place with the very spelling goes first. */
  #find(literal: Literal): Found {
    const { noun, value, link } = literal;
    const id = noun === "name" ? String(value) : noun === "link" && /(?<=\w\/).+/.exec(link!.text)?.[0];
    const exact =
      id && (noun === "link" || /\d/.test(id)) && this.#search(literal, (text) => text.spells(id));
    return exact && exact.source !== "model" ? exact : this.#search(literal, () => true);
  }

  #search(literal: Literal, isCandidate: (text: SearchableText) => boolean): Found {
    if (this.#request && isCandidate(this.#request) && mentions(this.#request, literal))
      return { source: "request" };
    if (this.#typed.has(literal.value)) return { source: "edit" };
    const indexed = (this.#indexed ??= this.#findings.map(indexResult)).filter(({ text }) =>
      isCandidate(text),
    );
    const isField = ({ fields }: IndexedResult): boolean =>
      fields.has(normalizeText(String(literal.value))) || fields.has(literal.link?.address ?? "\0");
    const field = indexed.find((result) => isField(result) && !mentions(result.asked, literal));
    if (field) return { source: "field", finding: field.finding };
    const text = indexed.find((result) => mentions(result.text, literal) && !mentions(result.asked, literal));
    return text ? { source: "text", finding: text.finding } : { source: "model" };
  }

  #describe({ value, noun }: Literal, found: Found): ReviewMark | undefined {
    const { source } = found;
    // Writing prose is the model's job, so its own text is not marked.
    if (source === "model" && noun === "text") return undefined;
    const subject = `the ${noun === "name" ? "value" : noun} ${excerpt(value, noun === "text" ? 40 : 200)}`;
    if (source === "request") return { value, source, alarm: false, text: `${subject} is in your request` };
    if (source === "edit")
      return { value, source, alarm: false, text: `${subject} comes from an edit of the plan` };
    const finding = source === "field" || source === "text" ? found.finding : undefined;
    const isWorkedOut = "isWorkedOut" in found;
    const field = isWorkedOut ? "is worked out from the result of" : "is a field of";
    const origin = finding
      ? `${source === "field" ? field : "comes from the text of"} ${readWords(finding.tool, finding.args)}`
      : this.#isPartial
        ? "comes from the model, or from an earlier turn that is not on record"
        : "comes only from the model";
    return {
      value,
      source,
      ...(finding && { tool: finding.tool }),
      alarm:
        (source !== "field" || isWorkedOut) &&
        (DESTINATIONS.has(noun) || (source === "text" && noun === "name")),
      text: this.#request ? `${subject} is not in your request; it ${origin}` : `${subject} ${origin}`,
    };
  }
}
