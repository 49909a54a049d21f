import type { Operation } from "./document.js";
import { schemasAt } from "../../plan/json-schema.js";
import { isObject, type JsonObject } from "../../util/json.js";
import { childOf } from "../../util/pointer.js";

/** The schema of an operation's successful replies, if the document gives one for each that has a body. */
export function outputOf(document: JsonObject, { definition }: Operation): JsonObject | undefined {
  const replies = Object.entries(isObject(definition.responses) ? definition.responses : {});
  const schemas = replies
    .filter(([status]) => status.startsWith("2") && status !== "204")
    .flatMap(([, reply]) => {
      const { content } = schemasAt({ ...(reply as JsonObject), components: document.components! }, []).at(
        -1,
      )!;
      const media = Object.entries(isObject(content) ? content : {}).filter(([type]) =>
        /[/+]json\b/.test(type),
      );
      return media.length > 0 ? media.map(([, each]) => childOf(each, "schema") ?? {}) : {};
    });
  return schemas.length > 0 ? { anyOf: schemas, components: document.components ?? {} } : undefined;
}

/** The schema of the list in a page, if the page's schema has one there. */
export function listIn(page: JsonObject, items: string | undefined): JsonObject | undefined {
  const lists = schemasAt(page, items?.split(".") ?? []).filter(({ type }) => type === "array");
  return lists.length > 0 ? { anyOf: lists, components: page.components! } : undefined;
}
