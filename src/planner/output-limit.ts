import type { PlannerModel } from "./model.js";

/** The fields in which LangChain's providers keep a model's output limit. */
const LIMIT_FIELDS = ["maxTokens", "maxOutputTokens", "numPredict"];
/** The fields in which a binding, and ChatOpenAI, keep the models that they delegate to. */
const INNER_FIELDS = ["bound", "completions", "responses"];

/** The ChatOpenAI option that attaches the raw response to a reply. The text of a refusal is found only there. */
const RAW_RESPONSE = "__includeRawResponse";

type Fields = Record<string, unknown>;

/** The output to ask for: the user's own limit, or else `usual` as far as the model is known to go. */
export function wantedOutput({ chat, maxOutputTokens }: PlannerModel, usual: number): number {
  const own = LIMIT_FIELDS.map((field) => (chat as unknown as Fields)[field]).find(
    (limit): limit is number => typeof limit === "number" && limit > 0,
  );
  return maxOutputTokens ?? own ?? Math.min(usual, chat.profile?.maxOutputTokens || usual);
}

/**
 * The model with an output limit for one request. LangChain has no call option for that, and the model may be
 * the user's own and shared, so the fields are overridden on an object that inherits from it.
 */
export function withOutputLimit<Model extends object>(model: Model, limit: number): Model {
  const changes: Fields = {};
  for (const field of LIMIT_FIELDS) if (field in model) changes[field] = limit;
  for (const field of INNER_FIELDS) {
    const inner = (model as Fields)[field];
    if (inner instanceof Object && "invoke" in inner) changes[field] = withOutputLimit(inner, limit);
  }
  if (RAW_RESPONSE in model) changes[RAW_RESPONSE] = true;
  return Object.keys(changes).length === 0 ? model : Object.assign(Object.create(model) as Model, changes);
}
