import type { Readable } from "node:stream";
import { STDERR_HEADING } from "../../util/errors.js";
import { asDetail } from "../child-process.js";
import { Output } from "../output.js";

/** Far more than a message keeps, so that it is still cut only after its secrets have been found and hidden. */
const END_BYTES = 1 << 20;
/** An explanation this short is kept whole, and needs no heading. */
const NEVER_CUT = 2000;

/** A stream's output, of which both ends are kept however large it grows. */
export class Written {
  readonly output = new Output();
  readonly #start: Buffer[] = [];
  readonly #end: Buffer[] = [];
  #endBytes = 0;

  constructor(stream: Readable) {
    stream.on("data", (chunk: Buffer) => {
      if (this.output.bytes < END_BYTES) this.#start.push(chunk);
      this.output.add(chunk);
      if (this.output.bytes < END_BYTES) return;
      this.#end.push(chunk);
      this.#endBytes += chunk.length;
      while (this.#endBytes > END_BYTES) this.#endBytes -= this.#end.shift()!.length;
    });
  }

  get detail(): string {
    if (!this.output.isTooLarge) return asDetail(this.output.text);
    return asDetail(`${Buffer.concat(this.#start).toString()}…${Buffer.concat(this.#end).toString()}`);
  }
}

/** What a command that failed wrote, ready to be appended to a message. */
export function explanationOf(stdout: Written, stderr: Written): string {
  const details = [stdout.detail, stderr.detail].filter(Boolean);
  return details.join(details.join("").length > NEVER_CUT ? STDERR_HEADING : "");
}
