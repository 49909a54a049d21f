// Node's own decoder misreads windows-1252, EUC-KR and Big5.
import { getBOMEncoding, TextDecoder as StandardDecoder } from "@exodus/bytes/encoding.js";
import { dataOrText, parseExactJson } from "../util/exact-json.js";
import { type Json } from "../util/json.js";
import { LIMITS } from "../util/limits.js";
import type { DeclaredFacts } from "./declared-facts.js";
import { Lines } from "./lines.js";
import { OmittedOutput } from "./omitted-output.js";

export type OutputFormat = "json" | "text" | "lines";

/** Whether every call of the tool is a read, so that reporting one as failed cannot hide an effect. */
export function onlyReads({ reversibility, externallyVisible, escalate }: DeclaredFacts): boolean {
  return reversibility === "reversible" && !externallyVisible && escalate === undefined;
}

/** A read whose output cannot be used has failed. A write has still happened, and its result says so. */
export function unusableOutput(isRead: boolean, reason: string): OmittedOutput {
  if (isRead) throw new Error(`The output cannot be used: ${reason}`);
  return new OmittedOutput(reason);
}

export const TOO_LARGE = `it is larger than the limit of ${LIMITS.resultBytes >> 20} MB`;

const UTF32_MARK = Buffer.from([0xff, 0xfe, 0, 0]);

/** Collects output up to the limit of a result. */
export class Output {
  #chunks: Uint8Array[] = [];
  bytes = 0;

  constructor(private readonly charset = "utf-8") {}

  get isTooLarge(): boolean {
    return this.bytes > LIMITS.resultBytes;
  }

  /** Whether `text` is all that was sent, with no character replaced. */
  get isExact(): boolean {
    return !this.isTooLarge && this.#decoded() !== undefined;
  }

  add(chunk: Uint8Array): void {
    this.bytes += chunk.length;
    if (this.isTooLarge) this.#chunks = [];
    else this.#chunks.push(chunk);
  }

  /** For a message, where a character that cannot be read does no harm. */
  get text(): string {
    return this.#decoded() ?? new TextDecoder().decode(Buffer.concat(this.#chunks));
  }

  #decoded(): string | undefined {
    try {
      const bytes = Buffer.concat(this.#chunks);
      // The mark of UTF-32 starts with that of UTF-16.
      if (bytes.subarray(0, 4).equals(UTF32_MARK)) return undefined;
      const charset = getBOMEncoding(bytes) ?? this.charset;
      // Standards disagree on its byte order.
      if (charset === "utf-16") return undefined;
      return new StandardDecoder(charset, { fatal: true }).decode(bytes);
    } catch {
      return undefined;
    }
  }

  /** With no format, a JSON object or list is parsed and anything else is text. */
  result(
    format: OutputFormat | undefined,
    isRead: boolean,
    { dropsLineBreak = false } = {},
  ): Json | Lines | OmittedOutput {
    if (this.isTooLarge) return unusableOutput(isRead, TOO_LARGE);
    const whole = this.bytes === 0 ? "" : this.#decoded();
    if (whole === undefined) return unusableOutput(isRead, `it cannot be read as ${this.charset} text`);
    const text = dropsLineBreak ? whole.replace(/\r?\n$/, "") : whole;
    if (format === "text") return text;
    if (format === "lines") return new Lines(text);
    if (format === undefined) return dataOrText(text);
    try {
      return text.trim() === "" ? null : parseExactJson(text);
    } catch {
      return unusableOutput(isRead, `it is not JSON: ${text}`);
    }
  }
}
