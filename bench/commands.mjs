import { planWithRows, project } from "./project.mjs";
import { inTurn, ms, stepsPlan, table, timed } from "./support.mjs";

async function lifecycle(name, prepare) {
  const folder = project();
  const { run } = folder;
  const submit = prepare(folder);
  let plan;
  const found = await inTurn(
    {
      plan: () => timed(() => (plan = submit())),
      show: () => timed(() => run("show", plan.id)),
      approve: () => timed(() => run("approve", plan.id, "--digest", plan.digest)),
      run: () => timed(() => run("run", plan.id)),
      log: () => timed(() => run("log", plan.id)),
      audit: () => timed(() => run("audit", "verify", plan.id)),
    },
    3,
  );
  return [name, ...Object.values(found).map(ms)];
}

export default async function commands() {
  const written =
    (count) =>
    ({ write, run }) => {
      write("plan.json", JSON.stringify(stepsPlan(count), null, 2));
      return () => JSON.parse(run("plan", "--file", "plan.json", "--json"));
    };
  table(
    "The command, whole processes",
    ["", "`plan`", "`show`", "`approve`", "`run`", "`log`", "`audit verify`"],
    [
      await lifecycle("3 written steps", written(3)),
      await lifecycle("10,000 written steps", written(10_000)),
      await lifecycle("100,000 rows of CSV", (folder) => planWithRows(folder, 100_000)),
    ],
  );
}
