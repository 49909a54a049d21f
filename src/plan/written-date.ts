/** Which of a date's first two numbers is the day. */
export type DateOrder = "dayFirst" | "monthFirst";

interface WrittenDate {
  /** Its ISO form under each order with which it is a date. */
  readings: Partial<Record<DateOrder, string>>;
  /** What parts its numbers, if it could have been written in either order. */
  separator?: string;
}

const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
/** A spreadsheet adds it to a date. */
const MIDNIGHT = /[ T]0?0:00(?::00)?$/;
const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/;
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})$/;
const DAY_THEN_NAME = /^(?<day>\d\d?)(?:\.|st|nd|rd|th)?[-/ ]?(?<name>[a-z]{3,9})\.?,?[-/ ]?(?<year>\d{4})$/i;
const NAME_THEN_DAY =
  /^(?<name>[a-z]{3,9})\.?[-/ ](?<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?<year>\d{4})$/i;

function isoDate(year: string, month: string, day: string): string | undefined {
  const text = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  // The parser carries a day that the month lacks over into the next.
  return new Date(text).toJSON()?.startsWith(text) ? text : undefined;
}

function read(text: string): WrittenDate {
  const [, first, separator, second, last] = YEAR_LAST.exec(text) ?? [];
  if (last) {
    const readings = { dayFirst: isoDate(last, second!, first!), monthFirst: isoDate(last, first!, second!) };
    return { readings, separator };
  }
  const { day, name, year } = (DAY_THEN_NAME.exec(text) ?? NAME_THEN_DAY.exec(text))?.groups ?? {};
  const month = name && MONTHS.findIndex((each) => each.startsWith(name.toLowerCase())) + 1;
  const parts = month ? [year!, String(month), day!] : YEAR_FIRST.exec(text)?.slice(1).toSpliced(1, 1);
  if (!parts) throw new Error("is not a date with a year of four digits; write it as YYYY-MM-DD");
  const date = isoDate(...(parts as [string, string, string]));
  return { readings: { dayFirst: date, monthFirst: date } };
}

/** Reads a date as people and spreadsheets write it. Error messages leave out the text, as in "is not a date". */
export function readWrittenDate(text: string): WrittenDate {
  const date = read(text.replace(/\s+/g, " ").replace(MIDNIGHT, ""));
  if (date.readings.dayFirst ?? date.readings.monthFirst) return date;
  throw new Error("is not a day of the calendar");
}
