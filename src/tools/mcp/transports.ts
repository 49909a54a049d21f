import {
  deserializeMessage,
  isJSONRPCRequest,
  serializeMessage,
  StreamableHTTPClientTransport,
  type JSONRPCMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { execa, type ResultPromise } from "execa";
import { quoteLargeNumbers } from "../../util/exact-json.js";
import { LIMITS } from "../../util/limits.js";
import { settlesWithin } from "../../util/promises.js";
import { childOptions, stopGroup, tailOf } from "../child-process.js";
import { StatusError, throttleOf } from "../http/statuses.js";

/** Large numbers are kept exact in results only: as a bound in a schema, one must stay a number. */
function withExactResult(message: string): string {
  return /"structuredContent"\s*:/.test(message) ? quoteLargeNumbers(message) : message;
}

/** Splits text at line feeds. Node's readline may also split at U+2028, which a JSON string can hold. */
class Lines {
  #rest = "";

  /** A result may come twice in one message, as text and as structured content, and escaped. */
  get isOverfull(): boolean {
    return this.#rest.length > 8 * LIMITS.resultBytes;
  }

  add(text: string): string[] {
    const lines = text.split("\n");
    lines[0] = this.#rest + lines[0]!;
    this.#rest = lines.pop()!;
    return lines;
  }
}

/** The client's own stdio transport shares our process group, where Ctrl-C would kill a call in flight. */
export class ProcessTransport implements Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  readonly #child: ResultPromise;
  readonly stderr: () => string;

  constructor(command: string, args: string[], cwd: string, env: Record<string, string>) {
    this.#child = execa(command, args, childOptions(cwd, env));
    this.stderr = tailOf(this.#child.stderr!);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  async start(): Promise<void> {
    if (this.pid === undefined) throw new Error((await this.#child).originalMessage);
    const lines = new Lines();
    this.#child.stdout!.setEncoding("utf8").on("data", (text: string) => {
      for (const line of lines.add(text)) this.#receive(line);
      if (lines.isOverfull) this.#child.stdout!.destroy();
    });
    this.#child.stdout!.once("close", () => void this.close());
    void this.#child.then(() => this.onclose?.());
  }

  #receive(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = deserializeMessage(withExactResult(line));
    } catch {
      // Many servers print a banner or a log line among their messages.
      return;
    }
    this.onmessage?.(message);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child.stdin!.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#child.stdin!.end();
    if (this.pid === undefined || (await settlesWithin(this.#child, 500))) return;
    await stopGroup(this.pid, this.#child);
  }
}

/** Rewrites a stream of events line by line. */
function exactEvents(): TransformStream<string, string> {
  const lines = new Lines();
  return new TransformStream({
    transform(text, controller) {
      for (const line of lines.add(text)) {
        controller.enqueue(`${line.startsWith("data:") ? withExactResult(line) : line}\n`);
      }
      if (lines.isOverfull) controller.error(new Error("a message has no end"));
    },
  });
}

async function fetchExactly(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  const { status, headers } = response;
  // The client's own error leaves out the headers, which say how long to wait.
  if (status >= 400 && throttleOf(status, headers))
    throw new StatusError((await response.text()).trim() || `HTTP ${status}`, status, headers);
  if (status !== 200 || !response.body) return response;
  const body = headers.get("content-type")?.includes("text/event-stream")
    ? response.body
        .pipeThrough(new TextDecoderStream())
        .pipeThrough(exactEvents())
        .pipeThrough(new TextEncoderStream())
    : withExactResult(await response.text());
  return new Response(body, response);
}

/** The code of the error that stands in for a reply whose stream broke. */
export const REPLY_LOST = -31_999;

export class HttpTransport extends StreamableHTTPClientTransport {
  constructor(url: string, headers: Record<string, string>) {
    super(new URL(url), { requestInit: { headers }, fetch: fetchExactly });
  }

  /**
   * Fails a call as soon as its response stream ends, where the client would wait for its timeout. If the reply
   * did arrive first, the client ignores this second one.
   */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== "tools/call") return super.send(message, options);
    const error = { code: REPLY_LOST, message: "the connection closed before the reply" };
    return super.send(message, {
      ...options,
      onRequestStreamEnd: () => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error }),
    });
  }
}
