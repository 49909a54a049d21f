import { Option, type Command } from "commander";
import {
  commentOf,
  digestOfChoice,
  InputError,
  neededWords,
  RefusedError,
  visibleText,
  type Json,
  type Review,
  type SignOptions,
} from "../internal.js";
import { shellWord, type Context, type Reply } from "./context.js";
import { ExitCode } from "./exit-code.js";
import { lines } from "./layout.js";
import { note } from "./output.js";
import { confirm, isInteractive } from "./prompts.js";
import { drawReview } from "./review-reply.js";
import { statusText, type AnyOutcome } from "./status.js";
import { terminalJson } from "./terminal-text.js";

const RESOLUTIONS = ["done", "retry", "skip"] as const;
type Resolution = (typeof RESOLUTIONS)[number];

/** The options of the commands that sign. Each command takes some of them. */
export interface SignFlags extends Partial<Record<Resolution, true>> {
  /** Given by somebody who has already read the review, so nothing is asked. */
  digest?: string;
  call?: number;
  result?: { value: Json };
  expires?: string;
  preview?: boolean;
  admit?: true;
  repeats?: SignOptions["repeats"];
  comment?: string;
  all?: true;
}

/** The answer that a person is asked to sign. */
export interface Signing extends SignFlags {
  action: "approve" | Resolution;
  /** Set when the answer drops diverging calls, which has a review of its own. */
  dropsCalls?: boolean;
  /** Replaces the action's usual question. */
  question?: string;
}

/** Checked as it is parsed, so that a fault is not found only after the review has been read. */
export const COMMENT = new Option(
  "--comment <text>",
  "signed with your answer, and shown in the log and the review",
).argParser((text) => commentOf(text) ?? "");

export const CHOOSE_ONE = "Choose one of --done, --retry and --skip.";

/** The one of `--done`, `--retry` and `--skip` that was given. With none, the answer is an approval. */
export function chosenAction(flags: SignFlags, command: Command): Signing["action"] {
  const [action = "approve", another] = RESOLUTIONS.filter((each) => flags[each]);
  if (another) command.error(CHOOSE_ONE);
  return action;
}

function questionOf({ action, dropsCalls, call, result }: Signing): string {
  const calls = call === undefined ? "every call above" : `call ${call}`;
  return {
    approve: "Approve?",
    done: `Record ${calls} as done${result ? `, with the result ${terminalJson(result.value)}` : ""}?`,
    retry: `Send ${calls} again? If it did take effect, it will happen twice.`,
    skip: dropsCalls ? "Drop these calls, and let the rest run?" : `Go on without ${calls}?`,
  }[action];
}

/** `show` is the command that prints the digest. */
export function requireDigestOrTerminal(digest: string | undefined, show: string): void {
  if (digest !== undefined || isInteractive()) return;
  throw new InputError(
    `Without a terminal, signing needs --digest, so that a yes never lands on something unseen.\nNext: ${show}`,
  );
}

/** Shows the review and asks, unless a digest was given. Refuses an answer that does not fit. Undefined after a no. */
export async function confirmReview(
  signing: Signing,
  load: () => Promise<Review>,
): Promise<SignOptions | undefined> {
  if (signing.digest !== undefined)
    return { digest: signing.digest, repeats: signing.repeats, byPerson: true };
  const { action, dropsCalls, all, question = questionOf(signing) } = signing;
  const review = await load();
  const { id, digest, kind, status, answers } = review;
  if (digest === undefined) {
    const reason = status === "expired" ? "expired" : "state";
    throw new RefusedError(reason, `The ${kind} ${id} is ${status}, and nothing in it waits for a decision.`);
  }
  const isResolving = action !== "approve" && !dropsCalls;
  if (!answers.some((answer) => answer.action === action) || isResolving !== (review.type === "outcome"))
    throw new RefusedError("state", `The ${kind} ${id} is ${status}, and waits for another kind of answer.`);
  note(`${drawReview(review, all)}\n`);
  if (review.repeats?.needsChoice)
    throw new InputError(
      `Some of its calls were sent already. Choose what becomes of them.\nNext: asplanned approve ${id} --repeats skip    or    --repeats send`,
    );
  const shownAt = performance.now();
  if (!(await confirm(question))) return undefined;
  return { digest, repeats: signing.repeats, readMs: Math.round(performance.now() - shownAt) };
}

/** What is needed to sign exactly what the person has seen of a stored plan or scope. Undefined if they say no. */
export async function consent(
  context: Context,
  id: string,
  signing: Signing,
): Promise<SignOptions | undefined> {
  const { digest, dropsCalls: skip, preview = "auto", admit, repeats, all: allRows } = signing;
  const { expires: expiresIn, comment } = signing;
  requireDigestOrTerminal(digest, context.command(`show ${shellWord(id)}`));
  const orchestrator = await context.open();
  const given = await confirmReview(signing, () =>
    orchestrator.review(id, { skip, preview, admit, repeats, allRows }),
  );
  return (
    given && { ...given, expiresIn, comment, passphrase: await context.passphrase(orchestrator.keyring) }
  );
}

/** The reply after a no. */
export async function unsignedReply(context: Context, id: string): Promise<Reply> {
  const outcome = await (await context.open()).show(id);
  const text = lines("Nothing was signed.", statusText(context, outcome));
  return { json: outcome, text, exitCode: ExitCode.waiting };
}

/** The reply after a signature, which may not be the last one that is needed. */
export async function signedReply(
  context: Context,
  outcome: AnyOutcome,
  digest: string,
  skip?: boolean,
): Promise<Reply> {
  const { request } = outcome;
  const isOpen =
    request &&
    (request.type === "plan" || [request.digest, digestOfChoice(request.digest, "skip")].includes(digest));
  const orchestrator = await context.open();
  // The request's own digest stands for the review with the repeats that signing it has answered.
  const standing = async (): Promise<Review["signing"]> =>
    digest === request!.digest
      ? (await orchestrator.review(outcome.id, { skip })).signing
      : orchestrator.signing(outcome.id, { digest });
  const { quorum, needed = [] } = (isOpen && (await standing())) || {};
  const wanted = needed.map((each) => visibleText(`Still needed: ${neededWords(each)}.`));
  return { json: { ...outcome, quorum }, text: lines("Signed.", ...wanted, statusText(context, outcome)) };
}
