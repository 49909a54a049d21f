import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { editorSchemas } from "../scripts/editor-schemas.mjs";
import { creditPlan } from "./support/shop.js";

const stored = (name) => JSON.parse(readFileSync(new URL(`../schemas/${name}`, import.meta.url), "utf8"));

test.each(Object.entries(editorSchemas()))("schemas/%s is current (npm run schemas)", (name, schema) => {
  expect(stored(name)).toEqual(JSON.parse(JSON.stringify(schema)));
});

test("an editor accepts a sound plan, and marks a misspelt key deep in a group", () => {
  const validate = new Ajv({ strict: false }).compile(stored("plan.schema.json"));
  const plan = creditPlan();
  expect(validate(plan)).toBe(true);
  plan.steps[1].steps[0].envelope.amount.maxx = 5;
  expect(validate(plan)).toBe(false);
});
