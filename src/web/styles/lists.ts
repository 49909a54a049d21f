import { css } from "./css.js";

/** The lists of plans and scopes, and rows of figures. */
export const LISTS = css`
  .items,
  .tiles,
  .legend,
  .breakdown,
  .activity {
    padding: 0;
    list-style: none;
  }
  .items a {
    display: grid;
    grid-template: "badge title due" "badge meta due" / 6.5rem minmax(0, 1fr) auto;
    align-items: center;
    gap: 0.1rem 1rem;
    padding: 0.8rem 1rem;
    border-radius: 9px;
    color: inherit;
    text-decoration: none;
    outline-offset: -2px;
  }
  .items li:hover {
    background: var(--well);
  }
  .items .badge {
    grid-area: badge;
    justify-self: start;
  }
  .items .title {
    grid-area: title;
    font-weight: 600;
  }
  .items .meta {
    grid-area: meta;
    display: flex;
    flex-wrap: wrap;
    align-items: baseline;
    gap: 0 1rem;
  }
  .items .due {
    grid-area: due;
  }
  .more {
    margin-top: 1rem;
    text-align: center;
  }
  .keys {
    margin-top: 1.5rem;
    text-align: center;
  }
  kbd {
    padding: 0.05rem 0.4rem;
    border: 1px solid var(--line);
    border-radius: 5px;
    background: var(--card);
  }
  kbd:nth-child(n + 3) {
    margin-left: 1rem;
  }

  .tiles {
    display: flex;
    flex-wrap: wrap;
    gap: 1rem 1.5rem;
  }
  .tiles li {
    flex: 1 1 auto;
  }
  .tiles span {
    display: block;
  }
  .tiles strong {
    display: block;
    color: var(--tone, var(--ink));
    font-size: 1.65rem;
    line-height: 1.2;
    font-weight: 650;
    letter-spacing: -0.02em;
  }
  .tiles small {
    font-weight: 400;
    letter-spacing: 0;
  }

  @media (max-width: 36rem) {
    .items a {
      grid-template: "badge due" "title title" "meta meta" / auto 1fr;
      gap: 0.25rem;
    }
    .items .due {
      text-align: right;
    }
    .keys {
      display: none;
    }
  }
`;
