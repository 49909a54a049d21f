import { InvalidArgumentError } from "commander";
import type { DefineCommand } from "../context.js";
import { examples } from "../help.js";
import { DIGEST, RESULT, wholeNumber } from "../options.js";
import { CHOOSE_ONE, chosenAction, consent, signedReply, unsignedReply, type SignFlags } from "../signing.js";
import { terminalJson } from "../terminal-text.js";

interface ResolveFlags extends Omit<SignFlags, "call"> {
  call?: number[];
  row?: number[];
}

function numbers(text: string, earlier: number[] = []): number[] {
  // A review prints row 2500 as 2,500.
  if (/^\d{1,3}(,\d{3})+$/.test(text))
    throw new InvalidArgumentError(
      "It may be one number or several. For one, leave out the comma. For several, repeat the option.",
    );
  return [...earlier, ...text.split(",").map((each) => wholeNumber(1)(each.trim()))];
}

/** Undefined leaves the usual question, about every call. */
function questionOf(
  action: "done" | "retry" | "skip",
  { call = [], row = [], result }: ResolveFlags,
): string | undefined {
  const named = [...row.map((each) => `row ${each}`), ...call.map((each) => `call ${each}`)].join(", ");
  if (named === "") return undefined;
  return {
    done: `Record ${named} as done${result ? `, with the result ${terminalJson(result.value)}` : ""}?`,
    retry: `Send ${named} again? If it did take effect, it will happen twice.`,
    skip: `Go on without ${named}?`,
  }[action];
}

export const resolve: DefineCommand = (command, context) =>
  command
    .summary("Say what became of a call that failed or was cut off")
    .description(
      "Sign what became of a write that failed or whose outcome is unknown. Look in the other system first.",
    )
    .argument("<id>", "the plan")
    .option("--done", "it took effect")
    .option("--retry", "it had no effect: send it again")
    .option("--skip", "go on without it")
    .addOption(RESULT)
    .option("--row <n>", "only this row of a batch; several as 17,40 (default: every call in doubt)", numbers)
    .option("--call <n>", "only the call with this number; several as 9,12", numbers)
    .addOption(DIGEST)
    .addHelpText(
      "after",
      examples(`resolve 7f3ak2 --done --result '{"id": "re_12"}'`, "resolve 7f3ak2 --retry --row 17,40"),
    )
    .action(async (id: string, flags: ResolveFlags) => {
      const { call, row, result, digest } = flags;
      const action = chosenAction({ ...flags, call: undefined }, command);
      if (action === "approve") return command.error(CHOOSE_ONE);
      const signing = await consent(context, id, {
        digest,
        action,
        result,
        question: questionOf(action, flags),
      });
      if (!signing) return context.reply(await unsignedReply(context, id));
      const orchestrator = await context.open();
      const outcome = await orchestrator.resolve(id, {
        ...signing,
        action,
        call,
        row,
        result: result?.value,
      });
      await context.reply(await signedReply(context, outcome, signing.digest));
    });
