import { html, type Html } from "../html.js";

export interface Table {
  /** Names it for a screen reader, such as `rows of refund`. */
  label: string;
  columns: readonly string[];
  rows: readonly Html[];
  pageSize: number;
}

/** A table that can be searched once it is longer than a page. */
export function table({ label, columns, rows, pageSize }: Table): Html {
  const grid = html`<div class="scroll" tabindex="0" role="group" aria-label="${label}">
    <table class="grid">
      <thead>
        <tr>
          ${columns.map((name) => html`<th scope="col">${name}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.slice(0, pageSize)}
      </tbody>
    </table>
  </div>`;
  if (rows.length <= pageSize) return grid;
  return html`<div data-paged>
    <div class="toolbar">
      <input type="search" placeholder="Search" aria-label="Search the ${label}" />
      <output></output>
      <button type="button">Previous</button>
      <button type="button">Next</button>
    </div>
    ${grid}
    <template>${rows.slice(pageSize)}</template>
  </div>`;
}
