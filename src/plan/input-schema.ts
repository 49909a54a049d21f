import { z } from "zod/v4";
import { messageOf, type Problem } from "../util/errors.js";
import {
  copyJson,
  isObject,
  jsonEqual,
  NotJsonError,
  own,
  type Json,
  type JsonObject,
} from "../util/json.js";
import { differences, valueAt } from "../util/pointer.js";
import { compileJsonSchema } from "./json-schema.js";
import { problemsOf } from "./schema-problems.js";

export type Parsed = { args: JsonObject; problems?: undefined } | { problems: Problem[] };

/** A tool's input, whether it was written in zod or in JSON Schema. */
export interface InputSchema {
  readonly jsonSchema: JsonObject;
  /** Whether parsing may change a value, so that parsing twice may differ from parsing once. */
  readonly transforms: boolean;
  /** Arguments whose default is made anew each time, such as a random id. */
  readonly generated: readonly string[];
  /** Whether an argument that the schema does not name is silently dropped. */
  readonly dropsUnknown: boolean;
  /**
   * Gives the arguments as the tool would receive them: a fresh copy, with defaults applied.
   * Arguments named in `later` have no value yet, and are neither checked nor given a default.
   */
  parse(args: unknown, later?: readonly string[]): Parsed;
  /** What the schema makes of one argument, where that is not the value itself. */
  normalize(name: string, value: Json): Json;
}

type Parser = (args: JsonObject, later: readonly string[]) => Parsed;

function safeParser(parser: Parser): InputSchema["parse"] {
  return (args, later = []) => {
    try {
      const copy = copyJson(args ?? {});
      if (!isObject(copy)) return { problems: [{ path: [], message: "the arguments must be an object" }] };
      for (const name of later) delete copy[name];
      return parser(copy, later);
    } catch (error) {
      return {
        problems: [{ path: error instanceof NotJsonError ? error.path : [], message: messageOf(error) }],
      };
    }
  };
}

/** Takes out of `filled` each default that has a problem. `given` is the value before it got its defaults. */
function dropRefusedDefaults(filled: JsonObject, given: JsonObject, problems: readonly Problem[]): void {
  for (const { path = [] } of problems) {
    const depth = path.findIndex((_, index) => valueAt(given, path.slice(0, index + 1)) === undefined);
    const holder = depth >= 0 && valueAt(filled, path.slice(0, depth));
    if (isObject(holder)) delete holder[path[depth]!];
  }
}

function fromJsonSchema(jsonSchema: JsonObject): InputSchema {
  let fill: ((value: Json) => Problem[]) | undefined;
  let check: typeof fill;
  // A default need not fit its own schema: Pydantic gives `limit: int = None` the default null. The tool applies it.
  const withDefaults = (given: JsonObject): { args: JsonObject; problems: Problem[] } => {
    const args = copyJson(given) as JsonObject;
    const found = (fill ??= compileJsonSchema(jsonSchema))(args);
    if (jsonEqual(args, given)) return { args, problems: found };
    check ??= compileJsonSchema(jsonSchema, { useDefaults: false });
    dropRefusedDefaults(args, given, check(args));
    const problems = check(args);
    // Defaults may also be refused together, as under a `oneOf`.
    return problems.length > 0 && check(given).length === 0
      ? { args: given, problems: [] }
      : { args, problems };
  };
  const parse = safeParser((given, later) => {
    const { args, problems: all } = withDefaults(given);
    for (const name of later) delete args[name];
    const problems =
      later.length === 0
        ? all
        : all.filter(({ path = [] }) => path.length > 0 && !later.includes(String(path[0])));
    return problems.length > 0 ? { problems } : { args };
  });
  // Validation fills in the defaults of nested objects, whatever else it finds missing.
  const normalize = (name: string, value: Json): Json =>
    typeof value === "object" && fill ? withDefaults({ [name]: value }).args[name]! : value;
  return { jsonSchema, generated: [], transforms: false, dropsUnknown: false, parse, normalize };
}

function describeZod(schema: z.core.$ZodType): Pick<InputSchema, "jsonSchema" | "generated"> {
  const generate = (): JsonObject =>
    JSON.parse(JSON.stringify(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }))) as JsonObject;
  const described = generate();
  const generated: string[] = [];
  // A generated default, such as a random id, would look like a changed tool at every start.
  for (const { path } of differences(described, generate())) {
    const holder = valueAt(described, path.slice(0, path.lastIndexOf("default")));
    if (isObject(holder)) delete holder.default;
    if (path[0] === "properties" && path[2] === "default") generated.push(String(path[1]));
  }
  return { jsonSchema: described, generated };
}

// `_zod.def` is the interface that zod documents for libraries that inspect schemas.
function shapeOf(schema: z.core.$ZodType): z.core.$ZodShape | undefined {
  const definition = (schema as z.core.$ZodTypes)._zod.def;
  if (definition.type === "object") return definition.shape;
  if (definition.type === "pipe") return shapeOf(definition.in);
  return "innerType" in definition ? shapeOf(definition.innerType) : undefined;
}

function mayTransform(part: unknown, seen = new Set<unknown>()): boolean {
  if (typeof part !== "object" || part === null || seen.has(part)) return false;
  seen.add(part);
  if (!("_zod" in part)) return Object.values(part).some((member) => mayTransform(member, seen));
  const { def } = part._zod as { def: { type?: string; check?: string; coerce?: boolean } };
  const isWrapper = ["pipe", "transform", "catch", "lazy"].includes(def.type ?? "");
  return def.coerce || def.check === "overwrite" || isWrapper || mayTransform(def, seen);
}

function fromZod(schema: z.core.$ZodType): InputSchema {
  const shape = shapeOf(schema);
  let described: ReturnType<typeof describeZod> | undefined;

  const parseKnown: Parser = (args, later) => {
    const problems: Problem[] = [];
    for (const [name, field] of Object.entries(shape ?? {})) {
      if (later.includes(name)) continue;
      const parsed = z.safeParse(field, own(args, name));
      if (!parsed.success) problems.push(...problemsOf(parsed.error, own(args, name), [name]));
      else args[name] = parsed.data as Json;
    }
    return problems.length > 0 ? { problems } : { args: copyJson(args) as JsonObject };
  };

  return {
    get jsonSchema() {
      return (described ??= describeZod(schema)).jsonSchema;
    },
    get generated() {
      return (described ??= describeZod(schema)).generated;
    },
    transforms: mayTransform(schema),
    dropsUnknown: true,
    parse: safeParser((args, later) => {
      if (later.length > 0) return parseKnown(args, later);
      const parsed = z.safeParse(schema, args);
      if (!parsed.success) return { problems: problemsOf(parsed.error, args) };
      const output = copyJson(parsed.data);
      return isObject(output)
        ? { args: output }
        : { problems: [{ message: "the schema must give an object" }] };
    }),
    normalize(name, value) {
      const field = own(shape, name);
      try {
        const output = field ? copyJson(z.parse(field, value)) : value;
        return jsonEqual(output, value) ? value : output;
      } catch {
        return value;
      }
    },
  };
}

/** Throws when `input` is neither a zod 4 schema nor a JSON Schema. */
export function inputSchemaOf(input: unknown): InputSchema {
  if (!isObject(input)) throw new Error("must be a zod schema or a JSON Schema");
  if ("_zod" in input) return fromZod(input as unknown as z.core.$ZodType);
  return fromJsonSchema(JSON.parse(JSON.stringify(input)) as JsonObject);
}

/** A result's schema as JSON Schema. One that is given as such is not copied, since it may share a whole API's definitions. */
export function outputSchemaOf(output: object): JsonObject {
  if (!("_zod" in output)) return output as JsonObject;
  return z.toJSONSchema(output as z.core.$ZodType, { io: "output", unrepresentable: "any" }) as JsonObject;
}
