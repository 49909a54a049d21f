import { resolve } from "node:path";
import { expect, test } from "vitest";
import { describeShape } from "../../dist/plan/result-shape.js";
import { contractOf, errorOf, load, serve, toolContext } from "./support.js";

async function shop(operations, more = {}) {
  const { url, requests } = await serve(() => ({ id: "h-1" }));
  const headers = { "x-api-key": { secret: "KEY" } };
  const api = {
    document: resolve("test/tools/shop.openapi.yaml"),
    baseUrl: `${url}/v1/`,
    headers,
    operations,
  };
  return { requests, ...(await load({ openapi: { shop: { ...api, ...more } } }, { secrets: { KEY: "k" } })) };
}

test("only listed operations become tools, and the others are reported", async () => {
  const { tools, leftOut } = await shop({ listOrders: "reversible", "DELETE /holds/{id}": {} });
  expect(
    Object.values(tools).map((tool) => [tool.name, tool.description, contractOf(tool).reversibility]),
  ).toEqual([
    ["shop_listOrders", "List orders", "reversible"],
    ["shop_DELETE_holds_id", "Release a hold", "irreversible"],
  ]);
  expect(leftOut.map(({ name }) => name)).toEqual(["shop_createHold", "shop_updateHold", "shop_uploadLabel"]);
});

test("an undo has the query and the test of success that its operation is listed with", async () => {
  const undo = { operation: "DELETE /holds/{id}", args: { id: "{result.id}" } };
  const { tools, requests } = await shop({
    createHold: { reversibility: "undoable", undo },
    [undo.operation]: { query: { tenant: "a" }, success: 'result.id == "gone"' },
  });
  expect(
    await errorOf(tools.shop_createHold.undo({ args: {}, result: { id: "h-1" } }, toolContext())),
  ).toMatch(/with a failure/);
  expect(requests[0].url).toBe("/v1/holds/h-1?tenant=a");
});

test("parameters go where the document says, and a credential is no argument", async () => {
  const { call, tools, requests } = await shop({ listOrders: "reversible" });
  expect(Object.keys(tools.shop_listOrders.input.properties)).toEqual(["status", "page_size"]);
  await call("shop_listOrders", { status: ["late", "open"], page_size: 5 });
  expect(decodeURIComponent(requests[0].url)).toBe("/v1/orders?status=late,open&page[size]=5");
  expect(requests[0].headers["x-api-key"]).toBe("k");
});

test("a body's fields are arguments, checked as the document describes them", async () => {
  const { call, requests } = await shop({ createHold: "irreversible", updateHold: "irreversible" });
  await call("shop_createHold", { id: "A/1", days: 2, next: { days: 1, reason: null } });
  await call("shop_updateHold", { id: "h-1", body: { id: "h-2" } });
  expect(requests).toMatchObject([
    { url: "/v1/orders/A%2F1/holds", body: '{"days":2,"next":{"days":1,"reason":null}}' },
    { method: "PATCH", body: '{"id":"h-2"}', headers: { "content-type": "application/merge-patch+json" } },
  ]);
  for (const args of [{ days: 0 }, { days: 1, next: {} }, { days: 1, other: 1 }]) {
    expect(await errorOf(call("shop_createHold", { id: "1", ...args }))).toMatch(/invalid arguments/);
  }
});

test("an operation is undone by another", async () => {
  const undo = { operation: "DELETE /holds/{id}", args: { id: "{result.id}" } };
  const { act, requests, tools } = await shop({ createHold: { reversibility: "undoable", undo } });
  await (
    await act("shop_createHold", { id: "A-1", days: 1 })
  )();
  expect(requests[1]).toMatchObject({ method: "DELETE", url: "/v1/holds/h-1" });
  expect(tools.shop_createHold.target.undo).toMatchObject({ method: "DELETE", args: undo.args });
});

test("what is asked for and cannot be imported is an error, all in one pass", async () => {
  const createHold = { undo: { operation: "DELETE /holds/{id}" } };
  expect(await errorOf(shop({ listOrder: {}, uploadLabel: {}, createHold }))).toMatch(
    /^InputError[^]*no operation listOrder[^]*multipart\/form-data[^]*needs the argument id/,
  );
  expect(await errorOf(shop({ listOrders: {} }, { baseUrl: undefined }))).toMatch(/set baseUrl/);
});

test("an operation's replies give its result's shape", async () => {
  const { tools } = await shop({ createHold: "irreversible", listOrders: "reversible" });
  expect(describeShape(contractOf(tools.shop_createHold).output)).toContain("days: integer");
  expect(contractOf(tools.shop_listOrders).output).toBeUndefined();
});

test("a query in the base address goes after the operation's path", async () => {
  const { url, requests } = await serve(() => ({}));
  const { call } = await shop({ "DELETE /holds/{id}": {} }, { baseUrl: `${url}/v1/?api-version=2` });
  await call("shop_DELETE_holds_id", { id: "7" });
  expect(requests[0].url).toBe("/v1/holds/7?api-version=2");
});
