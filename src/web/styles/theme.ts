import { css } from "./css.js";

/** Colours and type. */
export const THEME = css`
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
  [hidden],
  .count:empty,
  .note:empty {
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
  h3,
  details.block > summary,
  .bounds > legend {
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
  .hint,
  ::placeholder {
    color: var(--soft);
  }
  .hint {
    font-size: 0.8125rem;
  }
  .small {
    font-size: 0.875rem;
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
`;
