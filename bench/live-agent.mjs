import { statSync } from "node:fs";
import { createAgent, FakeToolCallingModel, tool } from "langchain";
import { bareCommit } from "./bare-commit.mjs";
import { saver } from "./langgraph.mjs";
import {
  batchPlan,
  expectEqual,
  figure,
  inTurn,
  median,
  ms,
  payments,
  paymentSchema,
  signedPlan,
  table,
  timed,
  times,
} from "./support.mjs";

const COUNT = 1000;

/** From the time at which each call ended: the mean of all of them, of the first tenth and of the last. */
function spans(stamps) {
  const tenth = COUNT / 10;
  const mean = (from, to) => (stamps[to] - stamps[from]) / (to - from);
  return { all: mean(0, COUNT), first: mean(0, tenth), last: mean(COUNT - tenth, COUNT) };
}

async function throughGuard() {
  const rows = payments(COUNT);
  const { orchestrator, id, store } = await signedPlan(batchPlan(COUNT), { rows });
  const guard = await orchestrator.attach(id);
  const stamps = [performance.now()];
  for (const args of rows) {
    expectEqual((await guard.call("pay", args)).status, "ok", "guard");
    stamps.push(performance.now());
  }
  await guard.finish();
  await orchestrator.close();
  return { ...spans(stamps), bytes: statSync(store).size / COUNT };
}

async function throughCreateAgent() {
  const { checkpointer, close } = saver(true);
  const stamps = [];
  const pay = tool(() => String(stamps.push(performance.now())), {
    name: "pay",
    description: "Pay",
    schema: paymentSchema,
  });
  const toolCalls = [
    ...payments(COUNT).map((args, index) => [{ name: "pay", args, id: `call_${index}` }]),
    [],
  ];
  const model = new FakeToolCallingModel({ toolCalls });
  // The stock fake echoes the whole conversation in each reply, which would count against the peer.
  const generate = model._generate.bind(model);
  model._generate = async (messages, ...rest) =>
    generate(messages.slice(0, stamps.length > 1 ? 2 : 1), ...rest);
  model.bindTools = () => model;
  const agent = createAgent({ model, tools: [pay], checkpointer });
  const options = { configurable: { thread_id: "1" }, recursionLimit: 3 * COUNT, durability: "sync" };
  await timed(() => (stamps.push(performance.now()), agent.invoke({ messages: "Pay" }, options)));
  expectEqual(stamps.length, COUNT + 1, "createAgent's calls");
  return { ...spans(stamps), bytes: close() / COUNT };
}

export default async function liveAgent() {
  const runs = [];
  const { bare } = await inTurn({ bare: bareCommit, guard: async () => runs.push(await throughGuard()) });
  const guard = Object.fromEntries(
    Object.keys(runs[0]).map((key) => [key, median(runs.slice(1).map((run) => run[key]))]),
  );
  const row = (name, { all, first, last, bytes }) => [
    name,
    ms(all),
    ms(first),
    ms(last),
    times(all / bare),
    `${figure(bytes / 1000)} KB`,
  ];
  table(
    "One durable call of a live agent, of 1,000",
    ["", "A call", "First 100", "Last 100", "Bare commits", "Stored a call"],
    [
      row("asplanned's guard", guard),
      row("`createAgent` with SQLite at FULL (one run)", await throughCreateAgent()),
    ],
  );
}
