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
export function firstLines(lines: readonly string[], most: number): readonly string[] {
  return lines.length > most ? [...lines.slice(0, most), `and ${figure(lines.length - most)} more`] : lines;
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

export function moment(at: number, now: number): string {
  const time = new Date(at).toISOString().replace(/T(\d\d:\d\d).*/, " $1 UTC");
  return `${time} (${at > now ? `in ${span(at - now)}` : `${span(now - at)} ago`})`;
}
