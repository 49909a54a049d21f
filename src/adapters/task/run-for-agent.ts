import {
  ACCOUNT_WORDS,
  type Orchestrator,
  truncate,
  type LoggedCall,
  type Outcome,
  type ToolProgress,
} from "../../internal.js";

export const LONGEST_RESULT = 2000;
export const LONGEST_REPORT = 20_000;

/** Has the executor run a plan. `calls` are all of the plan's, earlier ones too, with masks applied. */
export async function runForAgent(
  orchestrator: Orchestrator,
  id: string,
  onProgress?: (update: ToolProgress) => void,
): Promise<{ outcome: Outcome; calls: LoggedCall[] }> {
  let progress = 0;
  const stopListening = orchestrator.on((event) => {
    if (event.type === "intent" && event.id === id)
      onProgress?.({ progress: ++progress, message: event.tool });
  });
  const outcome = await orchestrator.run(id).finally(stopListening);
  return { outcome, calls: await callsOf(orchestrator, id) };
}

/** An undo shows in the account of the call that it reversed. */
export async function callsOf(orchestrator: Orchestrator, id: string): Promise<LoggedCall[]> {
  const { entries } = await orchestrator.log(id);
  return entries.flatMap((entry) => (entry.type === "call" && entry.undoes === undefined ? entry : []));
}

function describeCall(
  { tool, args, account, result = null, problem }: LoggedCall,
  hasResult: boolean,
): string {
  const ending = account === "made" && hasResult ? `gave ${JSON.stringify(result)}` : ACCOUNT_WORDS[account];
  return truncate(
    `${tool} ${JSON.stringify(args)} ${ending}${problem && hasResult ? `: ${problem}` : ""}`,
    LONGEST_RESULT,
    "… (cut)",
  );
}

export function describeCalls(
  calls: readonly LoggedCall[],
  what = "Calls",
  showsResult: (tool: string) => boolean = () => true,
): string {
  const lines = [`${what} made: ${calls.filter(({ account }) => account === "made").length}.`];
  let room = LONGEST_REPORT;
  for (const call of calls) {
    const line = describeCall(call, showsResult(call.tool));
    if ((room -= line.length) < 0)
      return [...lines, `and ${calls.length - lines.length + 1} more`].join("\n");
    lines.push(line);
  }
  return lines.join("\n");
}

/** Nothing, if no write has been tried. A host may change a result before its model sees it, and then they are left out. */
export function describeWrites(calls: readonly LoggedCall[], hasResults: boolean): string | undefined {
  const writes = calls.filter(({ reversibility }) => reversibility !== "reversible");
  return writes.length > 0 ? describeCalls(writes, "Writes", () => hasResults) : undefined;
}
