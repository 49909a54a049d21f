import { z } from "zod/v4";
import { declaredToolShape, jsonSchema, settingsSchema } from "../declared-facts.js";

const QUOTES = 'in YAML, a "{placeholder}" and a number need their quotes';

const wordsSchema = z
  .array(
    z.union(
      [
        z.string(),
        z.strictObject({
          when: z.string().describe("An argument. The words are left out if it is absent, null or false."),
          add: z.array(z.string()).min(1),
        }),
      ],
      { error: `must be text or { when, add }; ${QUOTES}` },
    ),
    { error: 'must be a list such as [git, tag, "{name}"]; no shell splits it into words' },
  )
  .min(1);

export const commandToolSchema = z.strictObject({
  ...declaredToolShape,
  command: wordsSchema.describe("The program and its arguments, with {arg} placeholders. Never a shell."),
  undo: wordsSchema.optional().describe("The command that takes a call back. It may also use {result.key}."),
  cwd: z.string().optional().describe("The working folder. Left out: the configuration's."),
  env: settingsSchema.optional().describe("Added to a minimal environment."),
  stdin: jsonSchema.optional().describe("Text for standard input, or an object or list to send as JSON."),
  output: z
    .enum(["json", "text", "lines"])
    .optional()
    .describe("How to read standard output. Left out: a JSON object or list if it is one, else text."),
  okExitCodes: z
    .array(z.int().min(1).max(255))
    .optional()
    .describe("Exit codes that mean success, as 0 does."),
});

export type CommandToolConfig = z.infer<typeof commandToolSchema>;
export type Words = z.infer<typeof wordsSchema>;
