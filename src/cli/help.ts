export const DESCRIPTION = `Plan, approve once, run.

A plan lists the tool calls that an agent or a runbook will make. You read it
once and sign it. It then runs without asking, and halts before any call that
falls outside it.`;

export const EPILOGUE = `
Try it, with no key or server:
  asplanned init
  asplanned run --file example.plan.yaml

With a model:
  asplanned plan "Credit every late order"
  asplanned approve ID
  asplanned run ID

Exit codes: 0 done, 1 failed, 2 bad input, 3 waiting for a person, 4 refused.
"asplanned COMMAND --help" explains one command.`;

/** The end of a command's help. */
export function examples(...commands: string[]): string {
  return `\nExamples:\n${commands.map((words) => `  asplanned ${words}`).join("\n")}`;
}
