import { css } from "./css.js";

/** Colours, type and the frame of every page. */
export const BASE = css`
  :root {
    color-scheme: light dark;
    --page: light-dark(#f6f6f4, #121317);
    --card: light-dark(#ffffff, #1b1c22);
    --well: light-dark(#f1f1ee, #25272f);
    --line: light-dark(#e2e2dd, #30323c);
    --edge: light-dark(#8b8d94, #70737f);
    --ink: light-dark(#1c1d22, #e9eaee);
    --soft: light-dark(#5c5f69, #a4a7b3);
    --accent: light-dark(#3547c0, #a3b1ff);
    --danger: light-dark(#b0271f, #ff9d94);
    --caution: light-dark(#835200, #f0bd62);
    --good: light-dark(#17693f, #7ad6a3);
    --caution-tint: light-dark(#fdf2d4, #372e1b);
    --mono: ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace;
  }
  .accent,
  .note {
    --tone: var(--accent);
    --tint: light-dark(#e9ecfd, #262b4a);
  }
  .danger,
  .irreversible {
    --tone: var(--danger);
    --tint: light-dark(#fde9e6, #3d2324);
  }
  .caution {
    --tone: var(--caution);
    --tint: var(--caution-tint);
  }
  .good,
  .undoable {
    --tone: var(--good);
    --tint: light-dark(#e1f4e8, #1b3328);
  }
  .quiet,
  .reversible {
    --tone: var(--soft);
    --tint: var(--well);
  }

  * {
    box-sizing: border-box;
    margin: 0;
  }
  [hidden] {
    display: none !important;
  }
  body {
    background: var(--page);
    color: var(--ink);
    font:
      0.9375rem/1.5 Inter,
      -apple-system,
      "Segoe UI",
      Roboto,
      "Liberation Sans",
      sans-serif;
    overflow-wrap: anywhere;
  }
  h1 {
    font-size: 1.6rem;
    line-height: 1.25;
    letter-spacing: -0.015em;
    font-weight: 650;
  }
  h1.long {
    font-size: 1.0625rem;
    line-height: 1.4;
    letter-spacing: 0;
  }
  h2,
  details.block > summary {
    font-size: 1rem;
    font-weight: 650;
  }
  h3 {
    font-size: 1rem;
    font-weight: 650;
  }
  h4 {
    font-size: 0.8125rem;
    font-weight: 600;
    color: var(--soft);
  }
  a {
    color: var(--accent);
    text-underline-offset: 0.2em;
  }
  code,
  kbd,
  .data {
    font-family: var(--mono);
    font-size: 0.875em;
  }
  code,
  q,
  .title {
    unicode-bidi: isolate;
  }
  summary {
    cursor: pointer;
  }
  :focus-visible {
    outline: 2px solid var(--accent);
    outline-offset: 2px;
  }
  .soft,
  .hint {
    color: var(--soft);
  }
  .hint {
    font-size: 0.8125rem;
  }
  .lines {
    white-space: pre-wrap;
  }
  .unseen {
    padding: 0 0.2em;
    border-radius: 3px;
    background: var(--caution);
    color: var(--card);
    font: 600 0.85em var(--mono);
    white-space: nowrap;
  }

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
  .count:empty {
    display: none;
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
  .heading p {
    color: var(--soft);
  }
  .eyebrow {
    display: flex;
    align-items: center;
    gap: 0.6rem;
    font-size: 0.875rem;
  }
  .card {
    border: 1px solid var(--line);
    border-radius: 10px;
    background: var(--card);
    overflow: hidden;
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
  .empty p {
    color: var(--soft);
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
  .badge::first-letter {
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
  .note:empty {
    display: none;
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
  tbody tr {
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
      overflow-y: hidden;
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
