// The few forms that Markdown and HTML share. Every string is raw text, which each writer escapes. A `name` becomes a
// class of the HTML.

export interface Piece {
  /** A `label` is followed by a colon, and so is a `key`, which is shown as code. */
  style: "plain" | "strong" | "code" | "label" | "key";
  text: string;
  name?: string;
}

/** Its pieces are parted by spaces. */
export type Line = Piece[];

export interface Item {
  names: string[];
  line: Line;
  below: Markup[];
}

export interface Row {
  names: string[];
  cells: Line[];
}

export type Markup =
  | { kind: "section"; name: string; heading: string; children: Markup[] }
  | { kind: "paragraph"; name: string; line: Line }
  | { kind: "list"; items: Item[] }
  | { kind: "table"; name: string; head: Line[]; rows: Row[] }
  | { kind: "lines"; lines: string[] };

/** Leaves out the pieces that have no text. */
export function lineOf(...pieces: [style: Piece["style"], text: string | undefined, name?: string][]): Line {
  return pieces.flatMap(([style, text, name]) => (text ? { style, text, name } : []));
}

export const paragraph = (name: string, line: Line): Markup[] =>
  line.length > 0 ? [{ kind: "paragraph", name, line }] : [];

export const list = (items: Item[]): Markup[] => (items.length > 0 ? [{ kind: "list", items }] : []);

export const item = (name: string, line: Line, below: Markup[] = []): Item => ({
  names: [name],
  line,
  below,
});
