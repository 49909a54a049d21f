import fc from "fast-check";
import { expect, test } from "vitest";
import { terminalJson, terminalLines } from "../../dist/cli/terminal-text.js";
import { visibleText } from "../../dist/util/visible-text.js";

test.each([
  ["\u001b[31mred", "\\u001b[31mred"],
  ["paid\rfailed\n", "paid\\rfailed\\n"],
  ["\u007f\u0085\u009b", "\\u007f\\u0085\\u009b"],
  ["\u202egpj.exe\u2066\u061c", "\\u202egpj.exe\\u2066\\u061c"],
  ["a\u200b\ufeff\u00ad\u3164\ufe0f\u2028", "a\\u200b\\ufeff\\u00ad\\u3164\\ufe0f\\u2028"],
  ["\u{e0041}\ud800", "\\udb40\\udc41\\ud800"],
  ["Müller 東京 שלום 🙂 12,50 €", "Müller 東京 שלום 🙂 12,50 €"],
])("%j is shown as %s", (text, shown) => {
  expect(visibleText(text)).toBe(shown);
});

test("lines keep their breaks, and nothing else", () => {
  expect(terminalLines("one\r\ntwo\u0008")).toBe("one\\r\ntwo\\u0008");
});

test("escaped JSON parses to the same value", () => {
  const unit = fc.oneof(
    fc.constantFrom("\\", '"', "\u202e", "\u0085", "\ud800", "\u{e0041}"),
    fc.string({ unit: "binary" }),
  );
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: unit }), fc.constantFrom(undefined, 2), (value, indent) => {
      const text = terminalJson(value, indent);
      expect(JSON.parse(text)).toEqual(JSON.parse(JSON.stringify(value)));
      expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    }),
  );
});
