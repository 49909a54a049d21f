/** The functions through which a model answers the planner. */
export const SUBMIT_PLAN = "submit_plan";
export const ASK_PERSON = "ask_person";
export const INVESTIGATE = "investigate";
export const SUBMIT_VALUES = "submit_values";
