import { randomUUID } from "node:crypto";
import { AIMessage, ToolMessage, type BaseMessage, type ToolCall } from "@langchain/core/messages";
import { memoFor, truncate, type DueCall } from "../../internal.js";
import { isPlanFunction, RUN } from "../task/function-specs.js";
import type { AgentReply } from "../task/reply.js";
import { LONGEST_REPORT, LONGEST_RESULT } from "../task/run-for-agent.js";
import type { Task } from "../task/task.js";

// The calls of `run_plan` and `request_amendment` go through the graph as turns that the middleware takes in the model's
// place, so that the application's middleware sees each of them. The model is shown only the planning function's answer.

/** `planned` calls are the plan's own, and `stopped` asks for the report of a run that cannot go on. */
type Kind = "planned" | "amended" | "report" | "stopped";

/** What the middleware notes on a message. */
export interface Notes {
  /** On a turn: the tools that the application had hidden, and the agent's reason for an amendment. */
  hidden?: string[] | undefined;
  reason?: string | undefined;
  /** On an answer. */
  status?: AgentReply["status"];
  delegated?: AgentReply["delegated"];
}

export const notesOn = (message: BaseMessage | undefined): Notes =>
  (message?.response_metadata as { asplanned?: Notes } | undefined)?.asplanned ?? {};

export function kindOf(callId: string | undefined): Kind | undefined {
  return /^asplanned_(planned|amended|report|stopped)_/.exec(callId ?? "")?.[1] as Kind | undefined;
}

const callsIn = (message: BaseMessage): ToolCall[] =>
  (AIMessage.isInstance(message) && message.tool_calls) || [];

function isOwn(message: BaseMessage): boolean {
  return (
    kindOf(ToolMessage.isInstance(message) ? message.tool_call_id : callsIn(message)[0]?.id) !== undefined
  );
}

function turnOf(kind: Kind, calls: readonly DueCall[], notes: Notes): AIMessage {
  const toolCalls = calls.map(({ tool: name, args }) => ({
    id: `asplanned_${kind}_${randomUUID().slice(-12)}`,
    name,
    args,
  }));
  return new AIMessage({
    id: randomUUID(),
    content: "",
    tool_calls: toolCalls,
    response_metadata: { asplanned: notes },
  });
}

const textOfCall = (tool: string, args: unknown): string => JSON.stringify([tool, args]);

/** Whether going on would repeat a call that failed or that the application refused, or would get no further. */
function isStuck(own: readonly BaseMessage[], due: readonly DueCall[]): boolean {
  const answers = new Map(
    own.flatMap((each) => (ToolMessage.isInstance(each) ? [[each.tool_call_id, notesOn(each).status]] : [])),
  );
  const isRefused = ({ id = "" }: ToolCall): boolean => !["ok", "invalid"].includes(answers.get(id) ?? "");
  const refused = new Set(
    own
      .flatMap(callsIn)
      .filter(isRefused)
      .map(({ name, args }) => textOfCall(name, args)),
  );
  const last = callsIn(own.findLast((each) => AIMessage.isInstance(each))!);
  const texts = due.map(({ tool, args }) => textOfCall(tool, args));
  const isSameTurn =
    texts[0] === textOfCall(last[0]!.name, last[0]!.args) &&
    !last.some(({ id = "" }) => answers.get(id) === "ok");
  return isSameTurn || texts.some((text) => refused.has(text));
}

/** The turn that the middleware takes next, if it is not the model's. */
export async function ownTurn(
  messages: readonly BaseMessage[],
  task: Task,
  hiddenNow: string[],
): Promise<AIMessage | undefined> {
  const at = messages.findLastIndex((message) => !ToolMessage.isInstance(message));
  // What was hidden from the model when it asked for these calls stays so.
  const hidden = [...new Set([...hiddenNow, ...(notesOn(messages[at]).hidden ?? [])])];
  const delegated = messages.slice(at + 1).flatMap((answer) => notesOn(answer).delegated ?? []);
  const amended = delegated.filter(({ reason }) => reason !== undefined);
  if (amended.length > 0) {
    const reason = amended.map((each) => each.reason).join(" ");
    return turnOf(
      "amended",
      amended.flatMap(({ calls }) => calls),
      { hidden, reason },
    );
  }
  if (delegated[0]) return turnOf("planned", delegated[0].calls, { hidden });
  if (at < 0 || kindOf(callsIn(messages[at]!)[0]?.id) !== "planned") return undefined;

  const due = await task.nextCalls();
  const isStopped = isStuck(messages.slice(messages.findLastIndex((each) => !isOwn(each)) + 1), due);
  if (due.length > 0 && !isStopped) return turnOf("planned", due, { hidden });
  return turnOf(isStopped ? "stopped" : "report", [{ tool: RUN, args: {} }], { hidden });
}

/** Picks the tools whose reads may be run for the agent: not one that is hidden, or whose last call the application answered itself. */
export function readableIn(messages: readonly BaseMessage[]): (tool: string) => boolean {
  const withheld = memoFor((all: readonly BaseMessage[]): Set<string> => {
    const tools = new Set<string>();
    const names = new Map(all.flatMap(callsIn).map(({ id, name }) => [id, name]));
    for (const answer of all.filter((each) => ToolMessage.isInstance(each))) {
      const name = names.get(answer.tool_call_id) ?? "";
      if (notesOn(answer).status) tools.delete(name);
      else if (!isPlanFunction(name)) tools.add(name);
    }
    for (const name of notesOn(all.findLast((each) => AIMessage.isInstance(each))).hidden ?? [])
      tools.add(name);
    return tools;
  });
  return (tool) => !withheld(messages).has(tool);
}

const UNANSWERED =
  "This call was interrupted, and has no answer. Look at the plan's status before you go on.";

/** What the model is told of one answer to a turn that it did not take. Past the `room`, results are left out. */
function lineOf(answer: ToolMessage, { name, args }: ToolCall, room: number): string[] {
  const [kind, { status, delegated }] = [kindOf(answer.tool_call_id), notesOn(answer)];
  if (delegated || (kind === "planned" && status === "invalid")) return [];
  if (kind === "planned" && status === "ok")
    return room > 0 ? [truncate(`${name} gave ${answer.text}`, LONGEST_RESULT, "… (cut)")] : [];
  const call = [name, ...(kind === "planned" ? [JSON.stringify(args)] : [])].join(" ");
  return [kind === "planned" || kind === "amended" ? `${call}: ${answer.text}` : answer.text];
}

/**
 * The messages as the model is to see them. The middleware's own turns are folded into the answer that began them.
 * A call that paused, and was followed by a new message, gets an answer, since providers refuse a call with none.
 */
export function forModel(messages: readonly BaseMessage[]): BaseMessage[] {
  const shown: BaseMessage[] = [];
  const callsById = new Map<string | undefined, ToolCall>();
  let open = new Set<string | undefined>();
  let folded: { index: number; text: string } | undefined;
  for (const message of messages) {
    const isAnswer = ToolMessage.isInstance(message);
    if (isOwn(message)) {
      if (!folded) continue;
      for (const call of callsIn(message)) callsById.set(call.id, call);
      if (isAnswer)
        folded.text = [
          folded.text,
          ...lineOf(
            message,
            callsById.get(message.tool_call_id) ?? { name: "A call", args: {} },
            LONGEST_REPORT - folded.text.length,
          ),
        ].join("\n");
      const { tool_call_id, name } = shown[folded.index] as ToolMessage;
      shown[folded.index] = new ToolMessage({
        tool_call_id,
        name,
        content: folded.text.trim() || UNANSWERED,
      });
      continue;
    }
    if (isAnswer) {
      open.delete(message.tool_call_id);
      if (notesOn(message).delegated) folded ??= { index: shown.length, text: "" };
    } else {
      for (const id of open) shown.push(new ToolMessage({ tool_call_id: id ?? "", content: UNANSWERED }));
      [open, folded] = [new Set(callsIn(message).map(({ id }) => id)), undefined];
    }
    shown.push(message);
  }
  return shown;
}
