import { readdirSync, readFileSync } from "node:fs";
import { CONTROLS } from "./styles/controls.js";
import { DASHBOARD } from "./styles/dashboard.js";
import { FRAME } from "./styles/frame.js";
import { LISTS } from "./styles/lists.js";
import { REVIEW } from "./styles/review.js";
import { THEME } from "./styles/theme.js";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#3d52d5"/><path d="M6.5 12.5l3.7 3.7 7.3-8" fill="none" stroke="#fff" stroke-width="2.4" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

/** Everything that a page loads, by file name. None of it says anything about the store. */
export function loadAssets(): { name: string; type: string; text: string }[] {
  const folder = new URL("browser/", import.meta.url);
  const read = (name: string): string => readFileSync(new URL(name, folder), "utf8");
  return [
    ...readdirSync(folder).map((name) => ({ name, type: "text/javascript", text: read(name) })),
    { name: "inbox.css", type: "text/css", text: THEME + FRAME + CONTROLS + LISTS + DASHBOARD + REVIEW },
    { name: "icon.svg", type: "image/svg+xml", text: ICON },
  ];
}
