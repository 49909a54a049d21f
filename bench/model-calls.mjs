import { setTimeout as sleep } from "node:timers/promises";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import { createOrchestrator } from "../dist/index.js";
import { scriptedModel } from "../dist/testing.js";
import { expectEqual, ms, payments, paymentSchema, payTool, table, timed } from "./support.mjs";

const REPLY_MS = 100;
const orders = payments(15);
const mailSchema = z.object({ orderId: z.string(), body: z.string() });
const slowly = (turn) => async () => (await sleep(REPLY_MS), turn);

async function ours(body) {
  const model = scriptedModel(orders.map(() => slowly({ values: { body: "Sorry" } })));
  const mail = { name: "mail", input: mailSchema, externallyVisible: true, execute: async () => ({}) };
  const orchestrator = await createOrchestrator({ tools: [payTool(), mail], model, store: ":memory:" });
  const from = (key) => [key, { from: `item.${key}` }];
  const steps = [
    {
      id: "pay",
      tool: "pay",
      envelope: Object.fromEntries(["orderId", "amount", "currency"].map(from)),
      limits: { calls: 15 },
    },
    {
      id: "mail",
      tool: "mail",
      envelope: { orderId: { from: "item.orderId" }, body },
      limits: { calls: 15 },
    },
  ];
  const document = {
    goal: "Refund",
    params: { orders: {} },
    steps: [{ id: "each", forEach: "params.orders", steps }],
  };
  const { id, digest } = await orchestrator.submit(document, { params: { orders } });
  await orchestrator.approve(id, { digest });
  const elapsed = await timed(async () =>
    expectEqual((await orchestrator.run(id)).calls.irreversible, 30, "calls"),
  );
  await orchestrator.close();
  return [model.requests.length, ms(elapsed)];
}

async function toolLoop() {
  const turns = orders.flatMap((args) => [
    { call: "pay", args },
    { call: "mail", args: { orderId: args.orderId, body: "Sorry" } },
  ]);
  const model = scriptedModel([...turns, { text: "Done" }].map(slowly));
  const tools = Object.entries({ pay: paymentSchema, mail: mailSchema }).map(([name, schema]) =>
    tool(() => "ok", { name, description: name, schema }),
  );
  const elapsed = await timed(() =>
    createAgent({ model, tools }).invoke({ messages: "Refund" }, { recursionLimit: 100 }),
  );
  return [model.requests.length, ms(elapsed)];
}

export default async function modelCalls() {
  await ours({ maxLength: 100 });
  table(
    `15 refunds and 15 e-mails, with a scripted model that takes ${REPLY_MS} ms`,
    ["", "Model calls", "Time"],
    [
      [
        "asplanned after approval, no open argument",
        ...(await ours({ from: "'Sorry about ' + item.orderId" })),
      ],
      ["asplanned after approval, an open mail body", ...(await ours({ maxLength: 100 }))],
      ["`createAgent`, one call a turn", ...(await toolLoop())],
    ],
  );
}
