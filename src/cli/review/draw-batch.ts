import type { OutlineBatch } from "../../internal.js";
import { aligned, type Span } from "../layout.js";
import type { Page } from "./page.js";

function drawTable(page: Page, indent: number, { head, rows }: NonNullable<OutlineBatch["table"]>): void {
  const { red, yellow } = page.colors;
  const [titles, ...body] = aligned([head, ...rows.map(({ cells }) => cells)], 40);
  page.aside(indent, titles!.trimEnd());
  for (const [index, { isOutside, remark }] of rows.entries()) {
    const note: Span[] = remark ? ["  ", isOutside ? [`! ${remark}`, red] : [remark, yellow]] : [];
    page.line(indent, [remark ? body[index]! : body[index]!.trimEnd(), ...note]);
  }
}

export function drawBatch(page: Page, indent: number, { summary, list, table, omitted }: OutlineBatch): void {
  for (const sentence of summary) page.line(indent, [[sentence, page.colors.bold]]);
  if (list) page.line(indent, [`${list.label}: ${list.values}`]);
  if (table) drawTable(page, indent, table);
  if (omitted) page.aside(indent, `${omitted}, which \`show --all\` lists`);
}
