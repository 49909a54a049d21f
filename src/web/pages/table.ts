import { html, type Html } from "../html.js";

export function tableHead(columns: readonly string[]): Html {
  return html`<thead>
    <tr>
      ${columns.map((name) => html`<th scope="col">${name}</th>`)}
    </tr>
  </thead>`;
}

/** A table that can be searched once it is longer than a page. `label` names it for a screen reader. */
export function table(
  label: string,
  columns: readonly string[],
  rows: readonly Html[],
  pageSize: number,
): Html {
  const grid = html`<div class="scroll" tabindex="0" role="group" aria-label="${label}">
    <table class="grid">
      ${tableHead(columns)}
      <tbody>
        ${rows.slice(0, pageSize)}
      </tbody>
    </table>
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
