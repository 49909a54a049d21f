import { z } from "zod/v4";
import { declaredToolShape, httpUrlSchema, jsonSchema, settingsSchema } from "../declared-facts.js";

export const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] as const;

const paramSchema = z.string().min(1).describe("The query parameter that takes it.");

export const pagingSchema = z
  .strictObject({
    items: z
      .string()
      .optional()
      .describe("Where a page holds its list, such as data. Left out: it is the list."),
    next: z.string().optional().describe("Where a page holds the address of the next one."),
    cursor: z
      .strictObject({
        from: z.string().optional().describe("Where a page holds the next cursor, such as meta.next."),
        last: z
          .string()
          .optional()
          .describe("The field of a page's last element that is the cursor, such as id."),
        param: paramSchema,
      })
      .refine(({ from, last }) => (from === undefined) !== (last === undefined), "needs either from or last")
      .optional()
      .describe("The next page is asked for with a cursor."),
    page: z
      .strictObject({
        param: paramSchema,
        first: z.literal([0, 1]).describe("The number of the first page."),
      })
      .optional()
      .describe("The next page is asked for by its number."),
    offset: z
      .string()
      .min(1)
      .optional()
      .describe("The query parameter that takes the number of elements to skip."),
    more: z
      .union([z.string(), z.literal(false)], { error: "must be a field such as has_more, or false" })
      .refine(
        (path) => !/(^|\.)(done|last|is_?last(_?page)?)$/i.test(String(path)),
        "must be true while more pages follow; leave it out for a flag that marks the last",
      )
      .optional()
      .describe(
        "Where a page says whether more follow. Left out: the usual fields. false: none of them counts.",
      ),
    maxPages: z
      .int()
      .min(1)
      .max(10_000)
      .optional()
      .describe("More pages than this is an error. Left out: 100."),
  })
  .refine(
    ({ next, cursor, page, offset }) => [next, cursor, page, offset].filter(Boolean).length <= 1,
    "takes only one of next, cursor, page and offset",
  )
  .describe("Fetch every page, and give one list. Without next, cursor, page or offset: by the Link header.");

const testSchema = z.union([z.string().min(1), z.literal(true)], {
  error: "must be a CEL expression over result, or true",
});

export const replyTestsShape = {
  success: testSchema
    .optional()
    .describe(
      "Whether a 2xx reply is a success: CEL over result, or true. Left out: unless ok or success is false.",
    ),
  refusal: testSchema
    .optional()
    .describe("Whether a 2xx reply that is no success changed nothing: CEL over result, or true."),
};

const requestSchema = z.strictObject({
  method: z.enum(METHODS).optional().describe("Left out: GET."),
  url: httpUrlSchema.describe("The address. {arg} placeholders may stand in its path and query."),
  query: settingsSchema
    .optional()
    .describe("A list repeats its parameter; an absent argument leaves it out."),
  separators: z
    .record(z.string(), z.string().min(1))
    .optional()
    .describe("Query parameter or form field to the text that joins its list into one value."),
  styles: z
    .record(z.string(), z.enum(["brackets", "json", "jsonEach"]))
    .optional()
    .describe("Query parameter or form field to how it is written: a list as name[], or any value as JSON."),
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
  paging: pagingSchema.optional(),
  ...replyTestsShape,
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
