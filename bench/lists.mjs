import { createOrchestrator, generateSigner } from "../dist/index.js";
import { expectEqual, figure, freshPath, inTurn, ms, table, timed } from "./support.mjs";

const TENANTS = 100;

/** Each with the number of rows that it finds. Only the oldest plan is rare, so that finding it may read every row. */
const FILTERS = {
  "The first page": [{}, 50],
  "By key": [{ key: "job-0", tenant: "t0" }, 1],
  "A text that all have": [{ text: "invoice" }, 50],
  "A text that one has": [{ text: "rare" }, 1],
  "A tool that one has": [{ tool: "rare" }, 1],
  "A signer that one has": [{ signer: "rare" }, 1],
  "One tenant's": [{ tenant: "t7", limit: 5 }, 5],
  "What waits for one user": [{ waitingFor: { name: "clerk", tenant: "t7" } }, 1],
};

async function among(plans) {
  const signer = generateSigner();
  const orchestrator = await createOrchestrator({
    store: freshPath(),
    approvers: [{ name: "app", publicKey: signer.publicKey, vouches: true }],
    tools: ["usual", "rare"].map((name) => ({ name, input: { type: "object" }, execute: () => null })),
  });
  for (let number = 0; number < plans; number++) {
    const [kind, tenant] = [number === 0 ? "rare" : "usual", `t${number % TENANTS}`];
    const steps = [{ id: "pay", tool: kind, envelope: { invoice: "params.invoice" } }];
    const document = { goal: `Pay a ${kind} invoice`, params: { invoice: { type: "string" } }, steps };
    const options = { params: { invoice: `INV-${number}` }, key: `job-${number}`, tenant };
    const { id, digest } = await orchestrator.submit(document, options);
    if (number !== 7) await orchestrator.approve(id, { digest, signer, as: { name: kind } });
  }
  const measures = Object.entries(FILTERS).map(([name, [filter, rows]]) => [
    name,
    () => timed(async () => expectEqual((await orchestrator.list(filter)).length, rows, name)),
  ]);
  const found = await inTurn(Object.fromEntries(measures));
  await orchestrator.close();
  return found;
}

export default async function lists() {
  const sizes = [500, 20_000];
  const found = [await among(sizes[0]), await among(sizes[1])];
  table(
    `\`list\`, with ${TENANTS} tenants`,
    ["", ...sizes.map((size) => `${figure(size)} plans`)],
    Object.keys(FILTERS).map((name) => [name, ...found.map((each) => ms(each[name]))]),
  );
}
