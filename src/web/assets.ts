import { readdirSync, readFileSync } from "node:fs";

import { CONTROLS } from "./styles/controls.js";
import { DASHBOARD } from "./styles/dashboard.js";
import { FRAME } from "./styles/frame.js";
import { LISTS } from "./styles/lists.js";
import { REVIEW } from "./styles/review.js";
import { THEME } from "./styles/theme.js";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#3d52d5"/><path d="M6.5 12.5l3.7 3.7 7.3-8" fill="none" stroke="#fff" stroke-width="2.4" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

interface Asset {
  type: string;
  text: string;
}

/** Everything that a page loads, by file name. None of it says anything about the store. */
export function loadAssets(): Map<string, Asset> {
  const folder = new URL("browser/", import.meta.url);
  const scripts = readdirSync(folder).map((name): [string, Asset] => [
    name,
    { type: "text/javascript", text: readFileSync(new URL(name, folder), "utf8") },
  ]);
  return new Map([
    ...scripts,
    ["inbox.css", { type: "text/css", text: THEME + FRAME + CONTROLS + LISTS + DASHBOARD + REVIEW }],
    ["icon.svg", { type: "image/svg+xml", text: ICON }],
  ]);
}
