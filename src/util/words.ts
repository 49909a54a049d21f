/** A count or an exact decimal, with thousands separators. */
export function figure(number: number | string): string {
  return String(number).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

export function count(number: number, one: string, many = `${one}s`): string {
  return `${figure(number)} ${number === 1 ? one : many}`;
}

export function listed(names: readonly string[], most = Infinity): string {
  const parts =
    names.length > most ? [...names.slice(0, most), `${figure(names.length - most)} more`] : names;
  return parts.length > 1 ? `${parts.slice(0, -1).join(", ")} and ${parts.at(-1)}` : (parts[0] ?? "");
}

/** The first `most` lines, followed by one that counts the rest. */
export function firstLines(lines: readonly string[], most: number, hint = ""): readonly string[] {
  const rest = lines.length - most;
  return rest > 0 ? [...lines.slice(0, most), `and ${figure(rest)} more${hint}`] : lines;
}

/** The first `length` characters, followed by `mark` if there were more. */
export function truncate(text: string, length: number, mark = "…"): string {
  return text.length > length ? text.slice(0, length).toWellFormed() + mark : text;
}

/** At most `room` characters, counting the ellipsis that marks a cut. */
export function shortened(text: string, room: number): string {
  return text.length > room ? truncate(text, room - 1) : text;
}

export function span(ms: number): string {
  const minutes = Math.max(Math.round(ms / 60_000), 1);
  if (minutes < 120) return count(minutes, "minute");
  return minutes < 72 * 60
    ? count(Math.round(minutes / 60), "hour")
    : count(Math.round(minutes / 1440), "day");
}

/** "5 minutes ago", "in 2 hours". */
export function relativeTime(at: number, now = Date.now()): string {
  if (Math.abs(at - now) < 30_000) return at > now ? "within a minute" : "just now";
  return at > now ? `in ${span(at - now)}` : `${span(now - at)} ago`;
}

export const utcMinute = (at: number): string => new Date(at).toISOString().slice(0, -8).replace("T", " ");

export const moment = (at: number, now: number): string => `${utcMinute(at)} UTC (${relativeTime(at, now)})`;

export const tenths = (value: number): number => Math.round(value * 10) / 10;

/** A time that is too short for `span`, such as the time spent reading. */
export function shortSpan(ms: number): string {
  return ms < 120_000 ? `${tenths(ms / 1000)} s` : `${tenths(ms / 60_000)} min`;
}
