import { z } from "zod";
import { declaredToolShape, httpUrlSchema, jsonSchema, settingsSchema } from "../declared-facts.js";

export const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] as const;

export const pagingSchema = z.strictObject({
  items: z
    .string()
    .optional()
    .describe("Where a page holds its list, such as data. Left out: it is the list."),
  cursor: z
    .strictObject({
      from: z.string().describe("Where a page holds the next cursor, such as meta.next."),
      param: z.string().describe("The query parameter that takes it."),
    })
    .optional()
    .describe("Left out: follow the Link header."),
  maxPages: z
    .int()
    .min(1)
    .max(10_000)
    .optional()
    .describe("More pages than this is an error. Left out: 100."),
});

const requestSchema = z.strictObject({
  method: z.enum(METHODS).optional().describe("Left out: GET."),
  url: httpUrlSchema.describe("The address. {arg} placeholders may stand in its path and query."),
  query: settingsSchema
    .optional()
    .describe("A list repeats its parameter; an absent argument leaves it out."),
  separators: z
    .record(z.string(), z.string().min(1))
    .optional()
    .describe("Query parameter to the text that joins its list into one value."),
  headers: settingsSchema.optional().describe("Credentials are written { secret: NAME }."),
  body: jsonSchema.optional().describe("A placeholder on its own keeps the argument's type."),
  encoding: z.enum(["json", "form", "text"]).optional().describe("How the body is sent. Left out: json."),
  idempotencyHeader: z
    .union([z.string().min(1), z.literal(false)])
    .optional()
    .describe("The header for the idempotency key. Left out: Idempotency-Key, on all but GET and HEAD."),
  okStatus: z
    .array(z.int().min(300).max(599))
    .optional()
    .describe("Statuses that mean success, as 2xx does."),
  output: z
    .enum(["json", "text", "lines", "response"])
    .optional()
    .describe("How to read the reply. response gives { status, body }. Left out: by its content."),
  paging: pagingSchema.optional().describe("Fetch every page, and give one list."),
});

export const httpToolSchema = z.strictObject({
  ...declaredToolShape,
  http: requestSchema.describe("The request that a call sends."),
  undo: requestSchema
    .optional()
    .describe("The request that takes a call back. It may also use {result.key}."),
});

export type HttpToolConfig = z.infer<typeof httpToolSchema>;
export type RequestConfig = z.infer<typeof requestSchema>;
export type Paging = z.infer<typeof pagingSchema>;
