import { expressionOf, NO_BINDINGS, type Expression } from "../plan/expression.js";
import { inputSchemaOf } from "../plan/input-schema.js";
import type { ToolFacts } from "../plan/tool-contract.js";
import { sha256 } from "../util/digest.js";
import { InputError, messageOf } from "../util/errors.js";
import type { JsonObject } from "../util/json.js";
import { factsShape, type DeclaredFacts, type Setting, type Settings } from "./declared-facts.js";
import type { SourceContext } from "./tool-source.js";

const NO_ARGUMENTS = { type: "object", properties: {}, additionalProperties: false };

/** A declared tool's schema as it was given, and as JSON Schema. */
export function declaredInput(tool: { name: string; input?: object }): {
  input: object;
  described: JsonObject;
} {
  const input = tool.input ?? NO_ARGUMENTS;
  try {
    return { input, described: inputSchemaOf(input).jsonSchema };
  } catch (cause) {
    throw new InputError(`Tool ${tool.name}: input ${messageOf(cause)}`, [], { cause });
  }
}

/** The expression under a tool's `key`, which sees only `subject`. */
export function toolExpression(
  name: string,
  key: string,
  source: string,
  subject: "args" | "result",
): Expression {
  try {
    const expression = expressionOf(source);
    const other = [...expression.variables].find((variable) => variable !== subject);
    if (other) throw new Error(`it can see ${subject}, but not ${other}`);
    return expression;
  } catch (cause) {
    throw new InputError(`Tool ${name}: ${key} is not valid: ${messageOf(cause)}`, [], { cause });
  }
}

function escalationOf(name: string, source: string): ToolFacts["escalate"] {
  const expression = toolExpression(name, "escalate", source, "args");
  return (args) => expression.test(NO_BINDINGS, args);
}

/** A declared tool's facts. `target` is where it points; an `escalate` expression is pinned with it. */
export function toolFacts(name: string, declared: DeclaredFacts, target: object): ToolFacts {
  const { escalate } = declared;
  const isExpression = typeof escalate === "string";
  return {
    ...Object.fromEntries(Object.entries(declared).filter(([key]) => key in factsShape)),
    name,
    escalate: isExpression ? escalationOf(name, escalate) : escalate,
    target: JSON.parse(JSON.stringify({ ...target, ...(isExpression && { escalate }) })) as JsonObject,
  };
}

/** A name that every model accepts: at most 64 letters, digits, `_` and `-`. */
export function prefixedName(prefix: string, tool: string): string {
  const name = (prefix === "" || /[_-]$/.test(prefix) ? prefix + tool : `${prefix}_${tool}`).replace(
    /[^\w-]/g,
    "_",
  );
  return name.length <= 64 ? name : `${name.slice(0, 55)}_${sha256(name).slice(0, 8)}`;
}

export function settingText(setting: Setting, { secret }: SourceContext): string {
  return typeof setting === "object" ? (setting.prefix ?? "") + secret(setting.secret) : String(setting);
}

export function mapValues<From, To>(
  record: Readonly<Record<string, From>> | undefined,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record ?? {}).map(([key, value]) => [key, convert(value, key)]));
}

const CREDENTIAL = /token|secret|passw|credential|authorization|cookie|(api|access|private)[-_]?key/i;

/** Settings as a plan pins them. A credential that was written inline is replaced by its hash. */
export function pinnedSettings(settings: Settings | undefined): Settings | undefined {
  if (!settings) return undefined;
  return mapValues(settings, (value, name) =>
    typeof value === "string" && CREDENTIAL.test(name) && !/^(\w+ )?\{[\w.-]+\}$/.test(value)
      ? `sha256:${sha256(value)}`
      : value,
  );
}
