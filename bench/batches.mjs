import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { createOrchestrator, loadConfig } from "../dist/index.js";
import { planWithRows, project } from "./project.mjs";
import { expectEqual, figure, inTurn, ms, ROOT, table, timed } from "./support.mjs";

async function previewAndResults(count) {
  const folder = project();
  const { id, digest } = planWithRows(folder, count)();
  const orchestrator = await createOrchestrator(
    await loadConfig(join(folder.folder, "asplanned.config.mjs")),
  );
  const before = await inTurn(
    {
      library: () => timed(() => orchestrator.review(id, { preview: true })),
      command: () => timed(() => folder.run("show", id, "--preview")),
    },
    3,
  );
  await orchestrator.approve(id, { digest });
  await orchestrator.run(id);
  const after = await inTurn(
    {
      library: () => timed(async () => expectEqual((await orchestrator.results(id)).length, count, "rows")),
      command: () => timed(() => folder.run("results", id)),
    },
    3,
  );
  await orchestrator.close();
  return [figure(count), ...[before, after].flatMap(Object.values).map(ms)];
}

/** Runs the plan in a process of its own, with no heap flags, until that many calls are made. Gives its peak memory. */
function runUntil({ folder }, id, calls) {
  const source = `
    import { createOrchestrator, loadConfig } from ${JSON.stringify(join(ROOT, "dist/index.js"))};
    const [orchestrator, stop] = [await createOrchestrator(await loadConfig()), new AbortController()];
    let made = 0;
    orchestrator.on(({ type }) => type === "intent" && ++made === ${calls} && stop.abort());
    const { status } = await orchestrator.run("${id}", { signal: stop.signal });
    console.log(JSON.stringify({ status, megabytes: process.resourceUsage().maxRSS / 1024 }));`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", source], { cwd: folder }));
}

function memory(count) {
  const folder = project();
  const { id, digest } = planWithRows(folder, count)();
  folder.run("approve", id, "--digest", digest);
  const runs = [runUntil(folder, id, count / 2), runUntil(folder, id, Infinity)];
  expectEqual(runs.map(({ status }) => status).join(), "approved,completed", "the runs");
  return [figure(count), ...runs.map(({ megabytes }) => `${figure(megabytes)} MB`)];
}

export default async function batches() {
  table(
    "Previews and results",
    ["Rows", "`review` with a preview", "`show --preview`", "`results()`", "`results`"],
    [await previewAndResults(500), await previewAndResults(50_000)],
  );
  table("Peak memory, with no heap flags", ["Rows", "The first half", "Resumed"], [memory(100_000)]);
}
