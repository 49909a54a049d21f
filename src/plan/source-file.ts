import { createReadStream } from "node:fs";
import type { Document, Scalar } from "yaml";
import { InputError, messageOf, type Problem } from "./errors.js";
import type { Path } from "./json.js";
import { LIMITS } from "./limits.js";

/** A parsed JSON or YAML text that still knows its lines. */
export class SourceFile {
  readonly value: unknown;
  readonly file: string | undefined;
  readonly #lineOf: (path: Path) => number | undefined;

  constructor(value: unknown, file: string | undefined, lineOf: (path: Path) => number | undefined) {
    this.value = value;
    this.file = file;
    this.#lineOf = lineOf;
  }

  locate(problems: readonly Problem[]): Problem[] {
    return problems
      .map((problem) => ({ file: this.file, line: problem.path && this.#lineOf(problem.path), ...problem }))
      .sort((one, other) => (one.line ?? 0) - (other.line ?? 0));
  }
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

export async function parseSource(text: string, file?: string): Promise<SourceFile> {
  const name = file ?? "The document";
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
    const faults = [...document.errors, ...document.warnings].map(({ code, message, pos }) => ({
      file,
      line: lineCounter.linePos(pos[0]).line,
      message: code === "MULTIPLE_DOCS" ? "a file holds one document, and a second one starts here" : message,
    }));
    if (faults.length > 0) throw new InputError(`${name} is not valid JSON or YAML`, faults.slice(0, 10));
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
        ? node.items.find((item) => (item.key as Scalar).value === String(key))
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
