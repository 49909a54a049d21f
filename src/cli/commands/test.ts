import { count, InputError, visibleText, type CaseResult } from "../../internal.js";
import type { DefineCommand } from "../context.js";
import { ExitCode } from "../exit-code.js";
import { lines, table, type Span } from "../layout.js";
import { colors } from "../output.js";

function rowOf({ agent, name, passed, expected, actual, reason }: CaseResult): Span[] {
  const verdict =
    expected === actual ? `${actual}: ${reason}` : `expected ${expected}, and is ${actual}: ${reason}`;
  return [passed ? ["pass", colors.green] : ["FAIL", colors.red], agent, name, verdict];
}

export const test: DefineCommand = (command, context) =>
  command.description("Check the agents' cases against the policy, calling no tool").action(async () => {
    const results = await (await context.openWithoutStore()).testAgents({ agent: context.agent });
    const { ok, cases, untested } = results;
    if (cases.length === 0)
      throw new InputError(
        `There are no cases to run. Add them to the configuration, under agents.${untested[0]}.cases.`,
      );
    await context.reply({
      json: results,
      text: lines(
        table(cases.map(rowOf)),
        `\n${cases.filter(({ passed }) => passed).length} of ${count(cases.length, "case")} passed.`,
        untested.length > 0 && visibleText(`Without cases: ${untested.join(", ")}.`),
      ),
      exitCode: ok ? ExitCode.done : ExitCode.refused,
    });
  });
