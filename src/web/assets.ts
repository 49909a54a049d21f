import { readdirSync, readFileSync } from "node:fs";

/** The command's bundle lies in a folder beside this one. */
const WEB = new URL("../web/", import.meta.url);
/** In the order of the cascade. */
const STYLES = [
  "theme",
  "frame",
  "controls",
  "lists",
  "dashboard",
  "review",
  "live",
  "rows",
  "edit",
  "sheet",
];
const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#3d52d5"/><path d="M6.5 12.5l3.7 3.7 7.3-8" fill="none" stroke="#fff" stroke-width="2.4" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

/** Everything that a page loads, by file name. None of it says anything about the store. */
export function loadAssets(): { name: string; type: string; text: string }[] {
  const read = (path: string): string => readFileSync(new URL(path, WEB), "utf8");
  const scripts = readdirSync(new URL("browser", WEB));
  return [
    ...scripts.map((name) => ({ name, type: "text/javascript", text: read(`browser/${name}`) })),
    { name: "inbox.css", type: "text/css", text: STYLES.map((name) => read(`styles/${name}.css`)).join("") },
    { name: "icon.svg", type: "image/svg+xml", text: ICON },
  ];
}
