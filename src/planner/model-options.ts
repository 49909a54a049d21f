import { z } from "zod/v4";

/** A model as data, which YAML can hold. */
export const modelOptionsSchema = z
  .strictObject({
    name: z.string(),
    baseUrl: z.url(),
    api: z
      .enum(["responses", "chat-completions", "native"])
      .describe("What the server speaks. Default: responses for OpenAI and Azure, else chat-completions."),
    apiKeyEnv: z.string().describe("The environment variable that holds the key."),
    reasoningEffort: z
      .enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"])
      .describe("Default: the model's own."),
    timeoutMs: z.int().min(1),
    maxOutputTokens: z.int().min(1),
  })
  .partial();

export type ModelOptions = z.infer<typeof modelOptionsSchema>;
