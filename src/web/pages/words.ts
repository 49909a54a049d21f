import { relativeTime } from "../../internal.js";
import { html, type Html } from "../html.js";

const moments = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });
const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const clockTimes = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

const time = (at: number, text: string): Html =>
  html`<time datetime="${new Date(at).toISOString()}" title="${moments.format(at)}">${text}</time>`;

export const timeFromNow = (at: number): Html => time(at, relativeTime(at));
export function clockTime(at: number): Html {
  const day = days.format(at);
  return time(at, `${day === days.format(Date.now()) ? "" : `${day}, `}${clockTimes.format(at)}`);
}

const TONES: Record<string, string> = {
  pending: "accent",
  approved: "accent",
  running: "accent",
  halted: "caution",
  completed: "good",
  failed: "danger",
  denied: "danger",
};

export const badge = (text: string, tone = TONES[text] ?? "quiet"): Html =>
  html`<span class="badge ${tone}">${text}</span>`;

export const reviewPath = (id: string): string => `/review/${encodeURIComponent(id)}`;
