import { resolve } from "node:path";
import { InputError, type Problem } from "../../util/errors.js";
import { own, type JsonObject } from "../../util/json.js";
import { factsIn } from "../declared-facts.js";
import type { AnyTool } from "../define-tool.js";
import { httpTool } from "../http/tool.js";
import { prefixedName } from "../source-support.js";
import { fillJson, Placeholders } from "../template.js";
import type { LoadedSource, SourceContext } from "../tool-source.js";
import type { OpenApiConfig, OperationConfig } from "./config.js";
import { operationsOf, readDocument, UnsupportedError, type Operation } from "./document.js";
import { importOperation } from "./operation.js";
import { listIn, outputOf } from "./output.js";

const DESCRIPTION_LENGTH = 1000;

function descriptionOf({ definition: { summary, description }, route }: Operation): string {
  const texts = [summary, description].filter((text) => typeof text === "string").map((text) => text.trim());
  return [...new Set(texts)].join("\n").slice(0, DESCRIPTION_LENGTH) || route;
}

/** One tool for each operation that the operator lists, and a report of the others. */
export async function loadOpenApi(
  api: string,
  config: OpenApiConfig,
  source: SourceContext,
): Promise<LoadedSource> {
  const document = await readDocument(resolve(source.baseDir, config.document));
  const operations = operationsOf(document);
  const nameOf = ({ id }: Operation): string =>
    prefixedName(config.prefix ?? api, id.replace(/[^\w-]+/g, "_").replace(/_$/, ""));

  function find(key: string): Operation {
    const [operation, other] = operations.filter(({ id, route }) => key === id || key === route);
    if (!operation) throw new UnsupportedError(`the document has no operation ${key}`);
    if (other) throw new UnsupportedError(`two operations have this id; write "${operation.route}"`);
    return operation;
  }

  function toolOf(operation: Operation, entry: OperationConfig): AnyTool {
    const {
      paging,
      undo,
      contentType,
      query,
      success = config.success,
      refusal = config.refusal,
      ...facts
    } = entry;
    const settings = { ...config, query: { ...config.query, ...query } };
    const { input, request } = importOperation(document, operation, settings, contentType);
    const name = nameOf(operation);
    const description = descriptionOf(operation);
    const tool = httpTool(
      { name, description, ...facts, input, http: { ...request, paging, success, refusal } },
      source,
    );
    const output = outputOf(document, operation);
    tool.output = output && paging ? listIn(output, paging.items) : output;
    if (!undo) return tool;

    const { args = {} } = undo;
    const undone = find(undo.operation);
    const listed = factsIn<OperationConfig>(
      own(config.operations, undone.id) ?? own(config.operations, undone.route),
    );
    const inverse = toolOf(undone, {
      query: listed.query,
      success: listed.success,
      refusal: listed.refusal,
      contentType: undo.contentType ?? listed.contentType,
    });
    const { properties, required } = inverse.input as { properties: JsonObject; required: string[] };
    const stray = Object.keys(args).find((key) => own(properties, key) === undefined);
    const missing = required.find((key) => own(args, key) === undefined);
    if (stray) throw new UnsupportedError(`its undo, ${undo.operation}, has no argument ${stray}`);
    if (missing) throw new UnsupportedError(`its undo, ${undo.operation}, needs the argument ${missing}`);
    new Placeholders(name, input, true).check(args);
    return {
      ...tool,
      target: { ...tool.target, undo: { ...inverse.target, args } },
      undo: async (call, context) => inverse.execute(fillJson(args, call), context),
    };
  }

  const tools = new Map<Operation, AnyTool>();
  const problems: Problem[] = [];
  for (const [key, entry] of Object.entries(config.operations)) {
    try {
      const operation = find(key);
      if (tools.has(operation)) throw new UnsupportedError("it is listed twice");
      tools.set(operation, toolOf(operation, factsIn<OperationConfig>(entry)));
    } catch (error) {
      if (!(error instanceof UnsupportedError)) throw error;
      problems.push({ field: key, message: error.message });
    }
  }
  if (problems.length > 0) throw new InputError(`Some operations of ${api} cannot be imported`, problems);

  const leftOut = operations
    .filter((operation) => !tools.has(operation))
    .map((operation) => ({ name: nameOf(operation), reason: `operations does not list ${operation.id}` }));
  return { tools: [...tools.values()], leftOut };
}
