import { html, type Html } from "../html.js";

const distances = new Intl.RelativeTimeFormat("en");
const moments = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });
const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const clockTimes = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

function distance(ms: number): string {
  const minutes = Math.round(ms / 60_000);
  if (minutes === 0) return ms > 0 ? "within a minute" : "just now";
  if (Math.abs(minutes) < 90) return distances.format(minutes, "minute");
  const hours = Math.round(minutes / 60);
  return Math.abs(hours) < 48
    ? distances.format(hours, "hour")
    : distances.format(Math.round(hours / 24), "day");
}

const time = (at: number, text: string): Html =>
  html`<time datetime="${new Date(at).toISOString()}" title="${moments.format(at)}">${text}</time>`;

export const relativeTime = (at: number): Html => time(at, distance(at - Date.now()));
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
