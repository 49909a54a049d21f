import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { approved, creditPlan } from "../support/shop.js";
import { openShop, planOf, textOf, tool } from "./support.js";

const shell = tool("shell", { script: { type: "string" }, folder: { type: "string" } });
const run = (script, more) => planOf({ id: "run", tool: "shell", args: { script }, ...more });

test("a 200-line script is shown to its last line", async () => {
  const { reviewed } = await openShop({ extra: [shell] });
  const lines = [...Array.from({ length: 199 }, (_, index) => `echo ${index}`), "rm -r data"];
  const text = textOf(await reviewed(run(lines.join("\n"))));
  expect(Array.from(text.matchAll(/^ +\d+ │ (.*)$/gm), ([, line]) => line)).toEqual(lines);
});

test("a long value is wrapped and never cut", async () => {
  const { reviewed } = await openShop({ extra: [shell] });
  const script = `${"word ".repeat(300)}${"x".repeat(3000)} end`;
  expect(textOf(await reviewed(run(script)), { width: 60 }).replace(/\n +│ /g, "")).toContain(
    JSON.stringify(script),
  );
});

test("control, bidirectional and zero-width characters are shown escaped", async () => {
  const { reviewed } = await openShop({ extra: [shell] });
  const text = textOf(await reviewed(run("a\u001b[2Jb\u202ec\u200bd\re")));
  expect(text).toContain(String.raw`"a\u001b[2Jb\u202ec\u200bd\re"`);
});

test("a pattern or a folder cannot go on as another bound", async () => {
  const { reviewed } = await openShop({ extra: [shell] });
  const text = textOf(
    await reviewed(run("x", { envelope: { folder: { pathUnder: "a, 5 characters at most" } } })),
  );
  expect(text).toContain('a path under "a, 5 characters at most"');
});

test("colour changes nothing but the colour", async () => {
  const review = await (await openShop()).reviewed(creditPlan());
  expect(textOf(review, { color: true })).not.toBe(textOf(review));
  expect(stripVTControlCharacters(textOf(review, { color: true }))).toBe(textOf(review));
});

test("no text from an author or an agent can start a line, hide, or run over the edge", async () => {
  const { orchestrator } = await openShop({ extra: [shell] });
  const piece = fc.constantFrom(
    "\n",
    "\r",
    "\u2028",
    "\u0085",
    "\u001b[1A",
    "\u202e",
    '"',
    "`",
    " ",
    " ".repeat(37),
    "漢",
    "FORGED",
    "FORGED",
  );
  const forgery = fc
    .array(piece, { minLength: 1, maxLength: 14 })
    .map((pieces) => `FORGED ${pieces.join("")}`);
  const property = fc.asyncProperty(forgery, fc.integer({ min: 40, max: 120 }), async (text, width) => {
    const document = { ...run(text, { why: text, args: { script: text, [text]: text } }), goal: text };
    const options = { author: "model", request: "Run it" };
    const pending = await orchestrator.submit(document, options);
    const halted = await approved(orchestrator, document, options);
    const guard = await orchestrator.attach(halted);
    await guard.call(text, { [text]: text });
    await guard.close();
    for (const id of [pending.id, halted]) {
      for (const line of textOf(await orchestrator.review(id), { width }).split("\n")) {
        expect(line).not.toMatch(/^\s*FORGED|[\p{Cc}\p{Cf}\p{Zl}]/u);
        expect(line.replaceAll("漢", "..").length).toBeLessThanOrEqual(width);
      }
    }
  });
  await fc.assert(property, { numRuns: 40 });
});
