import { matcherOf } from "./search.js";

const number = new Intl.NumberFormat("en");

/** Every row of a batch comes with the page, most of them in a template, which costs no layout. */
function page(batch: HTMLElement): void {
  const body = batch.querySelector("tbody")!;
  const search = batch.querySelector("input")!;
  const status = batch.querySelector("output")!;
  const [previous, next] = batch.querySelectorAll("button");
  const size = body.rows.length;
  const rows = [...body.rows, ...batch.querySelector("template")!.content.querySelectorAll("tr")];
  let texts: string[] | undefined;
  let found = rows;
  let first = 0;

  const show = (from: number): void => {
    if (from < 0 || (from > 0 && from >= found.length)) return;
    first = from;
    const end = Math.min(first + size, found.length);
    body.replaceChildren(...found.slice(first, end));
    const range = `${number.format(first + 1)} to ${number.format(end)} of ${number.format(found.length)}`;
    const among = found === rows ? "" : ` found in ${number.format(rows.length)}`;
    status.textContent = found.length === 0 ? "No row matches" : range + among;
    previous!.ariaDisabled = String(first === 0);
    next!.ariaDisabled = String(end === found.length);
  };
  search.addEventListener("input", () => {
    const matches = matcherOf(search.value);
    texts ??= rows.map((row) => Array.from(row.cells, (cell) => cell.textContent.toLowerCase()).join(" "));
    found = search.value.trim() === "" ? rows : rows.filter((_, at) => matches(texts![at]!));
    show(0);
  });
  previous!.addEventListener("click", () => show(first - size));
  next!.addEventListener("click", () => show(first + size));
  show(0);
}

export function pageBatches(): void {
  for (const batch of document.querySelectorAll<HTMLElement>("[data-paged]")) page(batch);
}
