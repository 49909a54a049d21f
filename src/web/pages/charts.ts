import { figure } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";
import { itemList } from "./layout.js";

const HEIGHT = 100;
const instants = new Intl.DateTimeFormat("en-GB", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});

export interface Series {
  name: string;
  tone: "accent" | "caution" | "danger" | "quiet";
  values: readonly number[];
}

interface Chart {
  title: string;
  /** When each bar starts. */
  starts: readonly number[];
  /** Stacked, the first at the bottom. */
  series: readonly Series[];
  /** Drawn as a line. */
  budget?: number | undefined;
}

const sum = (values: readonly number[]): number => values.reduce((total, each) => total + each, 0);

export function barChart({ title, starts, series, budget }: Chart, below?: Content): Html {
  const heights = starts.map((_, bar) => sum(series.map(({ values }) => values[bar]!)));
  const top = Math.max(...heights, (budget ?? 0) + 1, 2);
  const scaled = (number: number): number => (number / top) * HEIGHT;
  const bars = starts.map((start, bar) => {
    let y = HEIGHT;
    return series.map(({ name, tone, values }) => {
      const number = values[bar]!;
      y -= scaled(number);
      return (
        number > 0 &&
        html`<rect class="${tone}" x="${bar + 0.12}" y="${y}" width="0.76" height="${scaled(number)}"
          ><title>${instants.format(start)}: ${figure(number)} ${name}</title></rect
        >`
      );
    });
  });
  const line = budget !== undefined && HEIGHT - scaled(budget);
  const legend = series.map(
    ({ name, tone, values }) => html`<li class="${tone}">${figure(sum(values))} ${name}</li>`,
  );
  return html`<section class="card chart">
    <h2>${title}</h2>
    <ul class="legend hint">
      ${legend}${line !== false && html`<li class="budget">budget of ${budget} an hour</li>`}
    </ul>
    <div class="plot soft">
      <div class="scale"><span>${figure(top)}</span><span>0</span></div>
      <svg
        viewBox="0 0 ${starts.length} ${HEIGHT}"
        preserveAspectRatio="none"
        role="img"
        aria-label="${title}: the tallest bar is ${figure(Math.max(...heights))}"
      >
        ${bars} ${line !== false && html`<line x1="0" x2="${starts.length}" y1="${line}" y2="${line}" />`}
      </svg>
      <div class="axis"><span>${instants.format(starts[0])}</span><span>now</span></div>
    </div>
    ${below}
  </section>`;
}

/** Counts by name, the largest first. */
export function breakdown(title: string, counts: Readonly<Record<string, number>>): Content {
  const items = Object.entries(counts)
    .slice(0, 8)
    .map(([name, number]) => html`<code>${name}</code> <span class="soft">${figure(number)}</span>`);
  return items.length > 0 && [html`<h3 class="hint">${title}</h3>`, itemList(items, "divided breakdown")];
}
