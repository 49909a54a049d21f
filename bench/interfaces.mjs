import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createAgent, tool } from "langchain";
import { planMiddleware } from "../dist/adapters/langchain.js";
import { scriptedModel } from "../dist/testing.js";
import { project } from "./command.mjs";
import {
  batchPlan,
  BIN,
  expectEqual,
  figure,
  inTurn,
  ms,
  payments,
  paymentSchema,
  signedPlan,
  stepsPlan,
  table,
  timed,
} from "./support.mjs";

const csvOf = (rows) =>
  [
    "orderId,amount,currency",
    ...rows.map(({ orderId, amount, currency }) => `${orderId},${amount.toFixed(2)},${currency}`),
  ].join("\n");
const text = { type: "string" };
const rowsSchema = {
  type: "array",
  items: { type: "object", properties: { orderId: text, amount: { type: "number" }, currency: text } },
};

function planWithRows({ write, run }, count) {
  write("rows.csv", csvOf(payments(count)));
  write("plan.json", JSON.stringify({ ...batchPlan(count, 64), params: { rows: rowsSchema } }));
  return () => JSON.parse(run("plan", "--file", "plan.json", "--param", "rows=@rows.csv", "--json"));
}

async function commands(name, prepare) {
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

async function gateway(count) {
  const folder = project({ gateway: { allowUnprotectedKey: true } });
  const plan = planWithRows(folder, count)();
  folder.run("approve", plan.id, "--digest", plan.digest);
  const client = new Client({ name: "bench", version: "1" });
  const args = [BIN, "mcp", "--plan", plan.id];
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args,
      cwd: folder.folder,
      env: process.env,
      stderr: "ignore",
    }),
  );
  const elapsed = await timed(async () => {
    for (const row of payments(count))
      expectEqual(
        Boolean((await client.callTool({ name: "pay", arguments: row })).isError),
        false,
        "gateway",
      );
  });
  await client.close();
  return elapsed / count;
}

async function agentTurn(count, isGuarded) {
  const rows = payments(count);
  const { orchestrator, id } = await signedPlan(batchPlan(count), { rows });
  const model = scriptedModel([...rows.map((args) => ({ call: "pay", args })), { text: "Done" }]);
  const tools = [tool(() => "ok", { name: "pay", description: "Pay", schema: paymentSchema })];
  const agent = createAgent({
    model,
    tools,
    middleware: isGuarded ? [planMiddleware(orchestrator, { plan: id })] : [],
  });
  const elapsed = await timed(() => agent.invoke({ messages: "Pay" }, { recursionLimit: 10 * count + 20 }));
  expectEqual((await orchestrator.show(id)).calls.irreversible, isGuarded ? count : 0, "middleware");
  await orchestrator.close();
  return elapsed / count;
}

export default async function interfaces() {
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
      await commands("3 written steps", written(3)),
      await commands("10,000 written steps", written(10_000)),
      await commands("100,000 rows of CSV", (folder) => planWithRows(folder, 100_000)),
    ],
  );

  const rows = [];
  for (const count of [10, 300]) {
    const found = await inTurn(
      {
        gateway: () => gateway(count),
        guarded: () => agentTurn(count, true),
        bare: () => agentTurn(count, false),
      },
      3,
    );
    rows.push([figure(count), ...Object.values(found).map(ms)]);
  }
  table(
    "A durable call through the adapters, one at a time",
    [
      "Calls",
      "MCP gateway, stdio",
      "`createAgent` with the middleware",
      "`createAgent` alone, storing nothing",
    ],
    rows,
  );
}
