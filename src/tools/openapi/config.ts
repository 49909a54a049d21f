import { z } from "zod/v4";
import {
  classOrFacts,
  factsShape,
  httpUrlSchema,
  jsonSchema,
  selectionShape,
  settingsSchema,
} from "../declared-facts.js";
import { pagingSchema, replyTestsShape } from "../http/config.js";

const operationSchema = z.strictObject({
  ...factsShape,
  paging: pagingSchema.optional(),
  query: settingsSchema.optional().describe("Added to this operation's query, such as a page size."),
  ...replyTestsShape,
  contentType: z
    .string()
    .min(1)
    .optional()
    .describe("The media type of its body, where the document offers several."),
  undo: z
    .strictObject({
      operation: z.string().min(1).describe("Another operation of this document."),
      args: z
        .record(z.string(), jsonSchema)
        .optional()
        .describe("Its arguments, with {arg} and {result.key}."),
      contentType: z.string().min(1).optional().describe("The media type of its body."),
    })
    .optional()
    .describe("The call that takes this one back."),
});

export const openApiSchema = z.strictObject({
  document: z.string().min(1).describe("An OpenAPI 3 file, in JSON or YAML."),
  baseUrl: httpUrlSchema.optional().describe("Left out: the document's server, if it names exactly one."),
  headers: settingsSchema.optional().describe("Sent with every request. Credentials are { secret: NAME }."),
  query: settingsSchema.optional().describe("Added to every request's query."),
  ...replyTestsShape,
  prefix: selectionShape.prefix,
  operations: z
    .record(z.string(), classOrFacts(operationSchema))
    .describe('The operations to import, by operationId or as "GET /path", each with a class or facts.'),
});

export type OpenApiConfig = z.infer<typeof openApiSchema>;
export type OperationConfig = z.infer<typeof operationSchema>;
