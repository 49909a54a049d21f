import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createAgent, tool } from "langchain";
import { planMiddleware } from "../dist/adapters/langchain.js";
import { scriptedModel } from "../dist/testing.js";
import { planWithRows, project } from "./project.mjs";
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
  table,
  timed,
} from "./support.mjs";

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

export default async function adapters() {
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
