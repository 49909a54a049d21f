import { isUtf8 } from "node:buffer";
import {
  isJSONRPCRequest,
  serializeMessage,
  StreamableHTTPClientTransport,
  type JSONRPCMessage,
  type RequestId,
  type Transport,
} from "@modelcontextprotocol/client";
import { execa, type ResultPromise } from "execa";
import { LIMITS } from "../../util/limits.js";
import { networkFetch } from "../../util/network.js";
import { settlesWithin } from "../../util/promises.js";
import { childOptions, stopGroup, tailOf } from "../child-process.js";
import { StatusError, throttleOf } from "../http/statuses.js";
import { envelopeOf, faultOf, lostReply, messageIn, textOf, withExactResult } from "./replies.js";
import { Unanswered } from "./unanswered.js";

/** A server may print a reply in its log just before it sends it. */
const TRUE_REPLY_MS = 250;

/** Splits bytes at line feeds. They are decoded later, so that a line which is not UTF-8 spoils no other. */
class Lines {
  #rest = "";

  /** A result may come twice in one message, as text and as structured content, and escaped. */
  get isOverfull(): boolean {
    return this.#rest.length > 8 * LIMITS.resultBytes;
  }

  add(bytes: Uint8Array): Buffer[] {
    const lines = Buffer.from(bytes).toString("latin1").split("\n");
    lines[0] = this.#rest + lines[0]!;
    this.#rest = lines.pop()!;
    return lines.map((line) => Buffer.from(line.endsWith("\r") ? line.slice(0, -1) : line, "latin1"));
  }
}

/** The client's own stdio transport shares our process group, where Ctrl-C would kill a call in flight. */
export class ProcessTransport implements Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  readonly #child: ResultPromise;
  readonly #unanswered = new Unanswered();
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
    this.#child.stdout!.on("data", (bytes: Buffer) => {
      for (const line of lines.add(bytes)) this.#receive(line);
      if (lines.isOverfull) this.#child.stdout!.destroy();
    });
    this.#child.stdout!.once("close", () => void this.close());
    void this.#child.then(() => this.onclose?.());
  }

  #receive(line: Buffer): void {
    const message = messageIn(line);
    if (message && ("method" in message || this.#unanswered.noteAnswered(message.id)))
      return this.onmessage?.(message);
    for (const id of this.#unanswered.meantBy(line)) {
      const giveUp = (): unknown =>
        this.#unanswered.noteAnswered(id) && this.onmessage?.(lostReply(id, faultOf(line)));
      setTimeout(giveUp, TRUE_REPLY_MS);
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#unanswered.noteSent(message);
    this.#child.stdin!.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#child.stdin!.end();
    if (this.pid === undefined || (await settlesWithin(this.#child, 500))) return;
    await stopGroup(this.pid, this.#child);
  }
}

/** The id of the call or listing that a request's body holds. */
function askedIn(body: unknown): RequestId | undefined {
  const message: unknown = typeof body === "string" && JSON.parse(body);
  return isJSONRPCRequest(message) && message.method.startsWith("tools/") ? message.id : undefined;
}

/** An event's data as the client is to read it. `asked` is the request whose own stream this is. */
function checkedData(data: Buffer, asked: RequestId | undefined): string {
  const message = messageIn(data);
  const isForUs =
    message && (asked === undefined || "method" in message || String(message.id) === String(asked));
  if (isForUs) return JSON.stringify(message);
  const { id = "", hasMethod } = envelopeOf(data);
  // A stream that is resumed does not say which request it belongs to.
  const meant = asked ?? (/^\d+$/.test(id) ? Number(id) : undefined);
  const isFiller = /^\s*(?:ping|keep-?alive|heartbeat|\{\})?\s*$/i.test(textOf(data));
  return meant === undefined || hasMethod || isFiller ? "" : JSON.stringify(lostReply(meant, faultOf(data)));
}

/** Rewrites the data of each event in a stream. */
function checkedEvents(asked: RequestId | undefined): TransformStream<Uint8Array, string> {
  const lines = new Lines();
  let data: Buffer[] = [];
  return new TransformStream({
    transform(bytes, controller) {
      for (const line of lines.add(bytes)) {
        const text = textOf(line);
        if (text.startsWith("data:")) data.push(line.subarray(line.indexOf(":") + 1), Buffer.from("\n"));
        else if (text !== "" || data.length === 0) controller.enqueue(`${text}\n`);
        else {
          controller.enqueue(`data: ${checkedData(Buffer.concat(data), asked)}\n\n`);
          data = [];
        }
      }
      if (lines.isOverfull) controller.error(new Error("a message has no end"));
    },
  });
}

/** A body that is no stream. Throws unless it answers the request, since nothing else will. */
function checkedBody(bytes: Uint8Array, asked: RequestId): string {
  try {
    const text = withExactResult(textOf(bytes));
    const messages = [JSON.parse(text)].flat() as JSONRPCMessage[];
    if (isUtf8(bytes) && messages.some((each) => !("method" in each) && String(each.id) === String(asked)))
      return text;
  } catch {
    // The parser's message would quote the reply.
  }
  throw new Error(faultOf(bytes));
}

async function fetchExactly(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await networkFetch(url, init);
  const { status, headers } = response;
  // The client's own error leaves out the headers, which say how long to wait, and for some 403s the status too.
  if (status === 403 || (status >= 400 && throttleOf(status, headers)))
    throw new StatusError((await response.text()).trim() || `HTTP ${status}`, status, headers);
  if (!response.ok) return response;
  const asked = askedIn(init?.body);
  if (status !== 202 && response.body && headers.get("content-type")?.includes("text/event-stream"))
    return new Response(
      response.body.pipeThrough(checkedEvents(asked)).pipeThrough(new TextEncoderStream()),
      response,
    );
  if (asked === undefined) return response;
  // The client would not read the body of a 202.
  return new Response(checkedBody(new Uint8Array(await response.arrayBuffer()), asked), { headers });
}

export class HttpTransport extends StreamableHTTPClientTransport {
  constructor(url: string, headers: Record<string, string>) {
    super(new URL(url), { requestInit: { headers }, fetch: fetchExactly });
  }

  /**
   * Fails a call as soon as its response stream ends, where the client would wait for its timeout. If the reply
   * did arrive first, the client ignores this second one.
   */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || !message.method.startsWith("tools/"))
      return super.send(message, options);
    return super.send(message, {
      ...options,
      onRequestStreamEnd: () =>
        this.onmessage?.(lostReply(message.id, "the connection closed before the reply")),
    });
  }
}
