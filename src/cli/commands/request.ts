import type { Command } from "commander";
import { durationMs, ExportedRequest, InputError, type Json, type SignatureFile } from "../../internal.js";
import { shellWord, type Context, type GlobalOptions } from "../context.js";
import { ExitCode } from "../exit-code.js";
import { readJsonFile, writeJsonFile } from "../json-file.js";
import { lines } from "../layout.js";
import { localKeyring } from "../local-keyring.js";
import { wholeNumber } from "../option-values.js";
import { isInteractive } from "../prompts.js";
import { allRowsOption, drawReview } from "../review-reply.js";
import { confirmReview, digestOption, resolveQuestion, resultOption, signedReply } from "../signing.js";
import { terminalJson, terminalText } from "../terminal-text.js";

const ANSWERS = ["done", "retry", "skip"] as const;

type SignFlags = Partial<Record<(typeof ANSWERS)[number] | "all", true>> & {
  result?: { value: Json };
  call?: number;
  reason?: string;
  digest?: string;
  expires?: string;
  output?: string;
};

/** Writes `content` to the file and says so, or makes it the command's whole answer. */
async function deliver(
  context: Context,
  content: object,
  output: string | undefined,
  about: { id: string; digest: string },
  next: string,
): Promise<void> {
  if (output === undefined) return context.reply({ json: content, text: () => terminalJson(content, 2) });
  await writeJsonFile(output, content);
  const text = lines(
    `Wrote ${terminalText(output)}.`,
    `Next, on the other machine: asplanned request ${next} ${shellWord(output)}`,
  );
  await context.reply({ json: { ...about, file: output }, text });
}

async function sign(context: Context, file: string, flags: SignFlags, command: Command): Promise<void> {
  const { call, result, reason, expires: expiresIn, all: allRows } = flags;
  const [action = "approve", another] = ANSWERS.filter((each) => flags[each]);
  if (another) command.error("Choose one of --done, --retry and --skip.");
  if (expiresIn !== undefined) durationMs(expiresIn);
  const keyring = await localKeyring(context, command.optsWithGlobals<GlobalOptions>().config);
  const exported = new ExportedRequest(await readJsonFile(file), { keyring });
  const skip = action === "skip" && exported.request.type !== "outcome";
  if (skip && !reason?.trim()) command.error("--skip needs --reason, which reaches the agent.");
  if (flags.digest === undefined && !isInteractive()) {
    throw new InputError(
      `Without a terminal, signing needs --digest, so that a yes never lands on something unseen.\nNext: asplanned request show ${shellWord(file)}`,
    );
  }
  const question =
    action === "approve"
      ? "Approve?"
      : skip
        ? "Drop these calls, and let the rest run?"
        : resolveQuestion(action, call, result);
  const given =
    flags.digest === undefined
      ? await confirmReview(await exported.review({ skip, allRows }), { action, question, skip, allRows })
      : { digest: flags.digest };
  const { id } = exported;
  if (!given)
    return context.reply({
      json: { id, signed: false },
      text: "Nothing was signed.",
      exitCode: ExitCode.waiting,
    });
  const passphrase = await context.passphrase(keyring);
  const signed = await exported.sign({
    ...given,
    passphrase,
    action,
    call,
    result: result?.value,
    reason,
    expiresIn,
  });
  await deliver(context, signed, flags.output, { id, digest: given.digest }, "import");
}

export function registerRequest(program: Command, context: Context): void {
  const request = program.command("request").description("Have a request signed on another machine");
  const outputOption = ["--output <file>", "where to write (default: standard output)"] as const;
  request
    .command("export <id>")
    .description("Write what waits for a person, with its whole journal")
    .option(...outputOption)
    .action(async (id: string, { output }: { output?: string }) => {
      const exported = await (await context.open()).exportRequest(id);
      await deliver(context, exported, output, { id, digest: exported.digest }, "sign");
    });
  request
    .command("show <file>")
    .description("Verify an exported request, and show its review")
    .option("--skip", "show what sign --skip would sign")
    .addOption(allRowsOption())
    .action(async (file: string, { skip, all: allRows }: { skip?: true; all?: true }) => {
      const review = await new ExportedRequest(await readJsonFile(file)).review({ skip, allRows });
      await context.reply({
        json: review,
        text: () => lines(drawReview(review, allRows), "", `Next: asplanned request sign ${shellWord(file)}`),
      });
    });
  request
    .command("sign <file>")
    .description("Review an exported request and sign it. Only your key is needed")
    .addOption(digestOption())
    .option("--skip", "drop the diverging calls, or go on without a call in doubt")
    .option("--reason <text>", "with --skip: why; the agent is told")
    .option("--done", "a call in doubt took effect")
    .option("--retry", "a call in doubt had no effect: send it again")
    .addOption(resultOption())
    .option("--call <n>", "only the call in doubt with this number", wholeNumber(1))
    .option("--expires <duration>", "how long the signature lasts, such as 2h")
    .addOption(allRowsOption())
    .option(...outputOption)
    .action((file: string, flags: SignFlags, command: Command) => sign(context, file, flags, command));
  request
    .command("import <file>")
    .description("Record a signature that request sign wrote")
    .action(async (file: string) => {
      const signed = await readJsonFile(file);
      const outcome = await (await context.open()).importSignature(signed);
      const { digest, answer } = (signed as SignatureFile).signature.statement;
      const skip = answer.action === "skip" && outcome.request?.type === "amendment";
      await context.reply(await signedReply(context, outcome, { digest, skip }));
    });
}
