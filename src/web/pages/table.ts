import { html, type Content, type Html } from "../html.js";

/** `head` names the row. A cell that is `false` is left out, with its column. */
export function tableRow(head: Content, ...cells: Content[]): Html {
  return html`<tr>
    <th scope="row">${head}</th>
    ${cells.map((cell) => cell !== false && html`<td>${cell}</td>`)}
  </tr>`;
}

export function plainTable(look: string, columns: readonly Content[], rows: readonly Html[]): Html {
  return html`<table class="${look}">
    <thead>
      <tr>
        ${columns.map((name) => html`<th scope="col">${name}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows}
    </tbody>
  </table>`;
}

/** A table that can be searched once it is longer than a page. `label` names it for a screen reader. */
export function table(
  label: string,
  columns: readonly Content[],
  rows: readonly Html[],
  pageSize: number,
): Html {
  const grid = html`<div class="scroll" tabindex="0" role="group" aria-label="${label}">
    ${plainTable("grid", columns, rows.slice(0, pageSize))}
  </div>`;
  if (rows.length <= pageSize) return grid;
  return html`<div data-paged>
    <div class="toolbar small">
      <input type="search" placeholder="Search" aria-label="Search the ${label}" />
      <output class="soft"></output>
      <button type="button">Previous</button>
      <button type="button">Next</button>
    </div>
    ${grid}
    <template>${rows.slice(pageSize)}</template>
  </div>`;
}
