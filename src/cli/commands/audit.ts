import { count, visibleText, type Audit } from "../../internal.js";
import type { Context, DefineCommand } from "../context.js";
import { ExitCode } from "../exit-code.js";
import { readJsonFile, writePrivately } from "../json-file.js";
import { lines, table } from "../layout.js";
import { colors, print } from "../output.js";
import { abridged } from "../status.js";
import { terminalJson } from "../terminal-text.js";

const HEADS_SHOWN = 20;
const CHUNK_LENGTH = 65_536;

function auditText(result: Audit, context: Context): string {
  const { ok, store, events, signatures, faults, unchecked, heads } = result;
  const faulty = new Set(faults.map(({ id }) => id)).size;
  const checked = `${count(heads.length + faulty, "journal")}, ${count(events, "event")} and ${count(signatures, "signature")}`;
  const rows = heads.slice(-HEADS_SHOWN).map(({ id, seq, hash }) => [id, String(seq), hash]);
  return lines(
    `Checked ${checked} in store ${visibleText(store)}.`,
    unchecked > 0 &&
      `${count(unchecked, "archived plan was", "archived plans were")} NOT checked. Pass --archive.`,
    ok ? colors.green("No fault was found.") : colors.red(`${count(faulty, "journal")} FAILED:`),
    ok ? undefined : table(faults.map(({ id, message }) => [`  ${id}`, message])),
    rows.length > 0 && `\n${table(rows, ["ID", "EVENTS", "HEAD"])}`,
    heads.length > rows.length && `and ${count(heads.length - rows.length, "older one")}`,
    ok &&
      rows.length > 0 &&
      `\nTo catch a later rewrite, keep the output of \`${context.command("audit verify --json")}\` elsewhere, and pass it to --against.`,
  );
}

async function exportLines(context: Context, id?: string, output?: string): Promise<void> {
  const entries = (await context.open()).exportAudit({ id });
  // An unknown id is refused here, before a file is touched.
  let next = await entries.next();
  let events = 0;
  async function* chunks(): AsyncGenerator<string> {
    while (!next.done) {
      let chunk = "";
      for (; !next.done && chunk.length < CHUNK_LENGTH; next = await entries.next(), events++)
        chunk += `${terminalJson(next.value)}\n`;
      yield chunk;
    }
  }
  if (output === undefined) {
    for await (const chunk of chunks()) await print(chunk.slice(0, -1));
    return;
  }
  await writePrivately(output, chunks());
  await context.reply({
    json: { file: output, events },
    text: `Wrote ${count(events, "event")} to ${visibleText(output)}.`,
  });
}

export const audit: DefineCommand = (command, context) => {
  command.description("Verify, export or archive the journals");
  command
    .command("verify [id]")
    .description("Check the chain, the signatures and each irreversible call's authority")
    .option(
      "--against <file>",
      "the output of an earlier `audit verify --json`, whose heads must still be there",
    )
    .option("--archive <files...>", "files that `audit archive` wrote, to check their plans too")
    .action(async (id: string | undefined, options: { against?: string; archive?: string[] }) => {
      const against = options.against === undefined ? undefined : await readJsonFile(options.against);
      const result = await (await context.open()).verifyAudit({ id, against, archives: options.archive });
      await context.reply({
        json: result,
        text: () => auditText(result, context),
        exitCode: result.ok ? ExitCode.done : ExitCode.refused,
      });
    });
  command
    .command("export [id]")
    .description("Write every event as JSON Lines, with what is needed to verify the chain")
    .option("--output <file>", "where to write (default: standard output)")
    .action((id: string | undefined, { output }: { output?: string }) => exportLines(context, id, output));
  command
    .command("archive")
    .description("Move the journals of old plans that are over from the store to a file")
    .requiredOption(
      "--until <time>",
      "only plans in which nothing has happened since, such as 90d or 2026-01-31",
    )
    .requiredOption("--output <file>", "a new file")
    .action(async ({ until, output: file }: { until: string; output: string }) => {
      const { plans, kept } = await (await context.open()).archive({ until, file });
      const text = lines(
        `Moved ${count(plans.length, "plan")} to ${visibleText(file)}.`,
        kept.length > 0 && `${count(kept.length, "old plan stays", "old plans stay")}:`,
        ...abridged(
          kept.map(({ id, reason }) => `${id}: ${reason}`),
          HEADS_SHOWN,
        ),
      );
      await context.reply({ json: { file, plans, kept }, text });
    });
  command
    .command("unarchive <file> [id]")
    .description("Bring one plan, or all, back from an archive")
    .action(async (file: string, id: string | undefined) => {
      const plans = await (await context.open()).unarchive(file, id);
      await context.reply({ json: { plans }, text: `Brought back ${count(plans.length, "plan")}.` });
    });
};
