import { visibleText } from "../../internal.js";
import { html, type Content, type Html } from "../html.js";

export interface Page {
  title: string;
  /** The entry of the navigation that it belongs to. */
  section?: keyof typeof SECTIONS;
  body: Content;
  /** Where the page asks what has changed, and the version that it shows. */
  live?: { address: string; version: string };
}

/** What has changed in a page: its version, and its content by the id of the element that it fills. */
export interface Update {
  version: string;
  regions: Record<string, Content>;
}

const SECTIONS = { "/": "Inbox", "/plans": "Plans", "/scopes": "Scopes", "/dashboard": "Dashboard" };

export const navLink = (path: string, isCurrent: boolean, name: Content): Html =>
  html`<a href="${path}" aria-current="${isCurrent ? "page" : "false"}">${name}</a>`;

function navigation(current: Page["section"], waiting: string): Html {
  const number = html` <span id="waiting" class="count">${waiting}</span>`;
  const links = Object.entries(SECTIONS).map(([path, name]) =>
    navLink(path, path === current, [name, path === "/" && number]),
  );
  return html`<nav aria-label="Sections">${links}</nav>`;
}

/** Without `waiting`, the page is for somebody who is not signed in, and has no navigation or script. */
export function documentOf({ title, section, body, live }: Page, waiting?: string): string {
  const isSignedIn = waiting !== undefined;
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <title>${waiting && `(${waiting}) `}${visibleText(title)} · asplanned</title>
        <link rel="icon" href="/assets/icon.svg" />
        <link rel="stylesheet" href="/assets/inbox.css" />
        ${isSignedIn && html`<script type="module" src="/assets/main.js"></script>`}
      </head>
      <body data-live="${live?.address}" data-version="${live?.version}">
        <header class="top">
          <a class="skip" href="#main">Skip to the content</a>
          <span class="brand"
            ><img src="/assets/icon.svg" alt="" width="22" height="22" /><span>asplanned</span></span
          >
          ${isSignedIn && navigation(section, waiting)}
        </header>
        <main id="main">
          <p id="offline" class="note caution" role="status" hidden>
            This page is no longer live. Check that <code>asplanned serve</code> is running, and open the link
            that it printed.
          </p>
          ${body}
          <noscript><p class="note caution">Deciding needs JavaScript.</p></noscript>
        </main>
      </body>
    </html>`.toString();
}

export function problemPage(title: string, message: string): Page {
  return {
    title,
    body: html`<div class="empty">
      <h1>${title}</h1>
      <p class="soft lines">${message}</p>
    </div>`,
  };
}

export function block(title: string, content: Content): Html {
  return html`<section class="block">
    <h2>${title}</h2>
    ${content}
  </section>`;
}

export function itemList(items: readonly Content[], look?: string): Html {
  return html`<ul class="${look}">
    ${items.map((item) => html`<li>${item}</li>`)}
  </ul>`;
}

export interface Tile {
  value: Content;
  label: Content;
  tone?: "danger" | "caution" | undefined;
}

export function tiles(all: readonly Tile[]): Html {
  const elements = all.map(
    ({ value, label, tone }) =>
      html`<li class="${tone}"><strong>${value}</strong> <span class="hint">${label}</span></li>`,
  );
  return html`<ul class="tiles">
    ${elements}
  </ul>`;
}
