import { execFileSync } from "node:child_process";
import { project } from "./project.mjs";
import { inTurn, ms, ROOT, table, timed, times } from "./support.mjs";

const node = (source) =>
  execFileSync(process.execPath, ["--input-type=module", "-e", source], { cwd: ROOT, encoding: "utf8" });
const importing = (name) => () =>
  Number(
    node(`const t = performance.now(); await import("${name}"); console.log(String(performance.now() - t))`),
  );

export default async function startUp() {
  const { run } = project();
  const found = await inTurn(
    {
      langchain: importing("langchain"),
      ours: importing("asplanned"),
      list: () => timed(() => run("list")),
      empty: () => timed(() => node("")),
    },
    15,
  );
  const row = (name, own) => [name, ms(own), times(own / found.langchain), times(own / found.empty)];
  table(
    "Start-up",
    ["", "Time", "Of importing langchain", "Of an empty process"],
    [
      row("Importing asplanned", found.ours),
      row("`asplanned list`, the whole process", found.list),
      row("Importing langchain", found.langchain),
      row("An empty Node process", found.empty),
    ],
  );
}
