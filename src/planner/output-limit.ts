import type { PlannerModel } from "./model.js";

/** What LangChain's providers call a model's output limit. There is no option for it on a single request. */
const LIMIT_FIELDS = ["maxTokens", "maxOutputTokens", "numPredict"];
/** Where a binding, and ChatOpenAI, keep the models that do the work. */
const INNER_FIELDS = ["bound", "completions", "responses"];

type Fields = Record<string, unknown>;

/** The output to ask for: the user's own limit, or else `usual` as far as the model is known to go. */
export function wantedOutput({ chat, maxOutputTokens }: PlannerModel, usual: number): number {
  const own = LIMIT_FIELDS.map((field) => (chat as unknown as Fields)[field]).find(
    (limit): limit is number => typeof limit === "number" && limit > 0,
  );
  return maxOutputTokens ?? own ?? Math.min(usual, chat.profile?.maxOutputTokens || usual);
}

/** A view of a model with another output limit. The model is the user's, and may be shared, so it is not changed. */
export function withOutputLimit<Model extends object>(model: Model, limit: number): Model {
  const changes: Fields = {};
  for (const field of LIMIT_FIELDS) if (field in model) changes[field] = limit;
  for (const field of INNER_FIELDS) {
    const inner = (model as Fields)[field];
    if (inner instanceof Object && "invoke" in inner) changes[field] = withOutputLimit(inner, limit);
  }
  // ChatOpenAI drops the text of a refusal unless it keeps the raw response.
  if ("__includeRawResponse" in model) changes.__includeRawResponse = true;
  return Object.keys(changes).length === 0 ? model : Object.assign(Object.create(model) as Model, changes);
}
