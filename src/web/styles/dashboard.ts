import { css } from "./css.js";

/** The dashboard and its charts. */
export const DASHBOARD = css`
  .spread {
    display: flex;
    flex-wrap: wrap;
    align-items: end;
    justify-content: space-between;
    gap: 0.75rem;
  }
  .periods {
    display: flex;
    padding: 3px;
    border: 1px solid var(--line);
    border-radius: 9px;
    background: var(--card);
  }
  .periods a {
    padding: 0.3rem 0.8rem;
    border-radius: 6px;
    color: var(--soft);
    text-decoration: none;
  }
  .periods [aria-current="page"] {
    background: var(--well);
    color: var(--ink);
    font-weight: 600;
  }
  .chart {
    padding: 1rem 1.25rem;
  }
  .chart h3 {
    margin-top: 0.75rem;
  }
  .legend {
    display: flex;
    flex-wrap: wrap;
    gap: 0 1rem;
    margin-bottom: 0.75rem;
  }
  .legend li::before {
    content: "";
    display: inline-block;
    width: 0.6rem;
    height: 0.6rem;
    margin-right: 0.4rem;
    border-radius: 2px;
    background: var(--tone);
  }
  .legend .budget::before {
    width: 1rem;
    height: 0.3rem;
    border-top: 2px dashed var(--caution);
    border-radius: 0;
  }
  .chart .quiet {
    --tone: var(--edge);
  }
  .plot {
    display: grid;
    grid-template: "scale bars" 8rem ". axis" / auto minmax(0, 1fr);
    gap: 0.25rem 0.5rem;
    font-size: 0.75rem;
  }
  .plot svg {
    grid-area: bars;
    width: 100%;
    height: 100%;
    border-bottom: 1px solid var(--edge);
    border-top: 1px solid var(--line);
  }
  .plot rect {
    fill: var(--tone);
  }
  .plot line {
    stroke: var(--caution);
    stroke-width: 1.5;
    stroke-dasharray: 5 4;
    vector-effect: non-scaling-stroke;
  }
  .scale,
  .axis,
  .breakdown li {
    display: flex;
    justify-content: space-between;
  }
  .scale {
    grid-area: scale;
    flex-direction: column;
    margin: -0.5rem 0;
    text-align: right;
  }
  .axis {
    grid-area: axis;
  }
  .breakdown li {
    align-items: baseline;
    gap: 1rem;
    padding: 0.3rem 0;
  }
  .breakdown span {
    white-space: nowrap;
  }
  .savings li {
    padding: 0.7rem 1rem;
  }
`;
