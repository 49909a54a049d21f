import type { ASTNode } from "@marcbachmann/cel-js";
import { isWrittenAsText } from "../plan/expression-engine.js";
import { expressionOf, unlessFaulty, type Bindings } from "../plan/expression.js";
import { knownValue } from "./bounds.js";
import { expressionWords } from "./sources.js";

const BLANK_MARKS = /[‹›]/;

const sourceOf = ({ input, start, end }: ASTNode): string => input.slice(start, end);

/** The pieces that `+` joins as text. A `+` that may add numbers stays one piece. */
function piecesOf(node: ASTNode): ASTNode[] {
  return node.op === "+" && isWrittenAsText(node) ? node.args.flatMap(piecesOf) : [node];
}

/** Undefined if a reader could not tell the text from a blank. */
function pieceText(node: ASTNode, bindings: Bindings): string | undefined {
  const known = node.op === "value" ? node.args : knownValue(sourceOf(node), bindings);
  if (known !== undefined) return typeof known === "string" && !BLANK_MARKS.test(known) ? known : undefined;
  const [converted] = node.op === "call" && node.args[0] === "string" ? node.args[1] : [];
  const words = expressionWords(sourceOf(converted ?? node));
  return BLANK_MARKS.test(words) ? undefined : `‹${words}›`;
}

/** An expression that joins text, as the text that it gives, with a ‹blank› for each value that is not known yet. */
export function templateOf(source: string, bindings: Bindings): string | undefined {
  const pieces = piecesOf(expressionOf(source).ast);
  if (pieces.length < 2) return undefined;
  // A piece that starts or ends with a bracket has no source of its own that parses.
  const texts = unlessFaulty(() => pieces.map((piece) => pieceText(piece, bindings)));
  return texts?.every((text) => text !== undefined) ? texts.join("") : undefined;
}
