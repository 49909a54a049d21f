// A backend with tenants, signed-in users and a chat agent. All that concerns asplanned is in this file.
import { createOrchestrator, createSigner, reviewToHtml } from "asplanned";
import { planMiddleware } from "asplanned/langchain";
import { createAgent } from "langchain";
import { app, checkpointer, listen, model, tools } from "./company.mjs";

const signer = createSigner(process.env.SIGNING_KEY);
const plans = await createOrchestrator({
  store: process.env.DATABASE_URL,
  tools,
  approvers: [{ name: "backend", publicKey: signer.publicKey, vouches: true }],
  quorum: [{ tool: "pay_invoice", approvals: 2, role: "finance" }],
});
const agent = createAgent({ model, checkpointer, middleware: [planMiddleware(plans)] });

app.post("/chat", async ({ req, json, var: { user } }) => {
  const planFor = { tenant: user.tenant, requester: user, context: { bookedBy: user.name } };
  const configurable = { thread_id: `${user.tenant}/${user.name}`, planFor };
  const { messages, __interrupt__ } = await agent.invoke({ messages: await req.text() }, { configurable });
  return json(__interrupt__ ? { waits: __interrupt__[0].value.planId } : { reply: messages.at(-1).text });
});
app.get("/approvals", async ({ json, var: { user } }) => json(await plans.list({ waitingFor: user })));
app.get("/approvals/:id", async ({ req, json, var: { user } }) => {
  const review = await plans.review(req.param("id"), { tenant: user.tenant, allRows: true });
  return json({ digest: review.digest, html: reviewToHtml(review) });
});
app.post("/approvals/:id/:answer{approve|reject}", async ({ req, json, var: { user } }) => {
  const [{ id, answer }, { digest, reason }] = [req.param(), await req.json()];
  return json({ status: (await plans[answer](id, { digest, reason, signer, as: user })).status });
});
listen();
