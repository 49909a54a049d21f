import { figure, own, valueText, type Json } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { table } from "./table.js";

// The rows of a batch, before its run and after it.

const ROWS_A_PAGE = 50;
/** A page with more would take a browser many seconds. */
const MOST_ROWS = 50_000;

export interface Columns {
  columns: readonly string[];
  /** The columns that hold amounts, with their decimals. */
  amounts: Readonly<Record<string, number>>;
}

export interface Row {
  row: number;
  values: Readonly<Record<string, Json>>;
  note: Content;
}

interface RowTable<Item> extends Columns {
  /** Names it for a screen reader. */
  label: string;
  /** The title of the last column. Without one, there are no notes. */
  noteTitle: string | false;
  rowOf(this: void, item: Item): Row;
  /** Says where to find the rows that a long table leaves out. */
  rest: Content;
}

function cell(name: string, value: Json | undefined, decimals: number | undefined): Html {
  // A letter is read as it will arrive. Its frame keeps it apart from the page's own text.
  const text =
    typeof value === "string" && value.includes("\n")
      ? html`<span class="value tall">${value}</span>`
      : value !== undefined && valueText(value, decimals);
  const look = decimals === undefined ? "data" : "data amount";
  return html`<td class="${look}" data-label="${name}">${text}</td>`;
}

export function rowTable<Item>(items: readonly Item[], look: RowTable<Item>): Html {
  const { label, columns, amounts, noteTitle, rowOf, rest } = look;
  const rows = items.slice(0, MOST_ROWS).map((item) => {
    const { row, values, note } = rowOf(item);
    const cells = columns.map((name) => cell(name, own(values, name), own(amounts, name)));
    return html`<tr>
      <th scope="row">${figure(row)}</th>
      ${cells}${noteTitle && html`<td class="remark">${note}</td>`}
    </tr>`;
  });
  const titles = columns.map((name) =>
    Object.hasOwn(amounts, name) ? html`<span class="amount">${name}</span>` : name,
  );
  const cut =
    items.length > MOST_ROWS &&
    html`<p class="note caution">
      This table and its search hold the first ${figure(MOST_ROWS)} of ${figure(items.length)} rows. ${rest}
    </p>`;
  return html`${cut}
    <div class="rows">
      ${table(label, ["Row", ...titles, ...(noteTitle ? [noteTitle] : [])], rows, ROWS_A_PAGE)}
    </div>`;
}
