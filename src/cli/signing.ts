import { InvalidArgumentError, Option } from "commander";
import {
  count,
  InputError,
  parseExactJson,
  RefusedError,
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
import { describeStatus, nextLine, type AnyOutcome } from "./status.js";
import { terminalJson, terminalText } from "./terminal-text.js";

export function digestOption(): Option {
  return new Option("--digest <digest>", "do not ask: the digest of what you reviewed, as show prints it");
}

/** Wrapped, since commander takes a bare null for a missing value. */
function parseResult(text: string): { value: Json } {
  try {
    return { value: parseExactJson(text) };
  } catch {
    throw new InvalidArgumentError(`It must be JSON, such as '{"id": "re_12"}'.`);
  }
}

export function resultOption(): Option {
  return new Option("--result <json>", "with --done: the result for later steps to use")
    .argParser(parseResult)
    .conflicts(["retry", "skip"]);
}

export function resolveQuestion(
  action: "done" | "retry" | "skip",
  call: number | undefined,
  result: { value: Json } | undefined,
): string {
  const calls = call === undefined ? "every call above" : `call ${call}`;
  return {
    done: `Record ${calls} as done${result ? `, with the result ${terminalJson(result.value)}` : ""}?`,
    retry: `Send ${calls} again? If it did take effect, it will happen twice.`,
    skip: `Go on without ${calls}?`,
  }[action];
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

/** Shows a review and asks, unless the answer does not fit it. Undefined after a no. */
export async function confirmReview(
  review: Review,
  { action, question, skip, allRows }: Asking,
): Promise<SignOptions | undefined> {
  const { id, digest, kind, status, answers } = review;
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

async function ask(context: Context, id: string, asking: Asking): Promise<SignOptions | undefined> {
  const { skip, preview, allRows } = asking;
  requireTerminal(context, id);
  return confirmReview(await (await context.open()).review(id, { skip, preview, allRows }), asking);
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
