import type { CallStep } from "../../divergence/compiled-plan.js";
import { expressionsIn } from "../../plan/constraint.js";
import { expressionOf } from "../../plan/expression.js";
import { excerpt, jsonEqual, own, type JsonObject } from "../../plan/json.js";
import { defaultAt, schemasAt } from "../../plan/json-schema.js";
import { parseArgumentPath } from "../../plan/pointer.js";
import type { Finding, Origin } from "../state/events.js";
import { constantsIn, literalsOf, valuesIn, type Literal } from "./literals.js";
import { fold, Prose, scalarsIn } from "./mentions.js";
import type { ReviewArgument, ReviewMark } from "./review.js";
import { readWords } from "./words.js";

/** One result, ready to be searched. */
interface Reading {
  finding: Finding;
  /** What the model itself put into the read, which proves nothing when the result repeats it. */
  asked: Prose;
  fields: Set<string>;
  text: Prose;
}

type Found = Pick<ReviewMark, "source"> & { finding?: Finding };

/** Who is paid, who is written to, and where data goes. */
const DESTINATIONS = new Set<Literal["noun"]>(["account number", "address", "link"]);

function readingOf(finding: Finding): Reading {
  const scalars = [...scalarsIn(finding.result ?? finding.error, true)];
  return {
    finding,
    asked: new Prose([...scalarsIn(finding.args)].join(" | ")),
    fields: new Set(scalars.map((scalar) => fold(String(scalar)))),
    text: new Prose(scalars.filter((scalar) => typeof scalar === "string" && /\s/.test(scalar)).join(" | ")),
  };
}

function mentions(prose: Prose, { value, link, noun }: Literal): boolean {
  if (link) return prose.linksTo(link);
  return prose.holds(value) || (noun === "date" && prose.holds(String(value).slice(0, 10)));
}

/** Traces the literals of a model's plan to the person's request, or to what the model read. */
export class Tracer {
  readonly #request: Prose | undefined;
  readonly #findings: readonly Finding[];
  readonly #marks = new Map<string | number, ReviewMark | undefined>();
  #readings: Reading[] | undefined;

  constructor({ request, findings = [] }: Origin, results: readonly Finding[]) {
    this.#request = request === undefined ? undefined : new Prose(request);
    this.#findings = [...findings, ...results];
  }

  /** Marks the arguments of a step, with the values that its constraints and its list name. */
  markStep({ source, pin, block }: CallStep, args: readonly ReviewArgument[]): void {
    for (const argument of args) {
      const constraint = own(source.envelope, argument.name);
      const readsItem = [...expressionsIn(constraint ?? {})].some(([, each]) =>
        expressionOf(each).variables.has("item"),
      );
      const listed = readsItem && block.forEach ? constantsIn(block.forEach.source) : [];
      this.mark(argument, pin.input, [...valuesIn(constraint ?? {}), ...listed]);
    }
  }

  /** Marks an argument's value, and the `named` values beside it. */
  mark(argument: ReviewArgument, schema: JsonObject, named: readonly (string | number)[] = []): void {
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
    argument.marks = [...new Set(literals.flatMap((each) => this.#markOf(each) ?? []))];
    if (this.#request && argument.marks.some(({ alarm }) => alarm))
      argument.flags.push("NOT IN YOUR REQUEST");
  }

  #markOf(literal: Literal): ReviewMark | undefined {
    if (!this.#marks.has(literal.value))
      this.#marks.set(literal.value, this.#describe(literal, this.#find(literal)));
    return this.#marks.get(literal.value);
  }

  #find(literal: Literal): Found {
    if (this.#request && mentions(this.#request, literal)) return { source: "request" };
    const readings = (this.#readings ??= this.#findings.map(readingOf));
    const whole = fold(String(literal.value));
    const isField = ({ fields }: Reading): boolean =>
      fields.has(whole) ||
      (literal.link !== undefined &&
        [...fields].some(
          (field) =>
            !field.includes(" ") &&
            field.includes(literal.link!.host) &&
            new Prose(field).linksTo(literal.link!),
        ));
    const field = readings.find((reading) => isField(reading) && !mentions(reading.asked, literal));
    if (field) return { source: "field", finding: field.finding };
    const text = readings.find(
      (reading) => mentions(reading.text, literal) && !mentions(reading.asked, literal),
    );
    return text ? { source: "text", finding: text.finding } : { source: "model" };
  }

  #describe({ value, noun }: Literal, { source, finding }: Found): ReviewMark | undefined {
    // Wording is the model's job, so prose that it wrote is no news.
    if (source === "model" && noun === "text") return undefined;
    const subject = `the ${noun === "name" ? "value" : noun} ${excerpt(value, noun === "text" ? 40 : 200)}`;
    if (source === "request") return { value, source, alarm: false, text: `${subject} is in your request` };
    const read = finding && readWords(finding.tool, finding.args);
    const origin =
      source === "field"
        ? `is a field of ${read}`
        : source === "text"
          ? `comes from the text of ${read}`
          : "comes only from the model";
    return {
      value,
      source,
      ...(finding && { tool: finding.tool }),
      alarm: source !== "field" && (DESTINATIONS.has(noun) || (source === "text" && noun === "name")),
      text: this.#request ? `${subject} is not in your request; it ${origin}` : `${subject} ${origin}`,
    };
  }
}
