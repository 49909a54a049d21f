import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import type { ToolProgress } from "../define-tool.js";

/** A longer line is data, not news. It is left out, not cut: half of a secret would not be recognised and hidden. */
const LONGEST_LINE = 10_000;

/** Reports each line of the streams as it comes. The function reports what has no line break yet, and stops. */
export function reportLines(
  streams: readonly Readable[],
  progress: (update: ToolProgress) => void,
): () => void {
  let count = 0;
  const report = (line: string): void => {
    const message = line.length > LONGEST_LINE ? "[a long line]" : stripVTControlCharacters(line).trimEnd();
    if (message !== "") progress({ progress: ++count, message, isOutput: true });
  };
  const stops = streams.map((stream) => {
    const decoder = new StringDecoder();
    let rest = "";
    const add = (chunk: Buffer): void => {
      // A progress bar ends its lines with a carriage return.
      const lines = (rest + decoder.write(chunk)).split(/[\r\n]/);
      rest = lines.pop()!.slice(0, LONGEST_LINE + 1);
      lines.forEach(report);
    };
    stream.on("data", add);
    return (): void => {
      stream.off("data", add);
      report(rest);
    };
  });
  return () => stops.forEach((stop) => stop());
}
