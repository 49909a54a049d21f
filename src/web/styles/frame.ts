import { css } from "./css.js";

/** The frame of every page, and the parts that all of them use. */
export const FRAME = css`
  .top {
    display: flex;
    align-items: center;
    gap: 1.75rem;
    padding: 0 max(1.5rem, 50% - 34.5rem);
    border-bottom: 1px solid var(--line);
    background: var(--card);
  }
  .brand {
    display: flex;
    align-items: center;
    gap: 0.5rem;
    height: 3.25rem;
    font-weight: 650;
    white-space: nowrap;
  }
  .top nav {
    display: flex;
    gap: 1.5rem;
    align-self: stretch;
  }
  .top nav a {
    display: flex;
    align-items: center;
    gap: 0.4rem;
    margin-bottom: -1px;
    border-bottom: 2px solid transparent;
    color: var(--soft);
    text-decoration: none;
    white-space: nowrap;
  }
  .top nav a:hover,
  .top nav [aria-current="page"] {
    color: var(--ink);
  }
  .top nav [aria-current="page"] {
    border-color: var(--accent);
    font-weight: 600;
  }
  .count {
    padding: 0 0.45em;
    border-radius: 1em;
    background: var(--accent);
    color: var(--card);
    font-size: 0.75rem;
    font-weight: 650;
  }
  .skip {
    position: absolute;
    top: 0.5rem;
    padding: 0.4rem 0.75rem;
    background: var(--card);
  }
  .skip:not(:focus) {
    top: -4rem;
  }

  main {
    max-width: 72rem;
    margin: auto;
    padding: 1.75rem 1.5rem 4rem;
  }
  .heading {
    display: grid;
    gap: 0.35rem;
    margin-bottom: 1.25rem;
  }
  .eyebrow {
    display: flex;
    align-items: center;
    gap: 0.6rem;
  }
  .card {
    border: 1px solid var(--line);
    border-radius: 10px;
    background: var(--card);
    overflow: hidden;
  }
  /* One column, which wide content cannot stretch. */
  .stack {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 0.6rem;
  }
  .block {
    margin-top: 1.75rem;
    min-width: 0;
  }
  .block > * + *,
  .reads > * + * {
    margin-top: 0.75rem;
  }
  .halves {
    display: grid;
    grid-template-columns: repeat(2, minmax(0, 1fr));
    gap: 1rem 1.25rem;
    margin-top: 1rem;
  }
  .empty {
    display: grid;
    gap: 0.5rem;
    padding: 3.5rem 1.5rem;
    text-align: center;
  }

  .badge,
  .flag {
    display: inline-block;
    color: var(--tone);
    background: var(--tint);
    font-weight: 650;
    white-space: nowrap;
  }
  .badge {
    padding: 0.1rem 0.6rem;
    border-radius: 1em;
    font-size: 0.8125rem;
  }
  .badge::first-letter,
  .times::first-letter {
    text-transform: uppercase;
  }
  .flag {
    padding: 0.1rem 0.45rem;
    border-radius: 5px;
    font-size: 0.6875rem;
    letter-spacing: 0.03em;
  }
  .note {
    margin: 0.75rem 0;
    padding: 0.6rem 0.85rem;
    border-left: 3px solid var(--tone);
    border-radius: 6px;
    background: var(--tint);
  }
  .note ul {
    padding-left: 1.2rem;
  }

  .scroll {
    overflow-x: auto;
    outline-offset: -2px;
  }
  table {
    width: 100%;
    border-collapse: collapse;
    font-size: 0.875rem;
  }
  th,
  td {
    padding: 0.4rem 0.75rem;
    text-align: left;
    vertical-align: baseline;
  }
  thead th {
    color: var(--soft);
    font-size: 0.8125rem;
    font-weight: 600;
    white-space: nowrap;
  }
  tbody th {
    font-weight: 400;
  }
  tbody tr,
  .divided > li + li {
    border-top: 1px solid var(--line);
  }
  .grid thead {
    background: var(--well);
  }
  .grid tbody th {
    overflow-wrap: normal;
  }
  .grid td {
    min-width: 7rem;
  }

  @media (max-width: 56rem) {
    .halves {
      grid-template-columns: minmax(0, 1fr);
    }
  }
  @media (max-width: 36rem) {
    .top {
      gap: 1rem;
      padding: 0 1rem;
    }
    .top nav {
      gap: 1rem;
      overflow-x: auto;
    }
    .top nav a {
      margin: 0;
    }
    .top:has(nav) .brand span {
      display: none;
    }
    main {
      padding: 1.25rem 1rem 3rem;
    }
    h1 {
      font-size: 1.3rem;
    }
  }
`;
