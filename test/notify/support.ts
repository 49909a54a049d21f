import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { open } from "../support/shop.js";

export const SECRET = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;

/** A receiver on loopback. `answer` gets the response and how many messages have come, and may leave it open. */
export async function receiver(answer = (response, _count) => response.end()) {
  const received = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    received.push({ path: request.url, headers: request.headers, body, json: JSON.parse(body) });
    answer(response, received.length);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/hook`;
  const until = (count) => vi.waitUntil(() => received.length >= count && received, { timeout: 30_000 });
  // Long enough for the sender to have stored its receipt, and to have looked once more for what is due.
  const settled = () => sleep(1200);
  return { url, received, until, settled, webhook: { type: "webhook", url, secret: "HOOK" } };
}

/** A configuration that notifies these receivers, with a clock that the test moves and the warnings it gave. */
export function notifying(receivers, more = {}) {
  const time = { now: Date.UTC(2027, 0, 4) };
  const warnings = [];
  const logger = { debug() {}, warn: (_, message) => warnings.push(message) };
  const config = { notifications: { receivers }, secrets: { HOOK: SECRET }, clock: () => time.now, logger };
  return { time, warnings, config: { ...config, ...more } };
}

export const deletion = (goal = "Delete a customer") => ({
  goal,
  steps: [{ id: "erase", tool: "customer_delete", args: { id: "customer-12" } }],
});

/** A short command: it opens the store, does nothing, and ends. */
export const visit = async (config) => (await open(config)).close();
