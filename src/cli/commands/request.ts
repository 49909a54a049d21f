import type { Command } from "commander";
import { durationMs, ExportedRequest, visibleText, type SignatureFile } from "../../internal.js";
import { shellWord, type Context, type DefineCommand } from "../context.js";
import { ExitCode } from "../exit-code.js";
import { readJsonFile, writePrivately } from "../json-file.js";
import { lines } from "../layout.js";
import { ALL, DIGEST, REPEATS, RESULT, wholeNumber } from "../options.js";
import { drawReview } from "../review-reply.js";
import {
  chosenAction,
  COMMENT,
  confirmReview,
  requireDigestOrTerminal,
  signedReply,
  type SignFlags,
} from "../signing.js";
import { terminalJson } from "../terminal-text.js";

type RequestFlags = SignFlags & { reason?: string; output?: string };

/** Writes `content` to the file and says so, or makes it the command's whole answer. */
async function deliver(
  context: Context,
  content: object,
  output: string | undefined,
  about: { id: string; digest: string },
  next: string,
): Promise<void> {
  if (output === undefined) return context.reply({ json: content, text: () => terminalJson(content, 2) });
  await writePrivately(output, `${terminalJson(content, 2)}\n`);
  const text = lines(
    `Wrote ${visibleText(output)}.`,
    `Next, on the other machine: asplanned request ${next} ${shellWord(output)}`,
  );
  await context.reply({ json: { ...about, file: output }, text });
}

async function sign(context: Context, file: string, flags: RequestFlags, command: Command): Promise<void> {
  const { call, result, reason, comment, expires: expiresIn, all: allRows } = flags;
  const action = chosenAction(flags, command);
  if (expiresIn !== undefined) durationMs(expiresIn);
  const keyring = await context.keyring();
  const exported = new ExportedRequest(await readJsonFile(file), { keyring });
  const { id, request } = exported;
  const skip = action === "skip" && request.type !== "outcome";
  if (skip && !reason?.trim()) command.error("--skip needs --reason, which reaches the agent.");
  requireDigestOrTerminal(flags.digest, `asplanned request show ${shellWord(file)}`);
  const signing = { ...flags, action, dropsCalls: skip };
  const given = await confirmReview(signing, () =>
    exported.review({ skip, allRows, repeats: flags.repeats }),
  );
  if (!given)
    return context.reply({
      json: { id, signed: false },
      text: "Nothing was signed.",
      exitCode: ExitCode.waiting,
    });
  const answer = { action, call, result: result?.value, reason, comment, expiresIn };
  const signed = await exported.sign({ ...given, ...answer, passphrase: await context.passphrase(keyring) });
  await deliver(context, signed, flags.output, { id, digest: given.digest }, "import");
}

export const request: DefineCommand = (command, context) => {
  command.description("Have a request signed on another machine");
  const outputOption = ["--output <file>", "where to write (default: standard output)"] as const;
  command
    .command("export <id>")
    .description("Write what waits for a person, with its whole journal")
    .option(...outputOption)
    .action(async (id: string, { output }: { output?: string }) => {
      const exported = await (await context.open()).exportRequest(id);
      await deliver(context, exported, output, { id, digest: exported.digest }, "sign");
    });
  command
    .command("show <file>")
    .description("Verify an exported request, and show its review")
    .option("--skip", "show what sign --skip would sign")
    .addOption(ALL)
    .action(async (file: string, { skip, all: allRows }: { skip?: true; all?: true }) => {
      const review = await new ExportedRequest(await readJsonFile(file)).review({ skip, allRows });
      await context.reply({
        json: review,
        text: () => lines(drawReview(review, allRows), "", `Next: asplanned request sign ${shellWord(file)}`),
      });
    });
  command
    .command("sign <file>")
    .description("Review an exported request and sign it. Only your key is needed")
    .addOption(DIGEST)
    .addOption(COMMENT)
    .option("--skip", "drop the diverging calls, or go on without a call in doubt")
    .option("--reason <text>", "with --skip: why; the agent is told")
    .option("--done", "a call in doubt took effect")
    .option("--retry", "a call in doubt had no effect: send it again")
    .addOption(RESULT)
    .option("--call <n>", "only the call in doubt with this number", wholeNumber(1))
    .option("--expires <duration>", "how long the signature lasts, such as 2h")
    .addOption(REPEATS)
    .addOption(ALL)
    .option(...outputOption)
    .action((file: string, flags: RequestFlags, signCommand: Command) =>
      sign(context, file, flags, signCommand),
    );
  command
    .command("import <file>")
    .description("Record a signature that request sign wrote")
    .action(async (file: string) => {
      const signed = await readJsonFile(file);
      const outcome = await (await context.open()).importSignature(signed);
      const { digest, answer } = (signed as SignatureFile).signature.statement;
      const skip = answer.action === "skip" && outcome.request?.type === "amendment";
      await context.reply(await signedReply(context, outcome, digest, skip));
    });
};
