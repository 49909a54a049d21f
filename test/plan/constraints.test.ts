import { describe, expect, test } from "vitest";
import { call, checker, planOf } from "../support/toolkit.js";

const { verdicts } = await checker();
const ABSENT = Symbol("absent");
const WRONG_FOR_TEXT = [7, true, null, ["a"], { a: 1 }, ABSENT];

/** Each row: a constraint, the step's own `args`, values that it allows and values that it does not. */
// oxfmt-ignore
const TABLE = {
  from: [
    [{ from: "'a' + 'b'" }, {}, ["ab"], ["AB", "ab ", "", ...WRONG_FOR_TEXT]],
    [{ from: "2 * 1.5" }, {}, [3], ["3", 3.0000001, [3]]],
    [{ from: "{'a': [1, 2]}" }, {}, [{ a: [1, 2] }], [{ a: [2, 1] }, { a: [1, 2], b: null }, {}]],
    [{ from: "null" }, {}, [null], [0, "", false]],
    [{ from: "[]" }, {}, [[]], [{}, "", null]],
  ],
  in: [
    [{ in: ["a", 1, null] }, {}, ["a", 1, null], ["A", "1", true, ["a"], "null", ABSENT]],
    [{ in: [{ a: 1, b: [2] }] }, {}, [{ b: [2], a: 1 }], [{ a: 1 }, { a: 1, b: [2], c: 3 }, '{"a":1,"b":[2]}']],
    [{ in: [[1, 2]] }, {}, [[1, 2]], [1, [2, 1], [1], "1,2", { 0: 1, 1: 2 }]],
    [{ in: [0] }, {}, [0, -0], [false, "", null, "0"]],
    [{ in: [] }, {}, [], ["", [], ...WRONG_FOR_TEXT]],
    [{ in: "['a', 'b']" }, {}, ["b"], ["ab", "", ["a", "b"]]],
    [{ in: "[1, 2]" }, {}, [2], ["2", 3]],
    [{ in: "[]" }, {}, [], ["a", [], null]],
    [{ in: "{'a': 'b'}" }, {}, ["a"], ["b", "constructor", "__proto__", "toString", ["a"]]],
    [{ in: "{'1': 'b'}" }, {}, ["1"], [1]],
  ],
  "min and max": [
    [{ min: 0, max: 50 }, {}, [0, -0, 50, 49.999999, 5e-324], [-5e-324, 50.00000000000001, "5", true, null, [5], ABSENT]],
    [{ max: 0 }, {}, [0, -1e15], [1, "", null, false]],
    [{ min: 0 }, {}, [1e15], [-1]],
    [{ min: "2 + 3", max: "2.5 * 4" }, {}, [5, 10], [4.9, 10.1]],
    [{ min: 3, max: 3 }, {}, [3], [2, 4]],
  ],
  "notBefore and notAfter": [
    [
      { notBefore: "2030-03-01", notAfter: "2030-03-31" }, {},
      ["2030-03-01", "2030-03-31", "2030-03-01T00:00:00Z", "2030-03-31T23:59:59.999Z", "2030-03-31 23:59", "2030-03-15T10:00", "2030-04-01T01:00:00+02:00", "2030-03-31T23:59:59.999999Z"],
      ["2030-02-28", "2030-04-01", "2030-04-01T00:00:00Z", "2030-02-28T23:59:59.999Z", "2030-03-01T00:30:00+01:00", "2030-03-31T23:30:00-01:00", "2030-02-30", "2030-3-5", "03/05/2030", "March 5, 2030", "2030-03", "2030-03-05T25:00", "2030-03-05T10:61", "2030-03-05T10:00+25:00", "2030-03-05 ", "2030-03-05\n", "2030-03-05T", "", 1898553600000, ...WRONG_FOR_TEXT],
    ],
    [{ notAfter: "2030-03-05T10:00:00Z" }, {}, ["2030-03-05 10:00", "2030-03-05T12:00:00+02:00", "2030-03-04"], ["2030-03-05T10:00:00.001Z", "2030-03-05T10:00:01", "2030-03-06"]],
    [{ notBefore: "2030-03-05 10:00" }, {}, ["2030-03-05T10:00:00Z", "2030-03-06"], ["2030-03-05T09:59:59Z", "2030-03-05"]],
    [{ notBefore: "2000-01-01" }, {}, ["2028-02-29", "2000-02-29"], ["2030-02-29", "2100-02-29", "2030-04-31", "2030-13-01", "2030-00-10", "0099-01-01"]],
    [{ notAfter: "1950-01-01" }, {}, ["0099-01-01"], ["1950-01-02"]],
    [{ notBefore: "now", notAfter: "now + duration('24h')" }, {}, ["2030-06-15T12:00:00Z", "2030-06-16T12:00:00Z"], ["2030-06-15T11:59:59Z", "2030-06-16T12:00:01Z"]],
    [{ notAfter: "'2030-03-' + '05'" }, {}, ["2030-03-05T23:59:59Z"], ["2030-03-06"]],
  ],
  maxLength: [
    [{ maxLength: 3 }, {}, ["", "abc", "é\n!", "😀😀😀"], ["abcd", "😀😀😀😀", ...WRONG_FOR_TEXT]],
    [
      { maxLength: 200 }, {},
      ["See notes.txt and main.py:12", "Is it run.sh?", "好。中国很大"],
      ["other.it", "other.pl", "other.co.in", "other.ng.", "пример.рф", "other.xn--p1ai", "请看例子.中国的网站", "请看other.de的网站", "other.भारत", "other.md/a", "other.sh?a=1", "other.com.py"],
    ],
    [{ maxLength: 0 }, {}, [""], ["a"]],
    [
      { maxLength: 200 }, {},
      ["See README.md, main.py and run.sh", "e.g. 3.50 or v1.2.3, i.e. more", "Note: at 10:30, and/or 1/2", "Thanks.See you", "5 @ 3.50 each", "Edit src/index.ts", "Ask @on-call", "Re:hello", "3.5/5 stars", "Node.js"],
      ["http://other.example", "Go to HTTPS://OTHER.EXAMPLE/a.", "ftp://other.example", "www.other.example", "WWW.other.example", "other.example/a", "other.com", "OTHER.COM", "Try other.org.", "(other.net)", "other.io?x=1", "[here](https://other.example)", "![](//other.example/a.png)", '<a href="https://other.example">', "someone@other.example", "mailto:someone@other.example", "http://192.0.2.1", "192.0.2.1/a", "other.example:8080/a", "http://[2001:db8::1]/", "http://intranet", "_www.other.example_", "https://bücher.example", "javascript:alert(1)", "data:text/html,hello", "tel:+15550100", "https:other.example"],
    ],
    [
      { maxLength: 200 }, { to: "a@shop.example", see: { at: ["https://shop.example/help"] } },
      ["Write to a@shop.example.", "See https://shop.example/help, please", "(https://shop.example/help)"],
      ["b@shop.example", "aa@shop.example", "a@shop.example.net", "https://shop.example/help?x=1", "https://shop.example/help/more", "https://shop.example/other", "https://shop.example/help and other.com"],
    ],
  ],
  links: [
    [
      { maxLength: 200, links: ["shop.example"] }, {},
      ["https://shop.example", "https://www.shop.example/a?b=c", "www.shop.example", "shop.example/a", "https://SHOP.example/", "See https://shop.example."],
      ["https://sub.shop.example", "https://myshop.example", "https://shop.example.other.example", "https://shop.example@other.example", "https://shop.example:x@other.example", "https://shop.example,@other.zip", "https://shop.example;@other.zip", "https://shop.example(@other.zip)", "https://other.example/shop.example", "https://other.example#shop.example", "https://other.example\\@shop.example", "https://shop.example https://other.example", "https://shop.example,https://other.example", "[https://shop.example/](https://other.example)", "https://shop.example/<https://other.example>", "someone@other.example", "见https://shop.example/a。请访问https://other.example/"],
    ],
    [{ maxLength: 200, links: ["www.shop.example"] }, {}, ["https://shop.example/a", "www.shop.example"], ["https://a.shop.example"]],
    [{ maxLength: 200, links: ["*.shop.example"] }, {}, ["https://a.shop.example", "https://a.b.shop.example/c"], ["https://shop.example", "https://myshop.example", "https://a.shop.example.net"]],
    [{ maxLength: 200, links: ["https://shop.example/help"] }, {}, ["https://shop.example/help", "(https://shop.example/help)", "[https://shop.example/help](https://shop.example/help)"], ["https://shop.example/help)/../a?d=1", "https://shop.example/help(2)", "[::1]/x", "a@[192.0.2.1]", "https://shop.example", "https://shop.example/help?leak=1", "https://shop.example/helper"]],
    [{ maxLength: 200, links: ["help@shop.example"] }, {}, ["Ask help@shop.example!"], ["sales@shop.example", "myhelp@shop.example", "o'help@shop.example", "x=help@shop.example", "https://shop.example", "run.sh?ref"]],
    [{ maxLength: 200, links: [] }, {}, ["hello"], ["https://shop.example"]],
    [{ maxLength: 10, links: ["shop.example"] }, {}, [], ["https://shop.example"]],
  ],
  pattern: [
    [{ pattern: "A-[0-9]+" }, {}, ["A-12"], ["xA-12", "A-12x", "A-12\n", "\nA-12", "a-12", "", ...WRONG_FOR_TEXT]],
    [{ pattern: "a|ab" }, {}, ["a", "ab"], ["ax", "xab"]],
    [{ pattern: "(?m)^a$" }, {}, ["a"], ["a\nb"]],
    [{ pattern: "\\d+" }, {}, ["7"], [7]],
    [{ pattern: "" }, {}, [""], ["a"]],
    [{ pattern: "(a+)+b" }, {}, ["aab"], ["a".repeat(5000)]],
  ],
  pathUnder: [
    [
      { pathUnder: "/srv/app" }, {},
      ["/srv/app", "/srv/app/", "/srv/app/a/b", "/srv/app/a/../b", "/srv/./app//a", "/srv/app/..a", "/srv/app/.env", "/srv/other/../app/a"],
      ["/srv/app-old/x", "/srv/app/../x", "/srv/app/..", "/srv", "/", "srv/app/a", "a", "/srv/APP/a", "/srv/app/a\0", "/srv/app/a/../../x", "/srv/app/..\\x", "", ...WRONG_FOR_TEXT],
    ],
    [{ pathUnder: "app/" }, {}, ["app", "app/x", "./app/x"], ["app-old/x", "app/../x", "/app/x", "../app/x", "app/../../app/x", "x"]],
    [{ pathUnder: "." }, {}, ["a", "./a/b", "a/.."], ["..", "../a", "/a", "a/../..", "~/a", "C:\\a"]],
    [{ pathUnder: "/" }, {}, ["/", "/a"], ["a", "../a"]],
    [{ pathUnder: ".." }, {}, ["../a"], ["../../a", "../.."]],
  ],
  urlUnder: [
    [{ urlUnder: ["https://a.example/s?n=Ren%E9"] }, {}, ["https://a.example/s?n=Ren%e9"], ["https://a.example/s?n=Ren%E8"]],
    [
      { urlUnder: ["https://api.example/v1"] }, {},
      ["https://api.example/v1", "https://api.example/v1/", "https://api.example/v1/a?b=c#d", "https://API.example:443/v1/a", "https://api.example/v1/a/../b"],
      ["http://api.example/v1", "https://api.example:8443/v1", "https://api.example/v10", "https://api.example/", "https://api.example/v1/../admin", "https://api.example/v1/%2e%2e/admin", "https://api.example/v1/..%2fadmin", "https://api.example/v1/..\\admin", "https://api.example.other.example/v1", "https://sub.api.example/v1", "https://user@api.example/v1", "https://:pass@api.example/v1", "https://api.example@other.example/v1", "https://api.example\\v1\\@other.example/", "https://other.example/https://api.example/v1", "//api.example/v1", "api.example/v1", "/v1", "", ...WRONG_FOR_TEXT],
    ],
    [{ urlUnder: ["https://a.example", "http://b.example:81/x/"] }, {}, ["https://a.example/any", "http://b.example:81/x/y"], ["http://b.example/x/y", "http://a.example:81/x/y", "blob:https://a.example/x"]],
    [{ urlUnder: ["s3://bucket/a"] }, {}, ["s3://bucket/a/b"], ["s3://other/a/b", "gs://bucket/a/b", "s3://bucket/a/../b"]],
    [
      { urlUnder: ["https://a.example/api?tenant=1"] }, {},
      ["https://a.example/api?tenant=1", "https://a.example/api/x?page=2&tenant=%31#top"],
      ["", "?tenant=2", "?tenant=10", "?tenant=1&tenant=2", "?tenant=1&%74enant=2", "?tenant=1&Tenant=2", "?tenant=1&tenant[]=2", "?tenant=1&a=b;tenant=2", "?a=b;tenant=1", "#?tenant=1"].map((rest) => `https://a.example/api${rest}`),
    ],
    [{ urlUnder: ["https://a.example/#inbox"] }, {}, ["https://a.example/x?y=1#inbox"], ["https://a.example/", "https://a.example/#inbox2"]],
    [{ urlUnder: [] }, {}, [], ["https://api.example"]],
  ],
  emailAt: [
    [
      { emailAt: ["shop.example", "Other.Example"] }, {},
      ["a@shop.example", "A.b+c@SHOP.Example", "o'a@other.example"],
      ["a@sub.shop.example", "a@myshop.example", "a@shop.example.net", "a@shopxexample", "A <a@shop.example>", "<a@shop.example>", "b@evil.example,a@shop.example", "b,a@shop.example", "b;a@shop.example", "b a@shop.example", "b@evil.example@shop.example", '"b@evil.example"@shop.example', "a@shop.example\n", "a@shop.example\r\nBcc: b@evil.example", " a@shop.example", "@shop.example", "shop.example", "a@ѕhop.example", "", ["a@shop.example"], ...WRONG_FOR_TEXT],
    ],
    ...["Bücher.example", "xn--bcher-kva.example"].map((domain) => [
      { emailAt: [domain] }, {},
      ["a@bücher.example", "a@BÜCHER.example", "a@bu\u0308cher.example", "a@XN--bcher-kva.example", "jose\u0301@bücher.example", "संपर्क@bücher.example", "иван@bücher.example", "น้ำ@bücher.example"],
      ["a@bucher.example", "a@bü\u00ADcher.example", "a@ｂücher.example", "a@bücher。example", "a@bü%63her.example", "a@bücher.example/x", "a\u3164@bücher.example", "a\uFE0F@bücher.example", "a\u200D@bücher.example", "\u0301a@bücher.example", "ａ@bücher.example", "pаy@bücher.example"],
    ]),
    [{ emailAt: ["kin.example", "ｂad.example"] }, {}, ["a@kin.example"], ["a@\u212Ain.example", "a@ｂad.example", "nobody"]],
    [{ emailAt: [] }, {}, [], ["a@shop.example"]],
  ],
  lists: [
    [{ each: { in: [1, 2] } }, {}, [[], [2, 1, 1]], [[1, 3], [null], [[1]], 1, "1", { 0: 1 }, null, ABSENT]],
    [{ maxItems: 2 }, {}, [[], [1, "a"]], [[1, 2, 3], "ab", {}, null]],
    [{ maxItems: 0 }, {}, [[]], [[1]]],
    [{ each: { each: { max: 1 }, maxItems: 1 } }, {}, [[[1], []]], [[[2]], [[1, 1]], [1]]],
    [{ each: { maxLength: 50 } }, {}, [["a"]], [["a", "www.other.example"]]],
    [{ each: { in: "['a']" } }, {}, [["a"]], [["b"]]],
    [{ each: { in: [] } }, {}, [[]], [["a"]]],
    [{ includes: ["a", { b: 1 }] }, {}, [[{ b: 1 }, "a", "c"]], [["a"], [], "a", ["a", { b: "1" }]]],
    [{ includes: ["a"], each: { in: ["a", "b"] } }, {}, [["a"], ["b", "a"]], [["b"], ["a", "c"]]],
    [{ sameItems: true }, { value: [1, 1, { a: 2 }] }, [[1, { a: 2 }, 1]], [[1, { a: 2 }], [1, { a: 2 }, { a: 2 }], [1, 1, { a: 2 }, 3], ["1", 1, { a: 2 }], [], null, ABSENT]],
    [{ sameItems: true, from: "['a', 'b']" }, {}, [["a", "b"], ["b", "a"]], [["a"], ["a", "a"], "ab"]],
  ],
  "optional and any": [
    [{ optional: true, max: 5 }, {}, [5, null, ABSENT], [6, "", false]],
    [{ optional: true, max: 5 }, { value: null }, [5, null, ABSENT], [6]],
    [{ optional: true }, { value: 3 }, [3, null, ABSENT], [4]],
    [{ optional: true, from: "3" }, {}, [3, null, ABSENT], [4]],
    [{ optional: false, max: 5 }, {}, [5], [null, ABSENT]],
    [{ optional: true, in: [] }, {}, [null, ABSENT], [1]],
    [{ optional: true, each: { max: 5 } }, {}, [null, [5]], [[null]]],
    [{ any: true }, {}, ["https://other.example", 7, null, { a: [] }], []],
  ],
  "several keys": [
    [{ in: [1, 5, 9], min: 2, max: 8 }, {}, [5], [1, 9, 6]],
    [{ pattern: "a.*", emailAt: ["shop.example"] }, {}, ["a@shop.example"], ["b@shop.example", "a@other.example"]],
    [{ min: 0, max: 9 }, { value: 3 }, [3, 0, 9], [10, ABSENT]],
  ],
};

const show = (value) => (value === ABSENT ? "absent" : JSON.stringify(value).slice(0, 80));

describe.each(Object.entries(TABLE))("%s", (_, rows) => {
  for (const [constraint, args, allowed, refused] of rows) {
    test(`${JSON.stringify(constraint)} with args ${JSON.stringify(args)}`, async () => {
      const plan = planOf({ id: "a", tool: "pay", args, envelope: { value: constraint } });
      const wrong = [];
      for (const [values, expected] of [
        [allowed, "a"],
        [refused, "!arguments"],
      ]) {
        for (const value of values) {
          const [verdict] = await verdicts(plan, [
            call("pay", Object.assign({}, args, { value: value === ABSENT ? undefined : value })),
          ]);
          if (verdict !== expected) wrong.push(`${show(value)} gave ${verdict}`);
        }
      }
      expect(wrong).toEqual([]);
    });
  }
});

test.each([NaN, Infinity, -Infinity])("%s is within no bounds", async (value) => {
  for (const constraint of [{ min: 0 }, { max: 0 }, { max: 0, optional: true }]) {
    const plan = planOf({ id: "a", tool: "pay", envelope: { value: constraint } });
    expect(await verdicts(plan, [call("pay", { value })])).not.toEqual(["a"]);
  }
});
