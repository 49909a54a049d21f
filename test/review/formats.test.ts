import { readFileSync } from "node:fs";
import { reviewToHtml, reviewToMarkdown } from "asplanned";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";
import { parseFragment } from "parse5";
import { describe, expect, onTestFinished, test } from "vitest";
import { Project } from "../support/command.js";
import { approved, creditPlan, lateOrders, open } from "../support/shop.js";
import { batchPlan } from "../web/batch-plan.mjs";
import { sceneConfig, stageScenes } from "../web/scenes.js";
import { openShop, planOf, textOf, tool } from "./support.js";

// Each parser is as permissive as it can be set, so that only the escaping stands between data and markup.
const markdownIt = new MarkdownIt({ html: true, linkify: true });
const GFM = { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] };
const FORMATS = {
  "Markdown, read by micromark": (review) => micromark(reviewToMarkdown(review), GFM),
  "Markdown, read by markdown-it": (review) => markdownIt.render(reviewToMarkdown(review)),
  HTML: reviewToHtml,
};
const TAGS = "section h2 h3 p ul li table thead tbody tr th td pre code strong span mark".split(" ");
const INLINE = ["code", "strong", "span", "mark"];

const nodesOf = (node) => (node.childNodes ?? []).flatMap((child) => [child, ...nodesOf(child)]);
const elementsOf = (node) => nodesOf(node).filter(({ nodeName }) => nodeName !== "#text");
const textIn = (node, skipped?) =>
  node.value ??
  (node.nodeName === skipped ? " " : (node.childNodes ?? []).map((each) => textIn(each, skipped)).join(""));
const textsOf = (node, tag) =>
  elementsOf(node)
    .filter(({ nodeName }) => nodeName === tag)
    .map((each) => textIn(each));
/** The tree of its blocks, without their text. */
const shapeOf = (node) =>
  node.childNodes.flatMap((child) =>
    child.nodeName === "#text" || INLINE.includes(child.nodeName) ? [] : { [child.nodeName]: shapeOf(child) },
  );

const shell = tool("shell", { script: { type: "string" } });
const scriptPlan = (script) => planOf({ id: "run", tool: "shell", args: { script } });

async function everyKindOfReview() {
  const { config, release } = sceneConfig();
  const orchestrator = await open(config);
  onTestFinished(release);
  const paths = Object.values(await stageScenes(orchestrator)).map((path) => path.split(/[/?=]/));
  const ids = paths.filter(([, page, id]) => page === "review" && id !== "nothing");
  const reviews = await Promise.all(
    ids.map(([, , id, , view]) =>
      orchestrator.review(id, { skip: view === "skip", preview: view === "preview" }),
    ),
  );

  const edited = await orchestrator.submit(creditPlan());
  const tighter = JSON.parse(JSON.stringify(creditPlan()).replace('"max":50', '"max":30'));
  await orchestrator.edit(edited.id, tighter, { digest: edited.request.digest });
  return [...reviews, await orchestrator.review(edited.id), await owedCleanUp()];
}

async function owedCleanUp() {
  let now = Date.UTC(2030, 0, 1);
  const { orchestrator } = await openShop({ clock: () => now, extra: [shell] });
  const step = (id) => ({ id, tool: "shell", args: { script: id } });
  const id = await approved(orchestrator, { ...planOf(step("lock"), step("work")), finally: [step("free")] });
  const guard = await orchestrator.attach(id);
  await guard.call("shell", { script: "lock" });
  await guard.close();
  now += 48 * 3_600_000;
  await orchestrator.cancel(id);
  return orchestrator.review(id);
}

const PIECES = [
  "` `` ``` ~~~ | \\| \\ * ** _ __ ~~ # > - + 1. 1) --- === $ & &amp; &#64; \" ' ( ) : . , ! [x]: [^1]",
  "[x](https://x.example) ![i](i.png) <https://x.example> https://x.example www www.x.example x.com",
  "a@x.example @octocat #12 GH-12 deadbeef 1234567 :tada: <b> </code> </table> <!-- <script> word 漢",
  "\n \n \n\n \r \t \0 \u00a0 \u001b[2J \u0085 \u2028 \u202e \u2066 \u200b \u3164 \ufeff \ud800",
]
  .flatMap((line) => line.split(" "))
  .concat("<img src=x onerror=alert(1)>", "[ ] ", " ", " ", " ", "    ");
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map((pieces) => pieces.join(""));

/** A review with every part, and with `text` wherever a person, a model or a tool has a say. */
function reviewWith(text) {
  const marks = [true, false].map((alarm) => ({ source: "model", alarm, text }));
  const args = [{ text }, { text, value: [text] }, { text: "", value: `${text}\n${text}` }].map((each) => ({
    name: text,
    flags: ["FREE TEXT"],
    marks,
    ...each,
  }));
  const changes = [{ subject: text, before: text, after: text }];
  const facts = [{ label: text, text }];
  const entry = { tool: text, reversibility: "irreversible", flags: ["DENIED"], arguments: args };
  const call = { ...entry, title: text, problem: text, differences: changes, effect: text, note: text };
  const step = (status) => ({
    ...entry,
    id: text,
    description: `A ${text}`,
    times: text,
    why: text,
    conditions: facts,
    batch: {
      columns: [text],
      counts: { rows: 1 },
      summary: [text],
      rows: [{ row: 1, values: { [text]: text }, status, text: status === "due" ? undefined : text }],
      outside: [],
      outliers: [],
    },
  });
  return {
    type: "amendment",
    title: "Plan 7f3ak2",
    revision: 1,
    goal: text,
    headline: [text],
    warnings: [{ level: "danger", text }],
    reasons: [text],
    changes,
    calls: [call, call],
    sections: [{ key: "steps", title: "Steps", steps: [step("outside"), step("due")] }],
    progress: facts,
    preview: { summary: [text], outside: [call], writes: [call], total: 2 },
    facts,
  };
}

describe.each(Object.entries(FORMATS))("%s", (_, toHtml) => {
  const parsed = (review) => parseFragment(toHtml(review));

  test("says every word that the terminal says, in its order, for each kind of request", async () => {
    const reviews = await everyKindOfReview();
    expect([...new Set(reviews.map(({ type }) => type))].sort().join(" ")).toBe(
      "amendment cleanup none outcome plan scope skip undo",
    );
    const wordsOf = (text) => text.match(/[\p{L}\d]+/gu);
    for (const review of reviews) {
      const terminal = textOf(review, { allRows: true, width: 100_000 })
        .replace(/^ +\d+ │|, which `.*` lists$/gm, "")
        // A table names its sides once, in its head.
        .replace(/ {2}(approved|proposed|was|now) /g, " ");
      const said = wordsOf(textIn(parseFragment(toHtml(review).replace(/<\/t[dh]>|<pre>/g, " $&"))));
      let place = 0;
      for (const word of wordsOf(terminal)) {
        place = said.indexOf(word, place) + 1;
        expect(place, `${word}, in\n${terminal}`).toBeGreaterThan(0);
      }
    }
  });

  test("no text becomes markup, hides, or changes the structure", () => {
    const shape = shapeOf(parsed(reviewWith("word")));
    const property = fc.property(hostile, (text) => {
      // An empty text rightly leaves its line out.
      fc.pre(/[^ ]/.test(text));
      const page = parsed(reviewWith(text));
      const elements = elementsOf(page);
      expect(elements.map(({ nodeName }) => nodeName).filter((tag) => !TAGS.includes(tag))).toEqual([]);
      const attributes = elements.flatMap(({ attrs }) => attrs.map(({ name }) => name));
      expect(attributes.filter((name) => name !== "class" && name !== "dir")).toEqual([]);
      expect(shapeOf(page)).toEqual(shape);
      expect(textIn(page).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\u3164\ufffd]/u);

      // Three tables of one change come before the batch's row.
      const cells = textsOf(page, "td");
      expect(JSON.parse(cells[10])).toBe(text);
      expect(JSON.parse(textsOf(page, "p")[0])).toBe(text);
      if (/^[!-~]+( [!-~]+)*$/.test(text)) {
        expect(cells.slice(0, 3)).toEqual([text, text, text]);
        expect(textsOf(page, "li")).toContain(text);
        expect(textsOf(page, "pre")[0].trimEnd()).toBe(`${text}\n${text}`);
      }
    });
    fc.assert(property, { numRuns: 200, examples: PIECES.map((piece) => [piece]) });
  });

  test("a script is shown to its last line, with its hidden characters escaped", async () => {
    const { reviewed } = await openShop({ extra: [shell] });
    const lines = [...Array.from({ length: 200 }, (_, index) => `  echo ${index}`), "", "```", "rm \u202e-r"];
    const [shown] = textsOf(parsed(await reviewed(scriptPlan(lines.join("\n")))), "pre");
    expect(shown.trimEnd()).toBe(lines.join("\n").replace("\u202e", "\\u202e"));
  });

  test("a long batch shows its row that is out of bounds, and counts those that the review lacks", async () => {
    const { orchestrator } = await openShop({ orders: lateOrders(1) });
    const { id } = await orchestrator.submit(...batchPlan(300, { 280: 240 }));
    const some = parsed(await orchestrator.review(id));
    const rows = textsOf(some, "tr").slice(1);
    expect(rows.filter((row) => row.includes("OUT OF BOUNDS"))).toEqual([expect.stringContaining("240")]);
    expect(textIn(some)).toContain(`and ${300 - rows.length} more rows, not shown here`);
    const all = parsed(await orchestrator.review(id, { allRows: true }));
    expect(textsOf(all, "tr")).toHaveLength(301);
    expect(textIn(all)).not.toContain("not shown");
  });
});

test("in Markdown, whatever a site would link after parsing stands in code", () => {
  const property = fc.property(hostile, (text) => {
    const prose = textIn(parseFragment(markdownIt.render(reviewToMarkdown(reviewWith(text)))), "code");
    expect(prose).not.toMatch(/[@#$]|:\w+:|GH-\d|\b[\da-f]{7,}\b|www\.|\w\.[a-z]|:\/\//);
  });
  fc.assert(property, { numRuns: 200, examples: PIECES.map((piece) => [piece]) });
});

test("the HTML is one element, whose classes are the documented ones", async () => {
  const docs = readFileSync("docs/review.md", "utf8");
  const documented = docs
    .slice(docs.indexOf("| Class"), docs.indexOf("## In the library"))
    .match(/(?<=`)[\w-]+(?=`)/g);
  for (const review of [reviewWith("a\u202e"), ...(await everyKindOfReview())]) {
    const page = parseFragment(reviewToHtml(review).trim());
    expect(page.childNodes).toMatchObject([{ attrs: [{ value: "asplanned-review" }] }]);
    const classes = elementsOf(page).flatMap(
      ({ attrs }) => attrs.find(({ name }) => name === "class")?.value.split(" ") ?? [],
    );
    expect(classes.filter((name) => !documented.includes(name.replace("asplanned-", "")))).toEqual([]);
  }
});

test("show --format prints the review alone, with the digest that approves it", async () => {
  const project = new Project({
    "asplanned.config.yaml": {
      tools: [
        { name: "hello", description: "Greets", reversibility: "irreversible", command: ["echo", "hello"] },
      ],
    },
    "plan.json": planOf({ id: "greet", tool: "hello" }),
  });
  const { id } = (await project.run(["plan", "--file", "plan.json", "--json"])).json;
  const markdown = (await project.run(["show", id, "--format", "markdown"])).stdout;
  const html = (await project.run(["show", id, "--format", "html"])).stdout;
  expect(markdown).toMatch(/^## Plan /);
  expect(html).toMatch(/^<section [^]*<\/section>\n$/);
  expect((await project.run(["show", id, "--format", "html", "--json"])).code).toBe(2);
  const [digest] = markdown.match(/[\da-f]{64}/);
  expect((await project.run(["approve", id, "--digest", digest])).code).toBe(0);
});
