import { excerpt, type JsonObject } from "../util/json.js";
import { ExpressionError, expressionOf, NO_BINDINGS } from "./expression.js";

const QUOTED = `A fixed name needs quotes of its own, as in lock: "'orders-db'"`;

/** Checks a plan's `lock`, and gives its value if the parameters are there. Throws ExpressionError. */
export function lockValueOf(source: string, params: JsonObject | undefined): string | undefined {
  let expression;
  try {
    expression = expressionOf(source);
  } catch (error) {
    throw new ExpressionError(`${(error as Error).message}. ${QUOTED}`);
  }
  if ([...expression.variables].some((name) => name !== "params"))
    throw new ExpressionError("may read only params, since it is taken before the first step");
  if (!params) return undefined;
  const value = expression.evaluate({ ...NO_BINDINGS, params });
  if (typeof value === "number" || (typeof value === "string" && value !== "")) return String(value);
  throw new ExpressionError(`gives ${excerpt(value)}, and must give a name or a number`);
}
