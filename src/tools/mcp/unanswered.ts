import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import { envelopeOf } from "./replies.js";

/** The requests that a server on standard streams has yet to answer. */
export class Unanswered {
  readonly #requests = new Map<string, { id: RequestId; method: string }>();
  #lastId = -1;

  noteSent(message: JSONRPCMessage): void {
    if (!("method" in message && "id" in message)) return;
    this.#requests.set(String(message.id), { id: message.id, method: message.method });
    if (typeof message.id === "number") this.#lastId = message.id;
  }

  /** True if the request was still waiting. */
  noteAnswered(id: RequestId | undefined): boolean {
    return this.#requests.delete(String(id));
  }

  /** The requests that a line which answers none may have been meant for. Many servers print logs among their messages. */
  meantBy(line: Uint8Array): RequestId[] {
    const { id = "", hasMethod, hasVersion, hasOutcome } = envelopeOf(line);
    if (hasMethod || !(hasVersion || hasOutcome)) return [];
    const request = this.#requests.get(id);
    if (request) return [request.id];
    const isSecondReply = /^\d+$/.test(id) && Number(id) <= this.#lastId;
    if (!hasVersion || isSecondReply) return [];
    return [...this.#requests.values()].flatMap((each) => (each.method === "tools/call" ? each.id : []));
  }
}
