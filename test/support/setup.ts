import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll } from "vitest";

// No test may touch the developer's own key or reach a hosted model.
const home = mkdtempSync(join(tmpdir(), "asplanned-home-"));
for (const name of Object.keys(process.env)) {
  if (/^(OPENAI|ASPLANNED|LANGSMITH|LANGCHAIN)_/.test(name)) delete process.env[name];
}
process.env.ASPLANNED_HOME = home;
afterAll(() => rmSync(home, { recursive: true, force: true }));

fc.configureGlobal({ seed: Number(process.env.TEST_SEED ?? 20270102) });
