import { isUtf8 } from "node:buffer";
import { deserializeMessage, type JSONRPCMessage, type RequestId } from "@modelcontextprotocol/client";
import { quoteLargeNumbers } from "../../util/exact-json.js";

// The client drops a message that it cannot read, and would wait for its call until the timeout.

/** The code of the error that stands in for a reply that was lost, or cannot be read. */
export const REPLY_LOST = -31_999;

export function lostReply(id: RequestId, message: string): JSONRPCMessage {
  return { jsonrpc: "2.0", id, error: { code: REPLY_LOST, message } };
}

export function textOf(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes);
}

/** Large numbers are kept exact in results only: as a bound in a schema, one must stay a number. */
export function withExactResult(message: string): string {
  return /"structuredContent"\s*:/.test(message) ? quoteLargeNumbers(message) : message;
}

/** Undefined if the bytes are no valid message. */
export function messageIn(bytes: Uint8Array): JSONRPCMessage | undefined {
  try {
    return isUtf8(bytes) ? deserializeMessage(withExactResult(textOf(bytes))) : undefined;
  } catch {
    return undefined;
  }
}

/** It quotes nothing of the reply, where a secret or a masked value could not be recognised. */
export function faultOf(bytes: Uint8Array): string {
  return isUtf8(bytes) ? "its reply is no valid answer to the request" : "its reply is not UTF-8";
}

export interface Envelope {
  id: string | undefined;
  /** A request or a notification has one. */
  hasMethod: boolean;
  hasVersion: boolean;
  hasOutcome: boolean;
}

/** What the outermost object of a message holds. The text need not be JSON: it may be cut short, or hold a NaN. */
export function envelopeOf(bytes: Uint8Array): Envelope {
  const values = new Map<string, string>();
  let [depth, key, string, isInString] = [0, "", "", false];
  const text = textOf(bytes);
  for (const [token] of text.slice(text.indexOf("{")).matchAll(/\\.|["{}:,]|[^\\"{}:,]+/gs)) {
    if (token === '"') isInString = !isInString;
    else if (!isInString && (token === "{" || token === "}")) depth += token === "{" ? 1 : -1;
    else if (depth !== 1) continue;
    else if (!isInString && token === ":") values.set((key = string), "");
    else if (!isInString && token === ",") key = "";
    else if (token.trim()) values.set(key, (string = token.trim()));
  }
  return {
    id: values.get("id"),
    hasMethod: values.has("method"),
    hasVersion: values.has("jsonrpc"),
    hasOutcome: values.has("result") || values.has("error"),
  };
}
