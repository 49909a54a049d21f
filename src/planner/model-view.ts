import type { PlannerModel } from "./model.js";
import { carefully, CONVERTER, type Convert } from "./openai-message.js";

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

/** The model as one request needs it. The model itself may be the user's, and shared, so it is not changed. */
export function viewOf<Model extends object>(model: Model, limit: number): Model {
  const changes: Fields = {};
  for (const field of LIMIT_FIELDS) if (field in model) changes[field] = limit;
  for (const field of INNER_FIELDS) {
    const inner = (model as Fields)[field];
    if (inner instanceof Object && "invoke" in inner) changes[field] = viewOf(inner, limit);
  }
  if (CONVERTER in model) changes[CONVERTER] = carefully(model[CONVERTER] as Convert);
  return Object.keys(changes).length === 0 ? model : Object.assign(Object.create(model) as Model, changes);
}
