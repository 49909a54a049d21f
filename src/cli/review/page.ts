import picocolors from "picocolors";
import { visibleText, type ReviewFlag } from "../../internal.js";
import { padding, widthOf, type Span } from "../layout.js";

/** Starts every wrapped line, so that no text can be mistaken for a line of the review itself. */
const GUTTER = "│ ";
const NARROWEST = 40;
const CAUTIONS: ReadonlySet<ReviewFlag> = new Set(["CHOSEN AT RUN TIME", "FREE TEXT"] as const);

export interface PageOptions {
  color?: boolean | undefined;
  /** The terminal's columns. Default 100. */
  width?: number | undefined;
}

/** The lines of a review. All text is escaped, and wrapped here and not by the terminal. */
export class Page {
  readonly colors: ReturnType<typeof picocolors.createColors>;
  readonly width: number;
  readonly #lines: string[] = [];

  constructor({ color = false, width = 100 }: PageOptions) {
    this.colors = picocolors.createColors(color);
    this.width = Math.max(width, NARROWEST);
  }

  /** Adds one line. What does not fit goes on below, from column `hang`. Nothing is ever cut. */
  line(indent: number, spans: readonly Span[], hang = indent + 2): void {
    const margin = Math.min(hang, this.width / 2);
    let line = " ".repeat(indent);
    let used = indent;
    for (const span of spans) {
      const [text, paint] = typeof span === "string" ? [span, String] : span;
      let run = "";
      const flush = (): void => {
        line += run && paint(run);
        run = "";
      };
      // A flag is kept in one piece, so that it reads, and can be searched for, as the same words.
      for (const word of visibleText(text).match(/(?:[A-Z]{2,} )+[A-Z]{2,}[.,:]? ?|\S+ ?|\s/g) ?? []) {
        const fitsOnALine = widthOf(word) <= this.width - margin - GUTTER.length;
        for (const piece of fitsOnALine ? [word] : word) {
          if (used + widthOf(piece) > this.width) {
            flush();
            this.#lines.push(line);
            line = " ".repeat(margin) + this.colors.dim(GUTTER);
            used = margin + GUTTER.length;
          }
          run += piece;
          used += widthOf(piece);
        }
      }
      flush();
    }
    this.#lines.push(line);
  }

  /** A line that matters less than those around it. */
  aside(indent: number, text: string): void {
    this.line(indent, [[text, this.colors.dim]]);
  }

  /** A value of several lines. Their numbers tell a new line from one that was wrapped. */
  numbered(indent: number, lines: readonly string[]): void {
    const digits = String(lines.length).length;
    for (const [index, text] of lines.entries()) {
      const number = `${String(index + 1).padStart(digits)} ${GUTTER}`;
      this.line(indent, [[number, this.colors.dim], text], indent + digits + 1);
    }
  }

  /** A label and its text, with the text at a fixed column. */
  labelled(indent: number, label: Span, labelWidth: number, spans: readonly Span[]): void {
    this.line(indent, [label, `${padding(label, labelWidth)}  `, ...spans], indent + labelWidth + 2);
  }

  flags(flags: readonly ReviewFlag[]): Span[] {
    const { bold, red, yellow } = this.colors;
    return flags.flatMap((flag): Span[] => [
      "  ",
      [flag, (text) => bold((CAUTIONS.has(flag) ? yellow : red)(text))],
    ]);
  }

  gap(): void {
    if (this.#lines.at(-1)) this.#lines.push("");
  }

  heading(title: string): void {
    this.gap();
    this.line(0, [[title, this.colors.bold]]);
  }

  toString(): string {
    return this.#lines.join("\n").trimEnd();
  }
}
