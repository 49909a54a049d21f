import { Option } from "commander";
import type { ResultFileOptions } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { examples } from "../help.js";

export const results: DefineCommand = (command, context) =>
  command
    .summary("Write each row of a batch with what became of it")
    .description(
      "Write each row of a batch with its line, status, result and error. The file can be corrected and passed to --param as it is.",
    )
    .argument("<id>", "the plan")
    .addOption(new Option("--format <format>", "the kind of file (default: csv)").choices(["csv", "jsonl"]))
    .option(
      "--status <statuses>",
      "only the rows with one of these, such as refused,not-sent",
      (text, earlier: string[] | undefined) => [
        ...(earlier ?? []),
        ...text.split(",").map((each) => each.trim()),
      ],
    )
    .option("--step <step>", "the step whose list it is (default: the first that writes)")
    .addHelpText(
      "after",
      examples("results 7f3ak2 > results.csv", "results 7f3ak2 --status refused > to-correct.csv"),
    )
    .action(async (id: string, options: ResultFileOptions) => {
      const orchestrator = await context.open();
      const rows = context.json ? await orchestrator.results(id, options) : undefined;
      const text = async (): Promise<string> => (await orchestrator.exportResults(id, options)).slice(0, -1);
      await context.reply({ json: { id, rows }, text });
    });
