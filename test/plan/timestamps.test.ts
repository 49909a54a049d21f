import { describe, expect, test, vi, beforeEach } from "vitest";
import { expressionOf, NO_BINDINGS } from "../../dist/plan/expression.js";

const evaluate = (source, item?) => expressionOf(source).evaluate({ ...NO_BINDINGS, item });

describe.each(["UTC", "America/New_York", "Asia/Kathmandu"])("on a machine in %s", (zone) => {
  beforeEach(() => void vi.stubEnv("TZ", zone));

  // Each with how long after 2020-03-01T10:00:00Z it is.
  test.each([
    // Python
    ["2020-03-01T10:00:00.123456+00:00", "123456us"],
    ["2020-03-01 15:30:00+05:30", "0s"],
    ["2020-03-01T05:00-05:00", "0s"],
    ["2020-03-01T10+00:00", "0s"],
    ["2020-03-01 10:00:00-00:00:01.000002", "1s2us"],
    // Go
    ["2020-03-01T11:00:00.123456789+01:00", "123456789ns"],
    ["2020-03-01T10:00:00.1Z", "100ms"],
    ["2020-03-01 10:00:00 +0000 UTC", "0s"],
    ["2020-03-01 02:00:00.000000001 -0800 PST m=+0.000012345", "1ns"],
    ["2020-03-01 15:45:00 +0545 +0545", "0s"],
    ["2020-03-01 18:00:00 +0800 CST", "0s"],
    ["2020-03-01 07:00:00 -0300 -03 m=-1.5", "0s"],
    // Postgres
    ["2020-03-01 10:00:00+00", "0s"],
    ["2020-02-29 23:00:00.00012-11", "120us"],
    ["2020-03-01 05:03:58-04:56:02", "0s"],
    // Others
    ["2020-03-01 11:00:00 +0100", "0s"],
    ["2020-03-01 10:00:00 UTC", "0s"],
    ["2020-03-01t10:00:00z", "0s"],
    ["Sun, 01 Mar 2020 10:00:00 GMT", "0s"],
  ])("%s is read exactly", (text, after) => {
    expect(evaluate(`timestamp(item) - timestamp(1583056800) == duration("${after}")`, text)).toBe(true);
  });

  test.each([
    ["2020-03-01T10:00:00.123456", /no time zone/],
    ["2020-03-01 10:00:00", /no time zone/],
    ["2020-03-01", /no time zone/],
    ["2021-02-29T10:00:00Z", /not a real date/],
    ["2020-04-31 10:00:00+00", /not a real date/],
    ["2020-13-01T10:00:00Z", /not a real date/],
    ["2020-03-01T24:00:00Z", /not a real date/],
    ["2020-03-01T10:00:00+25:00", /not a real date/],
    ["0001-01-01T00:00:00+01:00", /outside the years/],
    ["2020-03-01 10:00:00 CST", /not a time such as/],
    ["2020-03-01 10:00:00+00 BC", /not a time such as/],
    ["03/01/2020 10:00:00.00 UTC", /not a time such as/],
    ["Mon, 30 Feb 2020 10:00:00 GMT", /not a time such as/],
    ["infinity", /not a time such as/],
  ])("%s is refused", (text, message) => {
    expect(() => evaluate("timestamp(item)", text)).toThrow(message);
  });

  test.each([
    ["timestamp(item.a) < timestamp(item.b)", true],
    ["timestamp(item.a) >= timestamp(item.b)", false],
    ["timestamp(item.a) == timestamp(item.b)", false],
    ["timestamp(item.a) in [timestamp(item.b)]", false],
    ["timestamp(item.a) + duration('1ns') == timestamp(item.b)", true],
    ["timestamp(item.a) - timestamp(item.b) == duration('-1ns')", true],
    ["timestamp(item.b) - timestamp(0) > timestamp(item.a) - timestamp(0)", true],
    ["duration('1s') - duration('1.5s') == duration('-0.5s')", true],
    ["timestamp(item.b)", "2020-03-01T10:00:00.000Z"],
    ["string(timestamp('1969-12-31T23:59:59.9999Z'))", "1969-12-31T23:59:59.999Z"],
    ["timestamp('0001-01-01 00:00:00 +0000 UTC')", "0001-01-01T00:00:00.000Z"],
    // New York's clocks skip this hour, and its summer days start an hour early.
    ["timestamp('2020-03-08T01:30:00Z').getHours('Europe/Berlin')", 2],
    ["timestamp('2020-07-01T00:00:00Z').getDayOfYear()", 182],
    ["timestamp('2020-07-01T00:00:00Z').getDayOfYear('America/Chicago')", 181],
  ])("%s is %j", (source, value) => {
    const item = { a: "2020-03-01T10:00:00.000000001Z", b: "2020-03-01T10:00:00.000000002Z" };
    expect(evaluate(source, item)).toBe(value);
  });
});
