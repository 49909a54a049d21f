import { Option } from "commander";
import { InputError, RefusedError, type Review, type SignOptions } from "../index.js";
import { shellWord, type Context, type Reply } from "./context.js";
import { ExitCode } from "./exit-code.js";
import { count, lines } from "./layout.js";
import { note } from "./output.js";
import { confirm, isInteractive } from "./prompts.js";
import { drawReview } from "./review-reply.js";
import { describeStatus, nextLine, type AnyOutcome } from "./status.js";
import { terminalText } from "./terminal-text.js";

export function digestOption(): Option {
  return new Option("--digest <digest>", "do not ask: the digest of what you reviewed, as show prints it");
}

export interface Asking {
  /** Given on the command line by somebody who has already reviewed it. */
  digest?: string | undefined;
  action: Review["answers"][number]["action"];
  question: string;
  /** Set when the answer drops diverging calls, which has a review of its own. */
  skip?: boolean;
  preview?: boolean | undefined;
  allRows?: boolean | undefined;
}

export function requireTerminal(context: Context, id: string): void {
  if (isInteractive()) return;
  const show = context.command(`show ${shellWord(id)}`);
  throw new InputError(
    `Without a terminal, signing needs --digest, so that a yes never lands on something unseen.\nNext: ${show}`,
  );
}

async function ask(context: Context, id: string, asking: Asking): Promise<SignOptions | undefined> {
  const { action, question, skip, preview, allRows } = asking;
  requireTerminal(context, id);
  const review = await (await context.open()).review(id, { skip, preview, allRows });
  const { digest, kind, status, answers } = review;
  if (digest === undefined) {
    const reason = status === "expired" ? "expired" : "state";
    throw new RefusedError(reason, `The ${kind} ${id} is ${status}, and nothing in it waits for a decision.`);
  }
  const isResolving = action !== "approve" && !skip;
  if (!answers.some((answer) => answer.action === action) || isResolving !== (review.type === "outcome"))
    throw new RefusedError("state", `The ${kind} ${id} is ${status}, and waits for another kind of answer.`);
  note(`${drawReview(review, allRows)}\n`);
  const shownAt = performance.now();
  if (!(await confirm(question))) return undefined;
  return { digest, readMs: Math.round(performance.now() - shownAt) };
}

/** What is needed to sign exactly what the person has seen. Undefined if they say no. */
export async function consent(
  context: Context,
  id: string,
  asking: Asking,
): Promise<SignOptions | undefined> {
  const { digest } = asking;
  const given = digest === undefined ? await ask(context, id, asking) : { digest };
  return given && { ...given, passphrase: await context.passphrase((await context.open()).keyring) };
}

/** The reply after a no. */
export async function unsignedReply(context: Context, id: string): Promise<Reply> {
  const outcome = await (await context.open()).show(id);
  const text = lines("Nothing was signed.", describeStatus(outcome), nextLine(context, outcome));
  return { json: outcome, text, exitCode: ExitCode.waiting };
}

async function stillNeeded(context: Context, quorum: Review["quorum"]): Promise<string[]> {
  const { approvers = [] } = await context.config();
  return quorum
    .filter(({ approvals, signedBy }) => signedBy.length < approvals)
    .map(({ approvals, role, signedBy }) => {
      const names = approvers
        .filter(({ name, roles }) => !signedBy.includes(name) && (!role || roles?.includes(role)))
        .map(({ name }) => name);
      const wanted =
        count(approvals - signedBy.length, "more signature") + (role ? ` with the role ${role}` : "");
      return terminalText(
        `Still needed: ${wanted}, from ${[...new Set(names)].join(", ")}. The requester does not count.`,
      );
    });
}

/** The reply after a signature, which may not be the last one that is needed. */
export async function signedReply(
  context: Context,
  outcome: AnyOutcome,
  { digest, skip }: { digest: string; skip?: boolean },
): Promise<Reply> {
  const isOpen = outcome.request?.digest === digest;
  const quorum = isOpen ? (await (await context.open()).review(outcome.id, { skip })).quorum : undefined;
  const needed = await stillNeeded(context, quorum ?? []);
  return {
    json: { ...outcome, quorum },
    text: lines("Signed.", ...needed, describeStatus(outcome), nextLine(context, outcome)),
  };
}
