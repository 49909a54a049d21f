import { z } from "zod/v4";

/** Where `asplanned serve` listens, and links point, unless they are told otherwise. */
export const INBOX_PORT = 7526;

/** fetch refuses a password in an address, with an error that repeats it. */
export const addressSchema = z
  .url({ protocol: /^https?$/, error: "must be an http or https address", abort: true })
  .refine((text) => !new URL(text).username && !new URL(text).password, "may not hold a user or password");

const secretName = z
  .string({ error: "must be the name of a secret, such as APPROVALS_WEBHOOK_SECRET" })
  .regex(/^(?!whsec_)[A-Za-z_][\w.-]*$/, "must be the name of a secret, not its value");

const url = z.union([addressSchema, z.strictObject({ secret: secretName })]);

const failures = z.boolean().describe("False leaves out the messages about failed runs.").optional();

const receiverSchema = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("webhook"),
    url,
    failures,
    secret: secretName.describe("The name of the secret that signs each message."),
  }),
  z.strictObject({ type: z.literal("slack"), url, failures }),
]);

export const notificationsSchema = z.strictObject({
  receivers: z.array(receiverSchema).optional(),
  inboxUrl: addressSchema
    .describe(
      `Where links in messages, and those that agents give, point. Default: http://127.0.0.1:${INBOX_PORT}.`,
    )
    .optional(),
});

export type ReceiverConfig = z.output<typeof receiverSchema>;

type Links = Pick<z.output<typeof notificationsSchema>, "inboxUrl"> | undefined;

/** Drops the query, so that a sign-in link given as `inboxUrl` is never passed on. */
export function inboxUrlOf(links: Links): string {
  const { origin, pathname } = new URL(links?.inboxUrl ?? `http://127.0.0.1:${INBOX_PORT}`);
  return `${origin}${pathname.replace(/\/?$/, "/")}`;
}

export function reviewUrlOf(links: Links, id: string): string {
  return `${inboxUrlOf(links)}review/${encodeURIComponent(id)}`;
}
