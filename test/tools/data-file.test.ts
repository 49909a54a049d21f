import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseParamText, readDataFile, readJsonLines } from "../../dist/plan/data-file.js";
import { parseExactJson } from "../../dist/util/exact-json.js";
import { errorOf, folder } from "./support.js";

const properties = { orderId: { type: "string" }, amount: { type: "number" }, note: { type: "string" } };
const ORDERS = { type: "array", items: { type: "object", properties, required: ["orderId", "amount"] } };
const CLEAN = [
  { orderId: "007", amount: 12.5 },
  { orderId: "042", amount: 1234 },
];

function fileOf(text, name = "orders.csv") {
  const file = join(folder(), name);
  writeFileSync(file, text);
  return file;
}
const read = (text, schema: unknown = ORDERS, name?) => readDataFile(fileOf(text, name), schema);
const amounts = async (cells, schema?) =>
  (await read(`orderId;amount\n${cells.map((cell) => `1;${cell}\n`).join("")}`, schema)).map(
    (row) => row.amount,
  );

test.each(
  Object.entries({
    clean: "orderId,amount\n007,12.5\n042,1234\n",
    "a BOM and CRLF": "\uFEFForderId,amount\r\n007,12.5\r\n042,1234",
    "semicolons and decimal commas": "orderId;amount\n007;12,50\n042;1.234\n",
    "a sep= line": "sep=|\norderId|amount\n007|12.5\n042|1234\n",
    tabs: "orderId\tamount\tnote\n007\t12.5\t\n042\t1234\t\n",
    "empty rows and columns": "\n,,\norderId,amount,\n007,12.5,\n,,\n\n042,1234,\n,,\n",
    "header case, spacing and order": " AMOUNT , Order ID\n12.5, 007\n1234 ,042\n",
    "title rows": "Refunds, January;\n;\norder_id;Amount;Note\n007;12,5;\n042;1234;\n",
    "currency and grouping": 'orderId,amount\n007,$12.50\n042,"$1,234"\n',
    "ids as text formulas": 'orderId,amount\n="007",12.5\n"=""042""",1234\n',
    "row numbers": ",orderId,amount\n0,007,12.5\n1,042,1234\n",
    "joined files": "orderId,amount\n007,12.5\norderId,amount\n042,1234\n",
  }),
)("a table with %s gives the same rows", async (_, text) => {
  expect(await read(text)).toEqual(CLEAN);
});

test.each([
  ['1,"1,234"', /:2: amount: "1,234" may be 1234 or 1.234/],
  ["1,5\n2,1.234", /:3: amount: "1.234" may be 1234 or 1.234/],
  ['1,1.5\n2,"1,5"\n3,1.234', /:4: amount: "1.234" may be/],
  ["1,12,50", /:2: the row has 3 cells and the header has 2/],
  ["1,1.2E+11", /:2: amount: .*spreadsheet shortens/],
  ["1.23457E+11,5", /:2: orderId: .*spreadsheet shortens/],
  ["1,9007199254740993", /:2: amount: .*more digits/],
  ["1,$5\n2,€5", /:3: amount: .*is in €, and an earlier amount is in \$/],
  ["1,5\n2,", /:3: amount: is empty/],
  ["1,5\n2", /:3: the row has 1 cell/],
  ["1,5\n2,6\nTotal,11", /:4: "Total" looks like a row of totals/],
  ['"a\nb",5\n2,x', /:4: amount: "x" is not a number/],
  ['1,5\n"2,6\n3,7', /:3: a quote opens here/],
  ['"1,5\n"2",6', /:2: a quote opens here/],
])("the rows %j are refused with their line", async (rows, message) => {
  const error = await errorOf(read(`orderId,amount\n${rows}\n`));
  expect(error).toMatch(/^InputError: .*orders\.csv/);
  expect(error).toMatch(message);
});

test.each([
  ["orderId,total\n1,5", ORDERS, /no column amount; the header is \["orderId","total"\]/],
  ["orderId,amount,Amount\n1,5,6", ORDERS, /two columns are "amount"/],
  ["1,5\norderId,amount\n2,6", ORDERS, /:1: this row may be data/],
  ["1,5,a,\norderId,amount,note,by\n2,6,b,c", ORDERS, /:1: this row may be data/],
  ["orderId,amount,\n1,12,50", ORDERS, /:2: a value stands in a column that has no name/],
  ["A-1,5\nA-2,6", {}, /:1: there is no header row/],
  ["\n", ORDERS, /the file is empty/],
  [Buffer.from("\uFEFForderId,amount", "utf16le"), ORDERS, /save it as UTF-8/],
])("the table %j is refused", async (text, schema, message) => {
  expect(await errorOf(read(text, schema))).toMatch(message);
});

test("amounts are read in the forms that have one meaning", async () => {
  const cells = [
    "1.234,56",
    "1 234,5",
    "1'234.50",
    "1,23,456.7",
    "(5.00)",
    "5-",
    "−5",
    "0.125",
    "12,50 €",
    "1e-3",
  ];
  expect(await amounts(cells)).toEqual([1234.56, 1234.5, 1234.5, 123456.7, -5, -5, -5, 0.125, 12.5, 0.001]);
  expect(await amounts(["1.234"], { ...ORDERS, decimalMark: "," })).toEqual([1234]);
  expect(await errorOf(amounts(["12.50"], { ...ORDERS, decimalMark: "," }))).toMatch(/decimal mark ","/);
});

test.each([
  "",
  " ",
  "5%",
  "5k",
  "0x10",
  "1,2,3",
  "12 50",
  "1.2.3",
  "--5",
  "(5",
  "50¢",
  "5 CR",
  "Infinity",
  "1e3",
])("%j is not taken for a number", (text) =>
  expect(() => parseParamText(text, { type: "number" })).toThrow(/is not a number/),
);

test("a column of amounts in any locale is read exactly, or refused as ambiguous", async () => {
  const file = fileOf("");
  const locales = fc.constantFrom("en-US", "de-DE", "fr-FR", "de-CH", "en-IN", "pt-BR", "sv-SE", "nl-NL");
  const amount = fc.tuple(fc.integer({ min: -9_999_999, max: 9_999_999 }), fc.constantFrom(1, 100, 1000));
  const column = fc.array(
    amount.map(([units, scale]) => units / scale),
    { minLength: 1, maxLength: 3 },
  );
  await fc.assert(
    fc.asyncProperty(
      locales,
      fc.constantFrom("decimal", "currency"),
      column,
      async (locale, style, values) => {
        const format = new Intl.NumberFormat(locale, { style, currency: "EUR", maximumFractionDigits: 3 });
        writeFileSync(
          file,
          `orderId;amount\n${values.map((value) => `1;${format.format(value)}\n`).join("")}`,
        );
        await readDataFile(file, ORDERS).then(
          (rows) => expect(rows.map((row) => row.amount)).toEqual(values),
          (error) => expect(error.message).toMatch(/may be/),
        );
      },
    ),
    { numRuns: 400 },
  );
});

test("without a schema every cell is text, and a title is skipped", async () => {
  expect(await read("Refunds;\nid;amount\n007;12,50\n", {})).toEqual([{ id: "007", amount: "12,50" }]);
});

test("rows are checked against the schema, and get its defaults", async () => {
  const more = { amount: { type: "number", maximum: 50 }, rush: { type: "boolean", default: false } };
  const schema = { type: "array", items: { properties: more } };
  expect(await read("amount,rush\n5,TRUE\n6,\n", schema)).toEqual([
    { amount: 5, rush: true },
    { amount: 6, rush: false },
  ]);
  expect(await errorOf(read("amount\n5\n\n240\n", schema))).toMatch(/:4: amount: must be <= 50, not 240/);
});

test("JSON, JSON Lines and plain lists are read, with faults at their line", async () => {
  const lines = CLEAN.map((row) => JSON.stringify(row)).join("\r\n\r\n");
  expect(await read(JSON.stringify(CLEAN), ORDERS, "a.json")).toEqual(CLEAN);
  expect(await read(`\uFEFF${lines}`, ORDERS, "a.jsonl")).toEqual(CLEAN);
  expect(await read(lines, ORDERS, "a.json")).toEqual(CLEAN);
  expect(await read("007\n\n042\n", { items: { type: "string" } }, "a.txt")).toEqual(["007", "042"]);
  expect(await read("[a]\n", { type: "string" }, "a.txt")).toBe("[a]\n");
  expect((await readJsonLines(fileOf(lines))).map(({ line }) => line)).toEqual([1, 3]);
  expect(await errorOf(readJsonLines(fileOf("1\n\n{")))).toMatch(/:3: this is not JSON/);
  const rows = (amount) => `[\n{"orderId": "1", "amount": 1},\n{"orderId": "2", "amount": ${amount}}\n]`;
  expect(await errorOf(read(rows("NaN"), ORDERS, "a.json"))).toMatch(/:3: this is not JSON/);
  expect(await errorOf(read(rows('"5"'), ORDERS, "a.json"))).toMatch(/:3: 1.amount: must be number/);
});

test("a large integer in JSON keeps its digits, and nothing else changes", () => {
  expect(parseExactJson('["\\"9007199254740993", 9007199254740993, -9007199254740991]')).toEqual([
    '"9007199254740993',
    "9007199254740993",
    -9007199254740991,
  ]);
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.string()), fc.bigInt({ min: 2n ** 53n }), (texts, id) => {
      const text = JSON.stringify(texts);
      expect(parseExactJson(`[${text},${id}]`)).toEqual([JSON.parse(text), String(id)]);
    }),
  );
});

test("a parameter's text takes its schema's type", () => {
  expect(parseParamText("007")).toBe("007");
  expect(parseParamText("1.10", { type: "string" })).toBe("1.10");
  expect(parseParamText("12,50", { type: "number" })).toBe(12.5);
  expect(parseParamText("2", { enum: [1, 2] })).toBe(2);
  expect(parseParamText("No", { type: "boolean" })).toBe(false);
  expect(parseParamText('["a"]', { type: "array" })).toEqual(["a"]);
  expect(parseParamText("2027/1/2", { type: "string", format: "date" })).toBe("2027-01-02");
  expect(() => parseParamText("01/02/2027", { type: "string", format: "date" })).toThrow(/YYYY-MM-DD/);
  expect(() => parseParamText("1,234", { type: "number" })).toThrow(/may be 1234 or 1.234/);
  expect(() => parseParamText("$12", { type: "integer" })).toThrow(/may count cents/);
});

test("100,000 rows are read whole", async () => {
  const body = Array.from({ length: 100_000 }, (_, index) => `0${index},${index}.25\n`).join("");
  const rows = await read(`orderId,amount\n${body}`);
  expect([rows.length, rows.at(-1)]).toEqual([100_000, { orderId: "099999", amount: 99_999.25 }]);
});

const DAYS = { type: "array", items: { properties: { day: { type: "string", format: "date" } } } };
const days = async (...cells) => (await read(`day\n"${cells.join('"\n"')}"\n`, DAYS)).map(({ day }) => day);

test.each([
  [
    ["03.04.2027", "28.03.2027"],
    ["2027-04-03", "2027-03-28"],
  ],
  [
    ["3/4/2027 0:00", "3/28/2027"],
    ["2027-03-04", "2027-03-28"],
  ],
  [
    ["28 Mar 2027", "28-MAR-2027", "March 28th, 2027", "28. Sept. 2027"],
    ["2027-03-28", "2027-03-28", "2027-03-28", "2027-09-28"],
  ],
  [
    ["05/05/2027", "2027-03-04"],
    ["2027-05-05", "2027-03-04"],
  ],
])("the dates %j show their order", async (cells, expected) => {
  expect(await days(...cells)).toEqual(expected);
});

test.each([
  [
    ["03.04.2027", "05.06.2027"],
    /:2: day: .*may be 2027-04-03 or 2027-03-04, and no other date shows the order/,
  ],
  [["28/03/2027", "03/28/2027", "03/04/2027"], /:4: day: .*show both orders/],
  [["28.03.2027", "03/04/2027"], /:3: day: .*no other date/],
  [["31.02.2027"], /is not a day of the calendar/],
  [["28.03.27"], /a year of four digits/],
])("the dates %j are refused", async (cells, message) => {
  await expect(days(...cells)).rejects.toThrow(message);
});

test("a later line of a plain list shows the order of an earlier one", async () => {
  const list = { type: "array", items: DAYS.items.properties.day };
  expect(await read("03.04.2027\n28.03.2027\n", list, "days.txt")).toEqual(["2027-04-03", "2027-03-28"]);
});
