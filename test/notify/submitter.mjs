// Submits one plan that needs a person, and then is killed, closes, or stays.
import { createOrchestrator } from "asplanned";

const [store, url, ending] = process.argv.slice(2);
const orchestrator = await createOrchestrator({
  store,
  tools: [{ name: "deploy", description: "Deploy", input: { type: "object" }, execute() {} }],
  notifications: { receivers: [{ type: "webhook", url, secret: "HOOK" }] },
});
if (ending === "kill")
  orchestrator.on(({ type }) => type === "requested" && process.kill(process.pid, "SIGKILL"));
await orchestrator.submit({ goal: "Deploy", steps: [{ id: "deploy", tool: "deploy" }] });
if (ending === "close") await orchestrator.close();
