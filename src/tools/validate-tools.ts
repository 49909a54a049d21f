import { z } from "zod/v4";
import { propertiesOf, schemasAt } from "../plan/json-schema.js";
import { problemsOf } from "../plan/schema-problems.js";
import { ToolContract } from "../plan/tool-contract.js";
import { InputError, messageOf, type Problem } from "../util/errors.js";
import { isObject } from "../util/json.js";
import { parseArgumentPath } from "../util/pointer.js";
import { didYouMean } from "../util/suggest.js";
import { factsShape } from "./declared-facts.js";
import type { AnyTool } from "./define-tool.js";
import { fromZod3, isZod3 } from "./zod3-schema.js";

const LISTING_KEYS = ["title", "inputSchema", "outputSchema", "annotations", "execution", "icons", "_meta"];
const handler = z.custom((value) => typeof value === "function", "must be a function");

// Strict, because a misspelt `externallyVisible` would otherwise silently lower a tool's class.
const toolSchema = z
  .strictObject({
    name: z.string().regex(/^[^\s\p{C}]{1,128}$/u, "must be 1 to 128 characters, with no spaces"),
    input: z.unknown(),
    output: z.custom(isObject, "must be a zod schema or a JSON Schema").optional(),
    ...factsShape,
    escalate: handler.optional(),
    timeoutMs: z
      .number()
      .positive()
      .max(2 ** 31 - 1)
      .optional(),
    target: z.record(z.string(), z.unknown()).optional(),
    absoluteTarget: z.record(z.string(), z.unknown()).optional(),
    sdk: z.unknown().optional(),
    // A tool that is spread from an MCP listing brings these. They decide nothing.
    ...Object.fromEntries(LISTING_KEYS.map((key) => [key, z.unknown().optional()])),
    execute: handler,
    undo: handler.optional(),
    reconcile: handler.optional(),
  })
  .refine((tool) => tool.reversibility !== "undoable" || tool.undo !== undefined, {
    path: ["undo"],
    error: "is required for an undoable tool",
  });

/**
 * The part of a tool to validate. A class instance may have other fields, so only those that look misspelt are
 * included.
 */
function declaredPart(tool: AnyTool): unknown {
  if (
    !isObject(tool as unknown) ||
    Object.getPrototypeOf(Object.getPrototypeOf(tool) ?? Object.prototype) === null
  )
    return tool;
  const known = Object.keys(toolSchema.shape);
  const keys = [...known, ...Object.keys(tool).filter((key) => didYouMean(key, known))];
  return Object.fromEntries(keys.map((key) => [key, tool[key as keyof AnyTool]]));
}

/** Throws InputError, with every fault of every tool. */
export function contractsOf(tools: readonly AnyTool[]): ToolContract[] {
  const problems: Problem[] = [];
  const contracts = tools.flatMap((tool, index) => {
    const report = (key: string, message: string): number =>
      problems.push({
        field: `tool ${typeof tool?.name === "string" ? tool.name : index + 1}${key && `, ${key}`}`,
        message,
      });
    const { error } = toolSchema.safeParse(declaredPart(tool));
    for (const { path = [], message } of error ? problemsOf(error, tool) : [])
      report(path.join("."), message);
    if (error) return [];
    try {
      const input = isZod3(tool.input) ? fromZod3(tool.input) : tool.input;
      const output = isZod3(tool.output) ? fromZod3(tool.output) : tool.output;
      const contract = new ToolContract(tool, input, tool.undo !== undefined, output);
      // A misspelt name would leave the real argument open.
      const { code = [], once = [], pinContent = [], fetches = [] } = contract;
      const roots = once.map((name) => parseArgumentPath(name)[0]!);
      const named = { code, once: roots, pinContent, fetches: [fetches].flat() };
      for (const [key, given] of Object.entries(named)) {
        const names = given.length > 0 ? propertiesOf(schemasAt(contract.input.jsonSchema, [])) : [];
        for (const name of names.length > 0 ? given : [])
          if (!names.includes(name)) report(key, `there is no argument "${name}"`);
      }
      return [contract];
    } catch (cause) {
      report("input", messageOf(cause));
      return [];
    }
  });
  if (problems.length > 0) throw new InputError("The tools are not valid", problems);
  return contracts;
}
