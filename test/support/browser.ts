import axe from "axe-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { chromiumPath, launchChromium } from "./chromium.mjs";

const isLeftOut = !chromiumPath && process.env.TEST_ALL !== "1";
let browser;
afterAll(async () => (await browser)?.close());

/** Declares a file's browser tests. Without Chromium they are skipped with a word on `what`, unless TEST_ALL=1. */
export function browserTests(what: string) {
  if (isLeftOut) process.stderr.write(`Left out, as there is no Chromium on PATH or in CHROMIUM: ${what}.\n`);
  return test.skipIf(isLeftOut);
}

/** A fresh browser profile at `url`. The test fails if a page throws, breaks its content policy or asks another host. */
export async function visit(url: string, options = {}) {
  const context = await (await (browser ??= launchChromium())).newContext(options);
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on(
    "console",
    (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()),
  );
  context.on(
    "request",
    (request) => new URL(request.url()).host !== new URL(url).host && faults.push(request.url()),
  );
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** Everything that axe finds on the page as it stands, however slight. */
export async function accessibilityFaults(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run()");
  return violations.map(({ id, impact, nodes }) => `${id} (${impact}): ${nodes[0].html.slice(0, 200)}`);
}
