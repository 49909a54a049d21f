import type { EventOf } from "../state/events.js";
import { namesOf } from "../state/statement.js";
import type { Session } from "./session.js";

export interface Turn {
  /** What the person has said: in this turn, or in all so far. */
  request?: string | undefined;
  requester?: string | undefined;
}

/** What a turn adds to a plan that an agent wrote, if anything. */
export function turnEvent({ state, deps }: Session, turn: Turn): EventOf<"asked"> | undefined {
  const { origin, requester, laterRequesters, ending } = state;
  const [before, said] = [origin.request ?? "", deps.secrets.hideIn(turn.request ?? "")];
  const isNews = origin.author === "model" && !before.includes(said);
  const request = isNews ? (said.includes(before) ? said : `${before}\n\n${said}`) : undefined;
  const isOther =
    turn.requester !== undefined && ![...namesOf(requester), ...laterRequesters].includes(turn.requester);
  if (ending || (!isNews && !isOther)) return undefined;
  return { type: "asked", request, by: isOther ? turn.requester : undefined };
}
