import { createReadStream } from "node:fs";
import type { Document, Scalar, YAMLError } from "yaml";
import { InputError, messageOf, type Problem } from "../util/errors.js";
import type { Path } from "../util/json.js";
import { LIMITS } from "../util/limits.js";

/** A parsed JSON or YAML text that can map a path back to its line. */
export class SourceFile {
  constructor(
    readonly value: unknown,
    readonly file: string | undefined,
    private readonly lineOf: (path: Path) => number | undefined,
  ) {}

  locate(problems: readonly Problem[]): Problem[] {
    return problems
      .map((problem) => ({ file: this.file, line: problem.path && this.lineOf(problem.path), ...problem }))
      .sort((one, other) => (one.line ?? 0) - (other.line ?? 0));
  }
}

export function unusableFile(file: string, problems: Problem[]): InputError {
  return new InputError(
    `${file} cannot be used`,
    problems.map((problem) => ({ file, ...problem })),
  );
}

/** `-` is standard input. */
export async function readText(file: string, maxBytes: number = LIMITS.documentBytes): Promise<string> {
  try {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of (file === "-"
      ? process.stdin
      : createReadStream(file)) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > maxBytes)
        throw new Error(`it is larger than the limit of ${maxBytes >> 20} MB`);
      chunks.push(chunk);
    }
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch (cause) {
    const isEncoding = (cause as { code?: string }).code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    const reason = isEncoding ? "it is not UTF-8 text; save it as UTF-8" : messageOf(cause);
    throw new InputError(`Cannot read ${file}: ${reason}`, [], { cause });
  }
}

/** YAML reads `007`, `+4420` and `0x1F` as numbers, which loses what was written. They stay text. */
function keepWrittenForm(node: Scalar): void {
  if (typeof node.value === "number" && !node.tag && /^(\+|-?0[\dxo])/.test(node.source ?? "")) {
    node.value = node.source;
  }
}

function syntaxFault({ code, message }: YAMLError, line: string): string {
  if (code === "MULTIPLE_DOCS") return "a file holds one document, and a second one starts here";
  if (code === "RESOURCE_EXHAUSTION") return "it is nested too deeply";
  if (line.includes("\u00a0")) return "this line has a no-break space (U+00A0); type an ordinary one";
  if (/^\s*```/.test(line)) return "remove the Markdown fence";
  return /^\s*\/[/*]/.test(line) ? "a comment starts with #" : message;
}

export async function parseSource(given: string, file?: string): Promise<SourceFile> {
  const name = file ?? "The document";
  // YAML counts a lone CR as a line break, and its parser does not.
  const text = given.replace(/\r(?!\n)/g, "\n");
  if (text.length > LIMITS.documentBytes) {
    throw new InputError(`${name} is larger than the limit of ${LIMITS.documentBytes >> 20} MB`);
  }
  const yaml = await import("yaml");
  const lineCounter = new yaml.LineCounter();
  let document: Document;
  let value: unknown;
  try {
    document = yaml.parseDocument(text, {
      lineCounter,
      prettyErrors: false,
      merge: true,
      stringKeys: true,
      schema: "core",
    });
    // Later faults mostly follow from the first.
    const [fault] = [...document.errors, ...document.warnings].sort(
      (one, other) => one.pos[0] - other.pos[0],
    );
    if (fault) {
      const { line } = lineCounter.linePos(fault.pos[0]);
      const written = text
        .slice(lineCounter.lineStarts[line - 1], lineCounter.lineStarts[line])
        .replace(/\r?\n$/, "");
      throw new InputError(`${name} is not valid JSON or YAML`, [
        { file, line, message: syntaxFault(fault, written) },
      ]);
    }
    yaml.visit(document, { Scalar: (_, node) => keepWrittenForm(node) });
    value = document.toJS({ maxAliasCount: LIMITS.yamlAliases });
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    const reason = cause instanceof RangeError ? "it is nested too deeply" : messageOf(cause);
    throw new InputError(`${name} cannot be read: ${reason}`, [], { cause });
  }

  return new SourceFile(value, file, (path) => {
    let node: unknown = document.contents;
    let offset = document.contents?.range?.[0];
    for (const key of path) {
      const pair = yaml.isMap(node)
        ? node.items.find((entry) => (entry.key as Scalar).value === String(key))
        : undefined;
      node = yaml.isSeq(node) ? node.items[Number(key)] : pair?.value;
      const marker = pair?.key ?? node;
      if (yaml.isNode(marker)) offset = marker.range?.[0] ?? offset;
    }
    return offset === undefined ? undefined : lineCounter.linePos(offset).line;
  });
}

export async function readSource(file: string): Promise<SourceFile> {
  return parseSource(await readText(file), file);
}
