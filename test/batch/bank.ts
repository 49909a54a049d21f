import { serve } from "../tools/support.js";

export const PAYOUT = {
  goal: "Pay the suppliers",
  params: {
    rows: {
      type: "array",
      items: {
        type: "object",
        properties: { ref: { type: "string" }, account: { type: "string" }, amount: { type: "number" } },
        required: ["ref", "account", "amount"],
        additionalProperties: false,
      },
    },
  },
  steps: [
    {
      id: "pay",
      tool: "bank_pay",
      forEach: "params.rows",
      concurrency: 16,
      envelope: {
        ref: { from: "item.ref" },
        account: { from: "item.account" },
        amount: { from: "item.amount" },
      },
      limits: { calls: 100_000 },
    },
  ],
};

/** A loopback bank. `trouble` may answer a request in its place, and says so by returning true. */
export async function bank(trouble = (_payment, _response, _book) => false) {
  const paid = [];
  const { url, requests } = await serve(({ body }, response) => {
    const payment = JSON.parse(body);
    if (trouble(payment, response, () => paid.push(payment))) return undefined;
    if (payment.account === "closed") return void response.writeHead(422).end("the account is closed");
    return { id: `p-${paid.push(payment)}` };
  });
  const tool = {
    name: "bank_pay",
    input: PAYOUT.params.rows.items,
    http: { method: "POST", url, body: { ref: "{ref}", account: "{account}", amount: "{amount}" } },
  };
  return { paid, requests, tool };
}
