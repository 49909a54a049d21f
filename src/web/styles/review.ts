import { css } from "./css.js";

/** The page of one plan or scope. */
export const REVIEW = css`
  .columns {
    display: grid;
    grid-template-columns: minmax(0, 1fr) 18.5rem;
    gap: 1.5rem;
    align-items: start;
  }
  .columns > div > .note:first-child {
    margin-top: 0;
  }
  .panel {
    position: sticky;
    top: 1rem;
    gap: 1rem;
  }
  .decision,
  .details {
    padding: 1rem;
  }
  .aside {
    padding: 0.25rem;
    text-align: center;
  }
  .facts {
    font-size: 0.8125rem;
  }
  .facts dt,
  .conditions dt {
    color: var(--soft);
  }
  .facts dd + dt {
    margin-top: 0.6rem;
  }

  .summary {
    gap: 0.9rem;
    padding: 1.1rem 1.25rem;
  }
  .tiles + .headline {
    padding-top: 0.9rem;
    border-top: 1px solid var(--line);
  }
  .headline:first-child p:first-child {
    margin-bottom: 0.2rem;
    font-size: 1.0625rem;
    font-weight: 650;
  }
  progress {
    display: block;
    width: 100%;
    height: 1.1rem;
    accent-color: var(--accent);
  }

  .call {
    gap: 0.7rem;
    padding: 1rem 1.25rem;
  }
  .call.irreversible,
  .call.undoable {
    box-shadow: inset 3px 0 var(--tone);
  }
  .call > header {
    display: flex;
    flex-wrap: wrap;
    align-items: baseline;
    justify-content: space-between;
    gap: 0.15rem 1rem;
  }
  .call > header p {
    flex-basis: 100%;
  }
  .call h3 code {
    margin-left: 0.35rem;
    font-weight: 400;
  }
  .call > footer,
  .conditions,
  .batch {
    padding-top: 0.7rem;
    border-top: 1px solid var(--line);
    font-size: 0.875rem;
  }
  .times {
    display: block;
    color: var(--ink);
  }
  .problem {
    font-weight: 600;
  }
  .pairs {
    display: grid;
    grid-template-columns: 7.5rem minmax(0, 1fr);
    align-items: baseline;
    gap: 0.35rem 1rem;
  }
  .value,
  .before,
  .after {
    padding: 0.1rem 0.35rem;
    border-radius: 5px;
    background: var(--well);
    white-space: pre-wrap;
    box-decoration-break: clone;
  }
  .value.tall {
    display: block;
    padding: 0.5rem 0.7rem;
  }
  .source {
    display: block;
  }
  .source.alarm {
    color: var(--danger);
    font-weight: 600;
  }
  .quote q {
    font-style: italic;
  }

  .changes {
    table-layout: fixed;
  }
  .changes th:first-child {
    padding-left: 0;
  }
  .before,
  .after {
    padding-inline: 0.4rem;
    unicode-bidi: isolate;
  }
  .after {
    background: var(--caution-tint);
    color: var(--caution);
    font-weight: 650;
  }
  .batch {
    gap: 0.4rem;
  }
  .batch .scroll {
    border: 1px solid var(--line);
    border-radius: 8px;
  }
  .batch h4 {
    margin-top: 0.4rem;
  }
  .batch tbody th {
    width: 1%;
    color: var(--soft);
  }
  td.data {
    white-space: pre-wrap;
    overflow-wrap: break-word;
    max-width: 28rem;
  }

  .picture svg {
    display: block;
    margin-left: -7px;
  }
  .picture path {
    fill: none;
    stroke: var(--edge);
    stroke-width: 1.4;
    stroke-linecap: round;
    stroke-linejoin: round;
  }
  .picture rect {
    fill: var(--card);
    stroke: color-mix(in srgb, var(--tone) 55%, var(--card));
  }
  .picture text {
    fill: var(--soft);
    font-size: 12px;
  }
  .picture .name {
    fill: var(--tone);
    font-size: 14px;
    font-weight: 650;
  }
  .picture .tool {
    font-family: var(--mono);
  }

  .activity {
    padding: 0.4rem 0;
  }
  .activity li {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr);
    align-items: baseline;
    gap: 1rem;
    padding: 0.4rem 1.25rem;
  }
  .activity time {
    color: var(--soft);
    font-size: 0.8125rem;
    font-variant-numeric: tabular-nums;
    white-space: nowrap;
  }
  .activity + .hint {
    margin-top: 0.5rem;
  }

  @media (max-width: 56rem) {
    .columns {
      grid-template-columns: minmax(0, 1fr);
    }
    .panel {
      position: static;
    }
  }
  @media (max-width: 36rem) {
    .call,
    .summary {
      padding: 0.9rem 1rem;
    }
    .pairs {
      grid-template-columns: minmax(0, 1fr);
      gap: 0;
    }
    .pairs dt {
      color: var(--soft);
    }
    .pairs dd + dt {
      margin-top: 0.5rem;
    }
    .stacking thead {
      display: none;
    }
    .stacking tr {
      display: grid;
      grid-template-columns: minmax(0, 1fr);
      padding: 0.4rem 0.25rem;
    }
    .stacking tr:first-child {
      border: 0;
    }
    .stacking tr > * {
      padding-block: 0.25rem;
    }
    .stacking tbody th {
      font-weight: 600;
    }
    .batch :is(th, td) {
      padding-inline: 0.45rem;
    }
    .batch td.data {
      min-width: 0;
    }
    .activity li {
      padding-inline: 1rem;
    }
  }
`;
