import {
  truncate,
  type Finding,
  type Orchestrator,
  type Outcome,
  type ToolProgress,
} from "../../internal.js";

const LONGEST_RESULT = 2000;
const LONGEST_REPORT = 20_000;

/** Has the executor run a plan, and lists the calls that were made, with their results as the journal has them. */
export async function runForAgent(
  orchestrator: Orchestrator,
  id: string,
  onProgress?: (update: ToolProgress) => void,
): Promise<{ outcome: Outcome; made: Finding[] }> {
  const started = new Map<number, Finding>();
  const made: Finding[] = [];
  const stopListening = orchestrator.on((event) => {
    if (!("kind" in event) || event.id !== id) return;
    if (event.type === "intent") started.set(event.seq, { tool: event.tool, args: event.args });
    if (event.type !== "outcome" || event.status !== "done") return;
    const call = started.get(event.call);
    if (!call) return;
    made.push({ ...call, result: event.result });
    onProgress?.({ progress: made.length, message: call.tool });
  });
  try {
    return { outcome: await orchestrator.run(id), made };
  } finally {
    stopListening();
  }
}

export function describeCalls(made: readonly Finding[]): string {
  const lines = [`Calls made: ${made.length}.`];
  let room = LONGEST_REPORT;
  for (const { tool, args, result = null } of made) {
    const whole = `${tool} ${JSON.stringify(args)} gave ${JSON.stringify(result)}`;
    const line = truncate(whole, LONGEST_RESULT, "… (cut)");
    if ((room -= line.length) < 0) return [...lines, `and ${made.length - lines.length + 1} more`].join("\n");
    lines.push(line);
  }
  return lines.join("\n");
}
