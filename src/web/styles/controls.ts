import { css } from "./css.js";

/** Buttons, fields and dialogs. */
export const CONTROLS = css`
  button,
  .button,
  input,
  select,
  textarea {
    font: inherit;
    color: var(--ink);
  }
  button,
  .button {
    display: inline-block;
    padding: 0.5rem 1rem;
    border: 1px solid var(--line);
    border-radius: 8px;
    background: var(--card);
    font-weight: 550;
    text-align: center;
    text-decoration: none;
    cursor: pointer;
  }
  button:hover,
  .button:hover {
    border-color: var(--edge);
  }
  button.primary,
  button.destructive {
    border-color: transparent;
    background: var(--accent);
    color: var(--card);
    font-weight: 650;
    &:hover {
      filter: brightness(1.1);
    }
  }
  button.destructive {
    background: var(--danger);
  }
  button[aria-disabled="true"] {
    opacity: 0.5;
    cursor: default;
  }
  form[aria-busy="true"] button {
    opacity: 0.6;
    cursor: progress;
  }

  form .note,
  .decision > .note {
    margin: 0;
    font-size: 0.875rem;
  }
  input,
  select,
  textarea {
    padding: 0.45rem 0.6rem;
    border: 1px solid var(--edge);
    border-radius: 7px;
    background: var(--card);
    accent-color: var(--accent);
  }
  textarea {
    width: 100%;
    resize: vertical;
  }
  textarea.data {
    font: 0.8125rem/1.55 var(--mono);
  }
  fieldset,
  legend {
    min-width: 0;
    padding: 0;
    border: 0;
  }
  .field {
    gap: 0.25rem;
  }
  .field,
  .choice,
  legend,
  dialog .hint {
    font-size: 0.875rem;
  }
  .choice {
    display: flex;
    align-items: baseline;
    gap: 0.5rem;
    padding: 0.3rem 0;
    cursor: pointer;
  }
  form:not(:has([value="done"]:checked)) .if-done {
    display: none;
  }
  .buttons {
    display: flex;
    justify-content: end;
    gap: 0.6rem;
  }

  dialog {
    width: min(28rem, 100vw - 2rem);
    margin: auto;
    padding: 1.25rem;
    border: 1px solid var(--line);
    border-radius: 12px;
    background: var(--card);
    color: var(--ink);
  }
  dialog::backdrop {
    background: rgb(10 10 14 / 0.55);
  }

  .toolbar {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0.5rem;
    padding: 0.6rem 0;
  }
  .card > [data-paged] > .toolbar {
    padding: 0.6rem 0.75rem;
  }
  .toolbar input {
    flex: 1 1 10rem;
    min-width: 0;
    max-width: 18rem;
    padding-block: 0.3rem;
  }
  .toolbar output {
    margin-left: auto;
  }
  .toolbar button {
    padding: 0.3rem 0.7rem;
  }

  .bounds {
    padding: 0.75rem 1rem;
  }
  .bounds > legend {
    float: left;
    width: 100%;
  }
  .bound,
  .bound-list {
    clear: both;
    padding: 0.25rem 0;
  }
  .bound {
    display: flex;
    align-items: center;
    justify-content: space-between;
    gap: 1rem;
  }
  .bound input {
    flex: none;
    width: 8rem;
  }
  .bound-list legend {
    padding-top: 0.5rem;
    font-size: inherit;
  }

  @media (pointer: coarse), (max-width: 36rem) {
    button,
    .button {
      min-height: 2.75rem;
      align-content: center;
    }
    /* Smaller text makes a phone zoom in on the field. */
    input,
    select,
    textarea,
    textarea.data {
      font-size: 1rem;
    }
    .toolbar input {
      flex-basis: 100%;
      max-width: none;
    }
    .toolbar output {
      margin: 0 auto 0 0;
    }
  }
`;
