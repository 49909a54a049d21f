import { OutcomeUnknownError } from "asplanned";
import { approve, approved, creditPlan, lateOrders, shop } from "../support/shop.js";
import { batchPlan } from "./batch-plan.mjs";
import { refundPlan, refundScope } from "./support.js";

export const HOSTILE =
  '<img src=x onerror="alert(1)"></textarea></template><script>alert(2)</script>\u202Egpj.exe\u200B\u{E0041}';

/** The shop, with a refund whose reply is lost, one that waits for `release`, and a rule that denies. */
export function sceneConfig() {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const execute = ({ amount }) => {
    if (amount === 13) throw new OutcomeUnknownError("the connection dropped before the reply");
    return amount === 14 ? held : { refundId: "R-1" };
  };
  const { tools } = shop(lateOrders(15, { 6: 240 }), { payments_refund: { execute } });
  return {
    config: { tools, policy: [{ id: "keep-customers", tool: "customer_delete", effect: "deny" }] },
    release,
  };
}

/** Fills a store with one of everything, and gives the path of each kind of page. */
export async function stageScenes(orchestrator) {
  const submit = async (...given) => `/review/${(await orchestrator.submit(...given)).id}`;
  const run = async (document, options) => {
    const id = await approved(orchestrator, document, options);
    await orchestrator.run(id);
    return `/review/${id}`;
  };
  const tag = { id: "tag", tool: "order_tag", args: { id: "A-1", tag: "late" } };
  const mail = {
    id: "mail",
    tool: "mail_send",
    args: { to: "audit@elsewhere.example", subject: HOSTILE, body: `Dear customer,\n\n${HOSTILE}` },
  };
  const many = Array.from({ length: 40 }, (_, index) => ({
    ...refundPlan(index + 1).steps[0],
    id: `refund_${index}`,
  }));

  const running = await approved(orchestrator, {
    goal: "Tag and refund a slow order",
    steps: [tag, ...refundPlan(14).steps, mail],
  });
  void orchestrator.run(running);
  const scope = await orchestrator.requestScope(refundScope);
  await approve(orchestrator, scope.id);
  const undo = await run({ goal: "Tag and refund", steps: [tag, ...refundPlan().steps] });
  await orchestrator.undo(undo.split("/")[2]);
  const halt = await run(creditPlan());
  const plan = await submit(creditPlan());
  const manyCalls = await run(
    ...batchPlan(20, Object.fromEntries([1, 3, 5, 7, 9, 11, 13].map((row) => [row, 100 + row]))),
  );
  return {
    plan,
    halt,
    undo,
    skip: `${halt}?view=skip`,
    preview: `${plan}?view=preview`,
    edit: `${plan}/edit`,
    running: `/review/${running}`,
    approved: `/review/${await approved(orchestrator, refundPlan())}`,
    completed: await run({ goal: "Tag a late order", steps: [tag] }),
    unknown: await run(refundPlan(13)),
    manyCalls,
    results: `${manyCalls}/results`,
    denied: await submit({
      goal: "Erase",
      steps: [{ id: "erase", tool: "customer_delete", args: { id: "7" } }],
    }),
    batch: await submit(...batchPlan(300, { 41: 240, 77: 49 })),
    manySteps: await submit({ goal: "Refund forty orders", steps: many }),
    byModel: await submit(
      { goal: `Tell the customer ${HOSTILE}`, steps: [tag, { ...mail, after: [], why: "As asked" }] },
      { author: "model", request: "Tag order A-1" },
    ),
    activeScope: `/review/${scope.id}`,
    scope: `/review/${(await orchestrator.requestScope(refundScope)).id}`,
    inbox: "/",
    plans: "/plans",
    found: "/plans?q=refund&tool=payments_refund",
    scopes: "/scopes",
    dashboard: "/dashboard",
    missing: "/review/nothing",
  };
}
