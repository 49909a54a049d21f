import pTimeout from "p-timeout";
import { z } from "zod/v4";
import { InputError, parseSource, RefusedError, type Orchestrator, type SignOptions } from "../internal.js";
import { undoMark } from "./pages/controls.js";
import type { Setback } from "./pages/progress.js";
import { tighten } from "./tighten.js";

/** Long enough for a refusal to come back, and for the next page to show the run as begun. */
const START_WAIT_MS = 300;

const fieldsSchema = z.looseObject({
  // An absent digest becomes "", which matches no request, so that a form cannot answer whatever happens to wait now.
  digest: z.string().default(""),
  reason: z.string().default(""),
  comment: z.string().optional(),
  document: z.string().default(""),
  shown: z.string().default(""),
  result: z.string().default(""),
  call: z.string().regex(/^\d*$/).default(""),
  action: z.enum(["done", "retry", "skip"]).optional(),
  repeats: z.enum(["skip", "send"]).optional(),
  passphrase: z.string().optional(),
  readMs: z.int().min(0).optional(),
});

type Fields = z.output<typeof fieldsSchema>;
type Action = (id: string, fields: Fields) => Promise<unknown>;

export function fieldsOf(body: unknown): Fields {
  const { data, error } = fieldsSchema.safeParse(body);
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => ({ field: path.join("."), message }));
  throw new InputError("The form is not valid", problems);
}

const signing = ({ digest, passphrase, readMs, comment }: Fields): SignOptions => ({
  digest,
  passphrase,
  readMs,
  comment,
});

/** What the inbox's forms can do, each to one plan or scope. */
export function actionsOf(
  orchestrator: Orchestrator,
  setbacks: Map<string, Setback>,
): Record<string, Action> {
  /** Answers once the work has ended or is under way. An error that comes later is kept for the plan's page. */
  async function start(id: string, of: Setback["of"], work: Promise<unknown>): Promise<void> {
    setbacks.delete(id);
    await pTimeout(work, { milliseconds: START_WAIT_MS, message: false });
    work.catch(({ message }: Error) => setbacks.set(id, { of, message }));
  }

  async function undo(id: string): Promise<void> {
    const { failure } = await orchestrator.undo(id);
    // A call whose undo failed says so itself, in the review.
    if (failure?.status === "denied") setbacks.set(id, { of: "undo", message: failure.reason });
  }

  return {
    approve: (id, fields) =>
      orchestrator.approve(id, { ...signing(fields), repeats: fields.repeats, byPerson: true }),
    renew: (id) => orchestrator.renew(id),
    reject: (id, { digest, reason }) => orchestrator.reject(id, { digest, reason }),
    skip: (id, fields) => orchestrator.reject(id, { ...signing(fields), reason: fields.reason, skip: true }),
    async resolve(id, fields) {
      const { action, call, result } = fields;
      const hasResult = action === "done" && result.trim() !== "";
      return orchestrator.resolve(id, {
        ...signing(fields),
        action: action!,
        ...(call !== "" && { call: Number(call) }),
        ...(hasResult && { result: (await parseSource(result)).value }),
      });
    },
    edit: (id, { document, digest }) => orchestrator.edit(id, document, { digest }),
    tighten: (id, fields) => tighten(orchestrator, id, fields),
    run: (id) => start(id, "run", orchestrator.run(id)),
    cancel: (id, { reason }) =>
      start(id, "run", orchestrator.cancel(id, { reason: reason.trim() || undefined })),
    revoke: (id, { reason }) => orchestrator.revokeScope(id, { reason: reason.trim() || undefined }),
    async undo(id, { shown }) {
      if (shown !== undoMark((await orchestrator.review(id)).undo))
        throw new RefusedError(
          "digest",
          `Plan ${id} has changed since this was opened, so nothing was undone. Look at it again.`,
        );
      return start(id, "undo", undo(id));
    },
  };
}
